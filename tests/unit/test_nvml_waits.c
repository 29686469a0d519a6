/* What the NVML driver does over minutes, on a clock that the tests move on. */
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "os/clock.h"
#include "os/task.h"
#include "os/text.h"
#include "support/nvml_node.h"

#define GPU0 "sys/bus/pci/devices/0000:18:00.0/"
#define GPU1 "sys/bus/pci/devices/0000:9b:00.0/"
#define POLICY "proc/driver/nvidia/gpus/0000:18:00.0/power"
#define USERS "sys/module/nvidia/refcnt"

static _Atomic time_t skipped_seconds;

int clock_gettime(clockid_t clock, struct timespec *time) /* NOLINT(*-parameter-name) */
{
    int result = (int)syscall(SYS_clock_gettime, clock, time);

    time->tv_sec += clock == CLOCK_BOOTTIME ? skipped_seconds : 0;
    return result;
}

static void plug_in(struct nvml_node *node, const char *vendor_file, const char *class_file)
{
    nvml_node_write(node, vendor_file, "w", "0x10de\n");
    nvml_node_write(node, class_file, "w", "0x030000\n");
}

/* ---- A laptop -------------------------------------------------------------------------------- */

static struct nvml_node *open_laptop(void **state, const char *more_answers)
{
    struct nvml_node *node = *state;

    plug_in(node, GPU0 "vendor", GPU0 "class");
    nvml_node_write(node, GPU0 "power/runtime_status", "w", "active   \n");
    nvml_node_write(node, GPU0 "power/control", "w", "auto\n");
    nvml_node_write(node, POLICY, "w", "Runtime D3 status:          Enabled (fine-grained)\n");
    nvml_node_write(node, USERS, "w", "40\n");
    nvml_node_say(node, "system nvmlDeviceGetCount_v2 = 1\n"
                        "gpu0 nvmlDeviceGetUtilizationRates = 0 0\n"
                        "gpu0 nvmlDeviceGetComputeRunningProcesses_v2 = 24\n"
                        "gpu0 nvmlGpmQueryDeviceSupport = 1\n");
    nvml_node_say(node, more_answers);
    assert_ok(gpugauge_context_open(NULL, &node->context));
    return node;
}

static struct gpugauge_watch *watch_of(struct nvml_node *node)
{
    struct gpugauge_watch *watch = NULL;

    assert_ok(gpugauge_watch_open(node->context, "all", "power_watts,xid_last_code,sm_active_ratio",
                                  GPUGAUGE_PERIOD_FASTEST, &watch));
    return watch;
}

static int power_status(struct nvml_node *node, struct gpugauge_watch *watch)
{
    const struct gpugauge_snapshot *snapshot;
    double watts;

    assert_ok(gpugauge_watch_get_latest(watch, &snapshot));
    return gpugauge_snapshot_get_value(snapshot, gpugauge_context_get_device(node->context, 0),
                                       "power_watts", NULL, &watts);
}

static void idle_until_it_rests(struct nvml_node *node)
{
    size_t before = nvml_node_count_calls(node, "nvmlShutdown");

    skipped_seconds += 30;
    assert_eventually(nvml_node_count_calls(node, "nvmlShutdown") > before);
}

/* Let time pass, and then the driver look at the GPU twice: it acts between the two. */
static void assert_no_rest_in(struct nvml_node *node, time_t seconds)
{
    size_t shutdowns = nvml_node_count_calls(node, "nvmlShutdown");

    skipped_seconds += seconds;

    size_t looks = nvml_node_count_calls(node, "nvmlDeviceGetUtilizationRates");

    assert_eventually(nvml_node_count_calls(node, "nvmlDeviceGetUtilizationRates") >= looks + 2);
    assert_int_equal(nvml_node_count_calls(node, "nvmlShutdown"), shutdowns);
}

static void an_idle_gpu_is_let_go_under_a_watch_and_read_again_when_it_wakes(void **state)
{
    struct nvml_node *node = open_laptop(state, "");
    struct gpugauge_watch *watch = watch_of(node);

    assert_eventually(nvml_node_count_calls(node, "nvmlGpmSampleGet") > 0 &&
                      nvml_node_count_calls(node, "nvmlEventSetWait") > 0);
    idle_until_it_rests(node);
    assert_int_equal(nvml_node_count_calls(node, "nvmlEventSetFree"), 1);
    assert_int_equal(nvml_node_count_calls(node, "nvmlGpmSampleFree"), 2);

    size_t calls = nvml_node_count_calls(node, "");

    assert_eventually(power_status(node, watch) == GPUGAUGE_E_ASLEEP);
    assert_ok(gpugauge_context_refresh(node->context));
    nvml_node_write(node, GPU0 "power/runtime_status", "r+", "suspended\n");
    skipped_seconds += 600;
    for (int i = 0; i < 20; i++)
        assert_ok(gpugauge_watch_wait(watch, NEVER));
    assert_ok(gpugauge_context_refresh(node->context));
    assert_int_equal(nvml_node_count_calls(node, ""), calls);

    nvml_node_write(node, GPU0 "power/runtime_status", "r+", "active   \n");
    assert_eventually(power_status(node, watch) == GPUGAUGE_OK);
    assert_eventually(nvml_node_count_calls(node, "nvmlDeviceRegisterEvents") == 2);
    gpugauge_watch_close(watch);
}

