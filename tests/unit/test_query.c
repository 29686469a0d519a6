#include <math.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/check.h"
#include "support/scripted.h"

static const struct gpugauge_snapshot *read_query(struct gpugauge_query *query)
{
    const struct gpugauge_snapshot *snapshot;

    assert_ok(gpugauge_query_read(query, &snapshot));
    return snapshot;
}

static const struct gpugauge_reading *read_first(struct gpugauge_query *query)
{
    return gpugauge_snapshot_get_readings(read_query(query));
}

static struct gpugauge_query *open_query(void **state, const char *devices, const char *metrics)
{
    struct scripted_machine *machine = *state;
    struct gpugauge_query *query;

    assert_ok(gpugauge_query_open(machine->context, devices, metrics, &query));
    return query;
}

static void metrics_of_one_source_cost_one_read_and_bind_once(void **state)
{
    struct scripted_machine *machine = *state;
    struct gpugauge_query *query = open_query(state, "gpu1", "power_watts,clock_xcd_hertz");
    const struct gpugauge_device *gpu = gpugauge_context_get_device(machine->context, 1);
    const struct gpugauge_snapshot *snapshot = NULL;
    double value;

    for (int i = 0; i < 10; i++)
        snapshot = read_query(query);
    assert_int_equal(machine->gpus[1].quick_reads, 10);
    assert_int_equal(machine->gpus[1].binds, 2);
    assert_int_equal(machine->gpus[1].hourly_reads + machine->gpus[0].binds, 0);
    assert_int_equal(gpugauge_snapshot_get_count(snapshot), 3);
    assert_ok(gpugauge_snapshot_get_value(snapshot, gpu, "power_watts", NULL, &value));
    assert_near(value, 101, 0);
    assert_ok(gpugauge_snapshot_get_value(snapshot, gpu, "clock_xcd_hertz", "1", &value));
    assert_near(value, 2e9, 0);
    assert_status(gpugauge_snapshot_get_value(snapshot, gpu, "clock_xcd_hertz", "2", &value),
                  GPUGAUGE_E_UNSUPPORTED);
    assert_status(gpugauge_snapshot_get_value(snapshot, gpu, "power_watts", "1", &value),
                  GPUGAUGE_E_ARGUMENT);
    assert_status(gpugauge_snapshot_get_value(snapshot, gpu, "energy_joules", NULL, &value),
                  GPUGAUGE_E_NOT_FOUND);
    gpugauge_query_close(query);
}

static void garbage_is_invalid_and_not_clamped(void **state)
{
    static const double garbage[] = { -1, 65535, 4294967295.0, 140737488355328.0, NAN, INFINITY };
    struct scripted_machine *machine = *state;
    struct gpugauge_query *query = open_query(state, "gpu0", "power_watts");

    for (size_t i = 0; i < ARRAY_LEN(garbage); i++) {
        machine->gpus[0].watts = garbage[i];
        assert_status(read_first(query)->status, GPUGAUGE_E_INVALID);
        assert_true(isnan(read_first(query)->value));
    }
    machine->gpus[0].watts = 0;
    assert_ok(read_first(query)->status);
    gpugauge_query_close(query);
}

static void counts_stay_exact_beyond_a_double(void **state)
{
    struct scripted_machine *machine = *state;
    struct gpugauge_query *query = open_query(state, "gpu0", "pcie_replays");

    machine->gpus[0].replays = (UINT64_C(1) << 60) + 1;
    assert_int_equal(read_first(query)->integer, (UINT64_C(1) << 60) + 1);
    machine->gpus[0].replays = UINT64_C(0x7ffffffffffffff2);
    assert_status(read_first(query)->status, GPUGAUGE_E_INVALID);
    gpugauge_query_close(query);
}

static void a_gpu_that_starts_asleep_gains_its_instances_on_waking(void **state)
{
    struct scripted_machine *machine = *state;
    struct gpugauge_query *query = open_query(state, NULL, "clock_xcd_hertz,fan_speed_rpm");
    const struct gpugauge_device *gpu = gpugauge_context_get_device(machine->context, 0);

    machine->gpus[0].status = GPUGAUGE_E_ASLEEP;
    assert_status(gpugauge_snapshot_get_state(read_query(query), gpu), GPUGAUGE_E_ASLEEP);
    assert_int_equal(gpugauge_snapshot_get_count(read_query(query)), 2 + 3);
    machine->gpus[0].status = GPUGAUGE_OK;
    assert_ok(gpugauge_snapshot_get_state(read_query(query), gpu));
    assert_int_equal(gpugauge_snapshot_get_count(read_query(query)), 3 + 3);
    assert_status(read_first(query)->status, GPUGAUGE_E_UNSUPPORTED);
    gpugauge_query_close(query);
}

