/* The NVML driver over time: GPUs that fail and return, events, and the pace of its calls. */
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "drivers/pci_sysfs.h"
#include "model/device.h"
#include "os/clock.h"
#include "os/text.h"
#include "support/nvml_node.h"

#define GPU0_FUNCTION "sys/bus/pci/devices/0000:18:00.0/"

static struct nvml_node *open_node(void **state, const char *more_answers)
{
    struct nvml_node *node = *state;

    nvml_node_say(node, more_answers);
    assert_ok(gpugauge_context_open(NULL, &node->context));
    return node;
}

static const struct gpugauge_device *find(struct gpugauge_context *context, const char *id)
{
    const struct gpugauge_device *device = NULL;

    assert_ok(gpugauge_context_find_device(context, id, &device));
    return device;
}

static struct gpugauge_watch *watch_of(struct gpugauge_context *context, const char *metrics)
{
    struct gpugauge_watch *watch = NULL;

    assert_ok(gpugauge_watch_open(context, "all", metrics, GPUGAUGE_PERIOD_FASTEST, &watch));
    return watch;
}

/* A value, or the negative of why it is absent. */
static double pick(const struct gpugauge_snapshot *snapshot, const struct gpugauge_device *device,
                   const char *metric, const char *instance)
{
    double value;
    int status = gpugauge_snapshot_get_value(snapshot, device, metric, instance, &value);

    return status ? -status : value;
}

static double latest(struct gpugauge_watch *watch, const struct gpugauge_device *device,
                     const char *metric)
{
    const struct gpugauge_snapshot *snapshot;

    assert_ok(gpugauge_watch_get_latest(watch, &snapshot));
    return pick(snapshot, device, metric, NULL);
}

static double read_now(struct gpugauge_context *context, const char *id, const char *metric)
{
    const struct gpugauge_snapshot *snapshot;
    struct gpugauge_query *query;

    assert_ok(gpugauge_query_open(context, id, metric, &query));
    assert_ok(gpugauge_query_read(query, &snapshot));

    double value = pick(snapshot, find(context, id), metric, NULL);

    gpugauge_query_close(query);
    return value;
}

static void every_field_of_a_dcgm_status_is_read_by_its_dcgm_name(void **state)
{
    static const struct {
        const char *name;
        double value;
    } expected[] = {
        { "DEV_POWER_USAGE", 100 },
        { "DEV_GPU_TEMP", 68 },
        { "DEV_GPU_UTIL", 0.85 },
        { "DEV_MEM_COPY_UTIL", 0.4 },
        { "DEV_SM_CLOCK", 1750e6 },
        { "DEV_MEM_CLOCK", 1600e6 },
        { "DEV_PCIE_RX_THROUGHPUT", 90 << 20 },
        { "DEV_PCIE_TX_THROUGHPUT", 2 << 20 },
        { "DEV_PCIE_REPLAY_COUNTER", 12 },
        { "DEV_PSTATE", 2 },
        { "DEV_FAN_SPEED", 0.46 },
        { "DEV_ECC_SBE_VOL_DEV", 5 },
        { "DEV_ECC_DBE_VOL_DEV", 1 },
        { "DEV_FB_TOTAL", 9000 },
        { "DEV_FB_USED", 6000 },
        { "DEV_FB_FREE", 2500 },
        { "DEV_XID_ERRORS", 31 },
        { "PROF_SM_ACTIVE", 0.75 },
        { "PROF_SM_OCCUPANCY", 0.25 },
        { "PROF_DRAM_ACTIVE", 0.625 },
    };
    struct nvml_node *node =
        open_node(state, "gpu0 nvmlDeviceGetTemperatureV = 68\n"
                         "gpu0 nvmlDeviceGetUtilizationRates = 85 40\n"
                         "gpu0 nvmlDeviceGetClockInfo 1 = 1750\n"
                         "gpu0 nvmlDeviceGetClockInfo 2 = 1600\n"
                         "gpu0 nvmlDeviceGetFieldValues 94 0 = 1 12\n"
                         "gpu0 nvmlDeviceGetPerformanceState = 2\n"
                         "gpu0 nvmlDeviceGetFanSpeed = 46\n"
                         "gpu0 nvmlDeviceGetFieldValues 11 0 = 3 5\n"
                         "gpu0 nvmlDeviceGetFieldValues 12 0 = 3 1\n"
                         "gpu0 nvmlDeviceGetMemoryInfo = 9000 2500 6500\n"
                         "gpu0 nvmlDeviceGetMemoryInfo_v2 = 9000 500 2500 6000\n"
                         "gpu0 nvmlGpmQueryDeviceSupport = 1\n"
                         "gpu0 nvmlGpmMetricsGet 2 = 75\n"
                         "gpu0 nvmlGpmMetricsGet 3 = 25\n"
                         "gpu0 nvmlGpmMetricsGet 10 = 62.5\n"
                         "gpu0 nvmlGpmMetricsGet 20 = 2\n"
                         "gpu0 nvmlGpmMetricsGet 21 = 90\n");
    const struct gpugauge_device *gpu = find(node->context, "gpu0");
    struct gpugauge_watch *watch = watch_of(node->context, "all");

    assert_eventually(latest(watch, gpu, "xid_last_code") == 0);
    nvml_node_say(node, "gpu0 xid = 31\n");
    for (size_t i = 0; i < ARRAY_LEN(expected); i++)
        assert_eventually(latest(watch, gpu, expected[i].name) == expected[i].value);
    gpugauge_watch_close(watch);
}