static void a_context_that_reads_nothing_lets_go_too_and_only_once(void **state)
{
    struct nvml_node *node = open_laptop(state, "");

    idle_until_it_rests(node);
    gpugauge_context_close(node->context);
    node->context = NULL;
    assert_int_equal(nvml_node_count_calls(node, "nvmlShutdown"), 1);
}

static void a_program_that_opens_the_gpu_ends_its_rest(void **state)
{
    struct nvml_node *node = open_laptop(state, "");
    struct gpugauge_watch *watch = watch_of(node);
    int64_t began = gpugauge_now() + 30 * SECOND;

    idle_until_it_rests(node);
    assert_eventually(power_status(node, watch) == GPUGAUGE_E_ASLEEP);
    for (int users = 41; power_status(node, watch) != GPUGAUGE_OK; users++, nap()) {
        char text[16];

        text_format(text, sizeof(text), "%d\n", users);
        nvml_node_write(node, USERS, "r+", text);
        assert_true(gpugauge_now() - began < 20 * SECOND); /* When it would end anyway. */
    }
    gpugauge_watch_close(watch);
}

static void a_gpu_that_stays_awake_is_read_again_and_let_go_less_often(void **state)
{
    struct nvml_node *node = open_laptop(state, "");
    struct gpugauge_watch *watch = watch_of(node);

    idle_until_it_rests(node);
    assert_eventually(power_status(node, watch) == GPUGAUGE_E_ASLEEP);
    skipped_seconds += 20;
    assert_eventually(power_status(node, watch) == GPUGAUGE_OK);
    assert_no_rest_in(node, 60);
    gpugauge_watch_close(watch);
}

static void a_gpu_that_works_shows_a_display_or_has_a_cuda_context_is_kept(void **state)
{
    struct nvml_node *node = open_laptop(state, "gpu0 nvmlDeviceGetUtilizationRates = 3 0\n");

    assert_no_rest_in(node, 60);
    nvml_node_say(node, "gpu0 nvmlDeviceGetDisplayActive = 1\n"
                        "gpu0 nvmlDeviceGetUtilizationRates = 0 0\n");
    assert_no_rest_in(node, 60);
    nvml_node_say(node, "gpu0 nvmlDeviceGetComputeRunningProcesses_v2 = 24 7 1 0 0\n"
                        "gpu0 nvmlDeviceGetDisplayActive = 0\n");
    assert_no_rest_in(node, 60);
}

/* ---- A library that hangs as it starts ------------------------------------------------------- */

static int open_context(void *argument)
{
    return gpugauge_context_open(NULL, &((struct nvml_node *)argument)->context);
}

static bool gives_up_within(struct task *task, time_t seconds)
{
    skipped_seconds += seconds;
    return task_wait(task, gpugauge_now() + 500 * MILLISECOND);
}

static void a_cold_driver_is_waited_for_as_long_as_it_starts_one_gpu_after_another(void **state)
{
    struct nvml_node *node = *state;
    struct task *task;

    plug_in(node, GPU0 "vendor", GPU0 "class");
    plug_in(node, GPU1 "vendor", GPU1 "class");
    nvml_node_say(node, "system nvmlInit_v2 ! hang\n");
    assert_ok(task_start(open_context, node, &task));
    assert_eventually(nvml_node_count_calls(node, "nvmlInit_v2") == 1);
    assert_false(gives_up_within(task, 16));
    nvml_node_write(node, GPU0 "msi_irqs/200", "w", "msix\n");
    assert_false(gives_up_within(task, 0));
    assert_false(gives_up_within(task, 16));

    skipped_seconds += 30;
    assert_eventually(task_wait(task, 0));
    assert_ok(task_finish(task));
    assert_status(gpugauge_context_check_drivers(node->context), GPUGAUGE_E_NOT_FOUND);
    assert_contains(gpugauge_error_message(), "NVIDIA's library does not answer");
    nvml_node_say(node, "* * ! none\n");
    assert_eventually(!gpugauge_context_refresh(node->context) &&
                      gpugauge_context_get_device(node->context, 1));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        nvml_node_test(an_idle_gpu_is_let_go_under_a_watch_and_read_again_when_it_wakes),
        nvml_node_test(a_context_that_reads_nothing_lets_go_too_and_only_once),
        nvml_node_test(a_program_that_opens_the_gpu_ends_its_rest),
        nvml_node_test(a_gpu_that_stays_awake_is_read_again_and_let_go_less_often),
        nvml_node_test(a_gpu_that_works_shows_a_display_or_has_a_cuda_context_is_kept),
        nvml_node_test(a_cold_driver_is_waited_for_as_long_as_it_starts_one_gpu_after_another),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