static void devices_are_found_as_people_write_them(void **state)
{
    static const char *const names[] = {
        "gpu1",    "GPU1",          "1",        "0000:8b:00.0",
        "8B:00.0", "GPU-abc1-0000", "gpu-ABC1", "00000000:8B:00.0"
    };
    struct scripted_machine *machine = *state;
    const struct gpugauge_device *device;

    for (size_t i = 0; i < ARRAY_LEN(names); i++) {
        assert_ok(gpugauge_context_find_device(machine->context, names[i], &device));
        assert_string_equal(gpugauge_device_get_id(device), "gpu1");
    }
    assert_status(gpugauge_context_find_device(machine->context, "GPU-abc", &device),
                  GPUGAUGE_E_ARGUMENT);
    assert_status(gpugauge_context_find_device(machine->context, "gup1", &device),
                  GPUGAUGE_E_NOT_FOUND);
    assert_contains(gpugauge_error_message(), "did you mean 'gpu1'");
}

static void bad_selections_name_their_cause(void **state)
{
    static const char *const cases[][3] = {
        { NULL, "power_wats", "did you mean 'power_watts'" },
        { NULL, "temp", "did you mean 'temperature_celsius'" },
        { NULL, "DCGM_FI_DEV_GPU_TMP", "did you mean 'DCGM_FI_DEV_GPU_TEMP'" },
        { NULL, "zz*", "no metric matches" },
        { NULL, " , ", "list of metrics is empty" },
        { NULL, "xid_event_code", "use a watch" },
        { "gpu7", NULL, "no device 'gpu7'; did you mean 'gpu0'?" },
        { "accelerator", NULL, "'gpugauge status' lists them" },
        { "nics", NULL, "has no nics" },
    };
    struct scripted_machine *machine = *state;
    struct gpugauge_query *query;

    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        assert_true(gpugauge_query_open(machine->context, cases[i][0], cases[i][1], &query));
        assert_contains(gpugauge_error_message(), cases[i][2]);
    }
}

static void dcgm_names_and_ids_find_the_same_metric(void **state)
{
    static const char *const names[] = { "150", "DCGM_FI_DEV_GPU_TEMP", "dev_gpu_temp" };
    const struct gpugauge_metric *metric;

    (void)state;
    for (size_t i = 0; i < ARRAY_LEN(names); i++) {
        assert_ok(gpugauge_catalogue_find_metric(names[i], &metric));
        assert_string_equal(gpugauge_metric_get_name(metric), "temperature_celsius");
    }
}

static void attributes_time_out_without_piling_up_threads(void **state)
{
    struct scripted_machine *machine = *state;
    const struct gpugauge_device *gpu = gpugauge_context_get_device(machine->context, 0);
    struct gpugauge_attributes *attributes;

    machine->gpus[0].hangs[LANE_SLOW] = true;
    for (int i = 0; i < 3; i++)
        assert_status(gpugauge_attributes_read(gpu, &attributes), GPUGAUGE_E_TIMEOUT);
    assert_int_equal(gpu->stuck_errands, 1);
    machine->gpus[0].hangs[LANE_SLOW] = false;
    assert_eventually(gpugauge_attributes_read(gpu, &attributes) == GPUGAUGE_OK);
    assert_string_equal(gpugauge_attributes_get(attributes, "chip"), "model 1.5");
    gpugauge_attributes_free(attributes);
}

static void a_query_outlives_its_context(void **state)
{
    struct scripted_machine *machine = *state;
    struct gpugauge_query *query = open_query(state, "gpu0", "power_watts");

    gpugauge_context_close(machine->context);
    machine->context = NULL;
    assert_near(read_first(query)->value, 100, 0);
    assert_false(machine->closed);
    gpugauge_query_close(query);
}

static void a_forked_child_gets_an_error_and_closes_harmlessly(void **state)
{
    struct scripted_machine *machine = *state;
    struct gpugauge_query *query = open_query(state, NULL, NULL);
    const struct gpugauge_snapshot *snapshot;
    struct gpugauge_watch *watch;
    int exit_status;

    assert_ok(gpugauge_watch_open(machine->context, NULL, NULL, 0, &watch));
    if (fork() == 0) {
        bool refused =
            gpugauge_query_read(query, &snapshot) == GPUGAUGE_E_FORKED &&
            gpugauge_watch_get_latest(watch, &snapshot) == GPUGAUGE_E_FORKED &&
            gpugauge_watch_open(machine->context, NULL, NULL, 0, &watch) == GPUGAUGE_E_FORKED;

        gpugauge_watch_close(watch);
        gpugauge_query_close(query);
        gpugauge_context_close(machine->context);
        execlp(refused ? "true" : "false", "child", NULL);
    }
    wait(&exit_status);
    assert_int_equal(exit_status, 0);
    gpugauge_watch_close(watch);
    gpugauge_query_close(query);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scripted_test(metrics_of_one_source_cost_one_read_and_bind_once),
        scripted_test(garbage_is_invalid_and_not_clamped),
        scripted_test(counts_stay_exact_beyond_a_double),
        scripted_test(a_gpu_that_starts_asleep_gains_its_instances_on_waking),
        scripted_test(devices_are_found_as_people_write_them),
        scripted_test(bad_selections_name_their_cause),
        cmocka_unit_test(dcgm_names_and_ids_find_the_same_metric),
        scripted_test(attributes_time_out_without_piling_up_threads),
        scripted_test(a_query_outlives_its_context),
        scripted_test(a_forked_child_gets_an_error_and_closes_harmlessly),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