static void power_timing_is_that_of_the_call_that_power_comes_from(void **state)
{
    struct nvml_node *node = open_node(state, "");

    assert_int_equal(find(node->context, "gpu0")->power_timing.window_ns, 25 * MILLISECOND);
    assert_int_equal(find(node->context, "gpu1")->power_timing.window_ns, SECOND);
}

static void a_sample_makes_each_call_once_and_asks_for_fields_together(void **state)
{
    struct nvml_node *node = open_node(state, "gpu0 nvmlDeviceGetUtilizationRates = 85 40\n"
                                              "gpu0 nvmlDeviceGetCurrentClocksEventReasons = 4\n");
    const struct gpugauge_snapshot *snapshot;
    struct gpugauge_query *query;

    assert_ok(gpugauge_query_open(node->context, "gpu0",
                                  "utilization_ratio,memory_activity_ratio,throttle_*,ecc_*,"
                                  "remapped_*,fan_*,temperature_celsius",
                                  &query));
    assert_ok(gpugauge_query_read(query, &snapshot));

    size_t before = nvml_node_count_calls(node, "");

    assert_ok(gpugauge_query_read(query, &snapshot));
    assert_int_equal(nvml_node_count_calls(node, "") - before, 3);
    assert_int_equal(nvml_node_count_calls(node, "gpu0 nvmlDeviceGetFieldValues 8"), 2);
    gpugauge_query_close(query);
}

static void the_call_that_shows_a_metric_to_exist_is_its_first_read_and_no_other(void **state)
{
    struct nvml_node *node = open_node(state, "gpu0 nvmlDeviceGetTemperatureV = 50\n");

    assert_true(read_now(node->context, "gpu0", "temperature_celsius") == 50);
    assert_int_equal(nvml_node_count_calls(node, "nvmlDeviceGetTemperatureV"), 1);
    assert_true(read_now(node->context, "gpu0", "power_watts") == 100);
    nvml_node_say(node, "gpu0 nvmlDeviceGetTemperatureV = 51\n"
                        "gpu0 nvmlDeviceGetFieldValues 186 0 = 1 101000\n");
    assert_true(read_now(node->context, "gpu0", "temperature_celsius") == 51);
    assert_true(read_now(node->context, "gpu0", "power_watts") == 101);
}

static void sources_are_read_no_faster_than_they_refresh_nor_held_up_by_slow_ones(void **state)
{
    struct nvml_node *node = open_node(state, "gpu1 nvmlDeviceGetTemperatureV = 50\n"
                                              "gpu1 nvmlDeviceGetTotalEnergyConsumption ! hang\n");
    int64_t began = gpugauge_now();
    struct gpugauge_watch *watch = watch_of(node->context, "basic");

    assert_eventually(nvml_node_count_calls(node, "gpu1 nvmlDeviceGetPowerUsage") > 30);

    size_t power = nvml_node_count_calls(node, "gpu1 nvmlDeviceGetPowerUsage");
    size_t temperature = nvml_node_count_calls(node, "gpu1 nvmlDeviceGetTemperatureV");
    int64_t elapsed = gpugauge_now() - began;

    assert_in_range(power, 30, 3 + elapsed / (20 * MILLISECOND));
    assert_in_range(temperature, 2, 3 + elapsed / (100 * MILLISECOND));
    assert_in_range(nvml_node_count_calls(node, "gpu1 nvmlDeviceGetTotalEnergyConsumption"), 0, 1);
    nvml_node_say(node, "* * ! none\n");
    gpugauge_watch_close(watch);
}

/* The stand-in answers with an error for samples that are too close. */
static void gpm_is_never_sampled_too_often_however_often_it_is_read(void **state)
{
    struct nvml_node *node =
        open_node(state, "gpu0 nvmlGpmQueryDeviceSupport = 1\ngpu0 nvmlGpmMetricsGet 2 = 50\n");
    int64_t began = gpugauge_now();

    assert_true(read_now(node->context, "gpu0", "sm_active_ratio") == -GPUGAUGE_E_PENDING);
    while (nvml_node_count_calls(node, "nvmlGpmMetricsGet") < 3) {
        double value = read_now(node->context, "gpu0", "sm_active_ratio");

        assert_true(value == 0.5 || value == -GPUGAUGE_E_PENDING);
    }
    assert_true(gpugauge_now() - began > 300 * MILLISECOND);
    assert_true(read_now(node->context, "gpu1", "sm_active_ratio") == -GPUGAUGE_E_UNSUPPORTED);
}

static void a_failed_gpm_sample_is_not_zero_and_sampling_starts_afresh(void **state)
{
    struct nvml_node *node =
        open_node(state, "gpu0 nvmlGpmQueryDeviceSupport = 1\ngpu0 nvmlGpmMetricsGet 2 = 50\n");

    assert_eventually(read_now(node->context, "gpu0", "sm_active_ratio") == 0.5);
    nvml_node_say(node, "gpu0 nvmlGpmSampleGet ! error 999\n");
    assert_eventually(read_now(node->context, "gpu0", "sm_active_ratio") == -GPUGAUGE_E_INVALID);
    nvml_node_say(node, "gpu0 nvmlGpmSampleGet ! none\n");
    assert_true(read_now(node->context, "gpu0", "sm_active_ratio") == -GPUGAUGE_E_PENDING);
    assert_eventually(read_now(node->context, "gpu0", "sm_active_ratio") == 0.5);
}

static void gpm_zeros_are_invalid_while_the_gpu_is_busy(void **state)
{
    struct nvml_node *node = open_node(state, "gpu0 nvmlGpmQueryDeviceSupport = 1\n"
                                              "gpu0 nvmlGpmMetricsGet 2 = 50\n"
                                              "gpu0 nvmlGpmMetricsGet 3 = 0\n"
                                              "gpu0 nvmlDeviceGetUtilizationRates = 97 40\n");

    assert_eventually(read_now(node->context, "gpu0", "sm_active_ratio") == 0.5);
    assert_int_equal(nvml_node_count_calls(node, "nvmlDeviceGetUtilizationRates"), 0);
    nvml_node_say(node, "gpu0 nvmlGpmMetricsGet 2 = 0\n");
    assert_eventually(read_now(node->context, "gpu0", "sm_active_ratio") == -GPUGAUGE_E_INVALID);
    nvml_node_say(node, "gpu0 nvmlDeviceGetUtilizationRates = 0 0\n");
    assert_eventually(read_now(node->context, "gpu0", "sm_active_ratio") == 0);
}

static void check_return(struct nvml_node *node, struct gpugauge_watch *watch, int state)
{
    const struct gpugauge_device *sick = find(node->context, "gpu1");

    assert_eventually(latest(watch, sick, "power_watts") == -state);
    nvml_node_say(node, "gpu0 nvmlDeviceGetFieldValues 186 0 = 1 150000\n");
    assert_eventually(latest(watch, find(node->context, "gpu0"), "power_watts") == 150);
    nvml_node_say(node, "gpu1 * ! none\n");
    assert_eventually(latest(watch, sick, "power_watts") == 200);
    assert_ok(gpugauge_context_refresh(node->context));
    assert_null(gpugauge_context_get_device(node->context, 2));
    gpugauge_watch_close(watch);
}

static void a_gpu_that_is_lost_while_watched_is_taken_up_again(void **state)
{
    struct nvml_node *node = open_node(state, "");
    struct gpugauge_watch *watch = watch_of(node->context, "power_watts");

    nvml_node_say(node, "gpu1 * ! error 15\n");
    check_return(node, watch, GPUGAUGE_E_LOST);
    assert_true(nvml_node_count_calls(node, "gpu1 nvmlDeviceGetHandleByPciBusId_v2") > 0);
}

static void a_gpu_that_was_lost_from_the_start_is_taken_up(void **state)
{
    struct nvml_node *node = open_node(state, "gpu1 * ! error 15\n");

    check_return(node, watch_of(node->context, "power_watts"), GPUGAUGE_E_LOST);
}

static void a_hung_gpu_holds_one_call_however_often_it_is_tried(void **state)
{
    struct nvml_node *node = open_node(state, "gpu1 * ! hang\n");
    struct gpugauge_watch *watch = watch_of(node->context, "power_watts");

    for (int i = 0; i < 10; i++) {
        assert_ok(gpugauge_context_refresh(node->context));
        assert_true(read_now(node->context, "gpu1", "power_watts") == -GPUGAUGE_E_TIMEOUT);
    }
    assert_int_equal(nvml_node_count_calls(node, "gpu1 "), 1);
    check_return(node, watch, GPUGAUGE_E_TIMEOUT);
}

static void a_call_that_returns_after_the_close_cleans_up_behind_it(void **state)
{
    struct nvml_node *node = open_node(state, "gpu1 * ! hang\n");

    gpugauge_context_close(node->context);
    node->context = NULL;
    assert_int_equal(nvml_node_count_calls(node, "nvmlShutdown"), 0);
    nvml_node_say(node, "gpu1 * ! none\n");
    assert_eventually(nvml_node_count_calls(node, "nvmlShutdown") == 1);
}

static void a_library_that_hangs_is_reported_and_holds_one_call(void **state)
{
    struct nvml_node *node = open_node(state, "");

    nvml_node_say(node, "system nvmlDeviceGetCount_v2 ! hang\n");
    for (int i = 0; i < 5; i++)
        assert_ok(gpugauge_context_refresh(node->context));
    assert_status(gpugauge_context_check_drivers(node->context), GPUGAUGE_E_TIMEOUT);
    assert_contains(gpugauge_error_message(), "NVIDIA's library does not answer");
    assert_int_equal(nvml_node_count_calls(node, "nvmlDeviceGetCount_v2"), 2);
    nvml_node_say(node, "* * ! none\n");
    assert_eventually(!gpugauge_context_refresh(node->context) &&
                      !gpugauge_context_check_drivers(node->context));
}

static void a_driver_that_loads_later_is_found(void **state)
{
    struct nvml_node *node = open_node(state, "system nvmlInit_v2 ! error 9\n");
    struct gpugauge_watch *watch = watch_of(node->context, "power_watts");

    assert_status(gpugauge_context_check_drivers(node->context), GPUGAUGE_E_NOT_FOUND);
    assert_contains(gpugauge_error_message(), "its kernel driver is not loaded");
    nvml_node_say(node, "system nvmlInit_v2 ! none\n");
    assert_ok(gpugauge_context_refresh(node->context));
    assert_eventually(latest(watch, find(node->context, "gpu1"), "power_watts") == 200);
    gpugauge_watch_close(watch);
}

static void a_gpu_that_is_found_during_a_shortage_waits_for_its_whole_identity(void **state)
{
    struct nvml_node *node = open_node(state, "system nvmlDeviceGetCount_v2 = 1\n");

    nvml_node_say(node, "system nvmlDeviceGetCount_v2 = 2\ngpu1 nvmlDeviceGetUUID ! error 20\n");
    assert_status(gpugauge_context_refresh(node->context), GPUGAUGE_E_SYSTEM);
    assert_null(gpugauge_context_get_device(node->context, 1));
    nvml_node_say(node, "gpu1 * ! none\n");
    assert_ok(gpugauge_context_refresh(node->context));
    assert_string_equal(gpugauge_device_get_uuid(find(node->context, "gpu1")), "GPU-bbbbbbbb");
}

static void a_gpu_is_read_while_it_is_awake_and_only_then(void **state)
{
    struct nvml_node *node = *state;

    nvml_node_write(node, GPU0_FUNCTION "vendor", "w", "0x10de\n");
    nvml_node_write(node, GPU0_FUNCTION "class", "w", "0x030000\n");
    nvml_node_write(node, GPU0_FUNCTION "power/runtime_status", "w", "suspended\n");
    open_node(state, "");
    for (int round = 0; round < 2; round++) {
        size_t calls = nvml_node_count_calls(node, "");

        assert_true(read_now(node->context, "gpu0", "power_watts") == -GPUGAUGE_E_ASLEEP);
        assert_true(read_now(node->context, "gpu0", "xid_last_code") == -GPUGAUGE_E_ASLEEP);
        assert_ok(gpugauge_context_refresh(node->context));
        assert_int_equal(nvml_node_count_calls(node, ""), round ? calls : 0);

        nvml_node_write(node, GPU0_FUNCTION "power/runtime_status", "w", "active\n");
        assert_true(read_now(node->context, "gpu0", "power_watts") == 100);
        assert_true(read_now(node->context, "gpu0", "xid_last_code") == -GPUGAUGE_E_PENDING);
        nvml_node_write(node, GPU0_FUNCTION "power/runtime_status", "w", "suspended\n");
        clock_sleep_until(gpugauge_now() + PCI_STAYS_AWAKE); /* No GPU sleeps without idling. */
    }
}

static bool reads_in_a_new_context(void)
{
    const struct gpugauge_snapshot *snapshot;
    struct gpugauge_context *context;
    struct gpugauge_query *query;

    return !gpugauge_context_open(NULL, &context) &&
           !gpugauge_query_open(context, "gpu1", "power_watts", &query) &&
           !gpugauge_query_read(query, &snapshot) &&
           gpugauge_snapshot_get_readings(snapshot)->value == 200;
}

static void a_forked_child_starts_the_library_for_itself(void **state)
{
#ifdef __SANITIZE_THREAD__
    skip(); /* It cannot start threads in the child of a program that has had any. */
#endif
    struct nvml_node *node = open_node(state, "");
    int status = -1;
    pid_t child = fork();

    if (child == 0) {
        gpugauge_context_close(node->context);
        _exit(reads_in_a_new_context() ? 0 : 1);
    }
    waitpid(child, &status, 0);
    assert_int_equal(status, 0);
    assert_true(read_now(node->context, "gpu1", "power_watts") == 200);
}

static void closing_one_context_leaves_the_library_to_its_other_users(void **state)
{
    struct nvml_node *node = open_node(state, "");
    struct gpugauge_context *other;

    assert_ok(gpugauge_context_open(NULL, &other));
    gpugauge_context_close(other);
    assert_eventually(nvml_node_count_calls(node, "nvmlShutdown") == 1);
    assert_true(read_now(node->context, "gpu1", "power_watts") == 200);
}

static void mig_instances_are_followed_and_one_that_is_replaced_is_not_mistaken(void **state)
{
    struct nvml_node *node = open_node(state, "gpu0 nvmlDeviceGetMigMode = 1 1\n"
                                              "gpu0 nvmlDeviceGetMaxMigDeviceCount = 7\n"
                                              "gpu0 nvmlDeviceGetMigDeviceHandleByIndex 3 =\n"
                                              "gpu0.3 nvmlDeviceGetUUID = MIG-first\n"
                                              "gpu0.3 nvmlDeviceGetGpuInstanceId = 9\n"
                                              "gpu0.3 nvmlDeviceGetComputeInstanceId = 0\n"
                                              "gpu0.3 nvmlDeviceGetMemoryInfo_v2 = 10 0 9 1\n");
    const struct gpugauge_device *first = find(node->context, "gpu0.3");
    struct gpugauge_watch *watch = watch_of(node->context, "memory_total_bytes");

    assert_eventually(latest(watch, first, "memory_total_bytes") == 10);
    assert_ok(gpugauge_context_refresh(node->context));
    nvml_node_say(node, "gpu0.3 nvmlDeviceGetUUID ! error 999\n");
    assert_ok(gpugauge_context_refresh(node->context));
    nvml_node_say(node, "gpu0.3 nvmlDeviceGetUUID ! none\n");
    assert_ptr_equal(find(node->context, "gpu0.3"), first);

    nvml_node_say(node, "gpu0.3 nvmlDeviceGetMemoryInfo_v2 = error 2\n");
    assert_eventually(latest(watch, first, "memory_total_bytes") == -GPUGAUGE_E_LOST);
    nvml_node_say(node, "gpu0.3 nvmlDeviceGetUUID = MIG-second\n"
                        "gpu0.3 nvmlDeviceGetMemoryInfo_v2 = 20 0 19 1\n");
    assert_ok(gpugauge_context_refresh(node->context));
    assert_string_equal(gpugauge_device_get_uuid(find(node->context, "gpu0.3")), "MIG-second");
    assert_string_equal(gpugauge_device_get_uuid(first), "MIG-first");
    assert_eventually(latest(watch, find(node->context, "gpu0.3"), "memory_total_bytes") == 20);

    nvml_node_say(node, "gpu0 nvmlDeviceGetMigMode = 0 0\n");
    assert_ok(gpugauge_context_refresh(node->context));
    assert_null(gpugauge_context_get_device(node->context, 2));
    gpugauge_watch_close(watch);
}

static void link_states_are_read_together_and_once_a_second(void **state)
{
    struct nvml_node *node = open_node(
        state, "gpu0 nvmlDeviceGetFieldValues 91 0 = 1 2\ngpu0 nvmlDeviceGetNvLinkState 0 = 1\n"
               "gpu0 nvmlDeviceGetNvLinkState 1 = 1\n");
    int64_t began = gpugauge_now();
    struct gpugauge_watch *watch = watch_of(node->context, "link_up_state");

    assert_eventually(nvml_node_count_calls(node, "gpu0 nvmlDeviceGetFieldValues 2") > 1);
    assert_int_equal(nvml_node_count_calls(node, "gpu0 nvmlDeviceGetNvLinkState"), 0);
    assert_true(gpugauge_now() - began >= SECOND);
    gpugauge_watch_close(watch);
}

static void a_link_counts_once_it_has_been_up(void **state)
{
    struct nvml_node *node = open_node(
        state, "gpu0 nvmlDeviceGetFieldValues 91 0 = 1 1\ngpu0 nvmlDeviceGetNvLinkState 0 = 0\n");

    assert_true(read_now(node->context, "gpu0", "link_up_state") == -GPUGAUGE_E_UNSUPPORTED);
    nvml_node_say(node, "gpu0 nvmlDeviceGetNvLinkState 0 = 1\n");
    assert_true(read_now(node->context, "gpu0", "link_up_state") == 1);
    nvml_node_say(node, "gpu0 nvmlDeviceGetNvLinkState 0 = 0\n");
    assert_true(read_now(node->context, "gpu0", "link_up_state") == 0);
}

/* The XID events in a watch so far, as "gpu1:79 gpu1:13 ". */
static const char *xids_of(struct gpugauge_watch *watch)
{
    static char text[256];
    struct gpugauge_cursor cursor = { 0 };
    struct gpugauge_reading reading;
    size_t count;

    text[0] = '\0';
    while (!gpugauge_watch_read(watch, &cursor, &reading, 1, &count) && count == 1) {
        if (reading.metric->id == METRIC_XID_EVENT)
            text_append(text, sizeof(text), "%s:%.0f ", reading.device->id, reading.value);
    }
    return text;
}

static struct gpugauge_watch *listen_for_xids(struct gpugauge_context *context)
{
    struct gpugauge_watch *watch = watch_of(context, "xid_*");

    assert_eventually(latest(watch, find(context, "gpu1"), "xid_last_code") == 0);
    return watch;
}

static void each_xid_reaches_every_watch_of_every_context_once(void **state)
{
    struct nvml_node *node = open_node(state, "");
    struct gpugauge_context *other;

    assert_ok(gpugauge_context_open(NULL, &other));
    assert_true(read_now(other, "gpu1", "xid_last_code") == -GPUGAUGE_E_PENDING);

    struct gpugauge_watch *watches[] = { listen_for_xids(node->context),
                                         listen_for_xids(node->context), listen_for_xids(other) };

    nvml_node_say(node, "gpu1 xid = 13\ngpu1 xid = 13\ngpu1 xid = 48\n");
    for (size_t i = 0; i < ARRAY_LEN(watches); i++)
        assert_eventually(strcmp(xids_of(watches[i]), "gpu1:13 gpu1:13 gpu1:48 ") == 0);
    assert_true(read_now(other, "gpu1", "xid_last_code") == 48);
    for (size_t i = 0; i < ARRAY_LEN(watches); i++)
        gpugauge_watch_close(watches[i]);
    gpugauge_context_close(other);
}

static void the_xid_of_a_loss_arrives_and_listening_resumes_afterwards(void **state)
{
    struct nvml_node *node = open_node(state, "");
    struct gpugauge_watch *watch = listen_for_xids(node->context);
    const struct gpugauge_device *gpu = find(node->context, "gpu1");

    nvml_node_say(node, "gpu1 * ! error 15\ngpu1 xid = 79\n");
    assert_eventually(strcmp(xids_of(watch), "gpu1:79 ") == 0);
    assert_eventually(latest(watch, gpu, "xid_last_code") == -GPUGAUGE_E_LOST);
    nvml_node_say(node, "gpu1 * ! none\n");
    assert_eventually(latest(watch, gpu, "xid_last_code") == 79);
    assert_int_equal(nvml_node_count_calls(node, "gpu1 nvmlDeviceRegisterEvents"), 2);
    nvml_node_say(node, "gpu1 xid = 43\n");
    assert_eventually(strcmp(xids_of(watch), "gpu1:79 gpu1:43 ") == 0);
    gpugauge_watch_close(watch);
}

#define LOGGED(code) "4,7,1000,-;NVRM: Xid (PCI:0000:9b:00): " #code ", pid=1, name=x, text\n"

static void the_kernels_log_adds_the_xids_that_nvml_misses_and_doubles_none(void **state)
{
    struct nvml_node *node = *state;

    nvml_node_write(node, "dev/kmsg", "w", LOGGED(94));
    open_node(state, "");

    struct gpugauge_watch *watch = listen_for_xids(node->context);

    nvml_node_say(node, "gpu1 xid = 31\n");
    nvml_node_write(node, "dev/kmsg", "a", LOGGED(31) LOGGED(31) LOGGED(62));
    assert_eventually(latest(watch, find(node->context, "gpu1"), "xid_last_code") == 62);
    nvml_node_say(node, "gpu1 xid = 45\n");
    assert_eventually(strstr(xids_of(watch), "45"));
    assert_string_equal(xids_of(watch), "gpu1:31 gpu1:31 gpu1:62 gpu1:45 ");
    gpugauge_watch_close(watch);
}

static void with_no_way_to_listen_the_last_xid_is_not_zero(void **state)
{
    struct nvml_node *node = open_node(state, "gpu0 nvmlDeviceRegisterEvents ! error 3\n"
                                              "gpu1 nvmlDeviceRegisterEvents ! error 4\n");

    assert_true(read_now(node->context, "gpu0", "xid_last_code") == -GPUGAUGE_E_UNSUPPORTED);
    assert_true(read_now(node->context, "gpu1", "xid_last_code") == -GPUGAUGE_E_PERMISSION);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        nvml_node_test(every_field_of_a_dcgm_status_is_read_by_its_dcgm_name),
        nvml_node_test(power_timing_is_that_of_the_call_that_power_comes_from),
        nvml_node_test(a_sample_makes_each_call_once_and_asks_for_fields_together),
        nvml_node_test(the_call_that_shows_a_metric_to_exist_is_its_first_read_and_no_other),
        nvml_node_test(sources_are_read_no_faster_than_they_refresh_nor_held_up_by_slow_ones),
        nvml_node_test(gpm_is_never_sampled_too_often_however_often_it_is_read),
        nvml_node_test(a_failed_gpm_sample_is_not_zero_and_sampling_starts_afresh),
        nvml_node_test(gpm_zeros_are_invalid_while_the_gpu_is_busy),
        nvml_node_test(a_gpu_that_is_lost_while_watched_is_taken_up_again),
        nvml_node_test(a_gpu_that_was_lost_from_the_start_is_taken_up),
        nvml_node_test(a_hung_gpu_holds_one_call_however_often_it_is_tried),
        nvml_node_test(a_call_that_returns_after_the_close_cleans_up_behind_it),
        nvml_node_test(a_library_that_hangs_is_reported_and_holds_one_call),
        nvml_node_test(a_driver_that_loads_later_is_found),
        nvml_node_test(a_gpu_that_is_found_during_a_shortage_waits_for_its_whole_identity),
        nvml_node_test(a_gpu_is_read_while_it_is_awake_and_only_then),
        nvml_node_test(a_forked_child_starts_the_library_for_itself),
        nvml_node_test(closing_one_context_leaves_the_library_to_its_other_users),
        nvml_node_test(mig_instances_are_followed_and_one_that_is_replaced_is_not_mistaken),
        nvml_node_test(link_states_are_read_together_and_once_a_second),
        nvml_node_test(a_link_counts_once_it_has_been_up),
        nvml_node_test(each_xid_reaches_every_watch_of_every_context_once),
        nvml_node_test(the_xid_of_a_loss_arrives_and_listening_resumes_afterwards),
        nvml_node_test(the_kernels_log_adds_the_xids_that_nvml_misses_and_doubles_none),
        nvml_node_test(with_no_way_to_listen_the_last_xid_is_not_zero),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
