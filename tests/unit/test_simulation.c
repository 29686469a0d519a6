#include "support/simulation.h"

#include "drivers/sim/device.h"
#include "os/clock.h"
#include "sampling/context.h"

static const struct sim_phase step_at_ten_seconds[] = { { 10 * SECOND, 0 },
                                                        { 100 * SECOND, SIM_LOAD_AT_CAP } };

static struct sim_model stepping_model(enum sim_vendor vendor)
{
    struct sim_model model;

    sim_model_init(&model, &sim_boards[vendor], 7);
    sim_model_set_load(&model, step_at_ten_seconds, 2);
    model.update_ns = 0;
    return model;
}

static void true_energy_is_the_integral_of_a_scripted_load(void **state)
{
    struct sim_model model = stepping_model(SIM_NVIDIA);
    int64_t a_year_of_cycles = 110 * SECOND * 286690;

    (void)state;
    model.gain = 1;
    assert_near(sim_true_joules(&model, 9 * SECOND, 12 * SECOND), 70 + 2 * 700, 1e-6);
    assert_near(sim_true_joules(&model, -SECOND, SECOND), 700 + 70, 1e-6);
    assert_near(sim_true_joules(&model, a_year_of_cycles, a_year_of_cycles + SECOND), 70, 1e-3);
}

static void a_sleeping_gpu_draws_nothing_and_does_no_work(void **state)
{
    struct sim_model model = stepping_model(SIM_NVIDIA);

    (void)state;
    model.gain = 1;
    model.asleep = (struct sim_span){ 11 * SECOND, 14 * SECOND };
    assert_near(sim_true_joules(&model, 10 * SECOND, 15 * SECOND), 2 * 700, 1e-6);
    assert_near(sim_sense(&model, SIM_ENERGY, 15 * SECOND), 10 * 70 + 2 * 700, 1e-3);
    assert_near(sim_sense(&model, SIM_WORK, 15 * SECOND), 2 * SIM_LOAD_AT_CAP, 1e-6);
}

static void power_sensor_lags_averages_and_misses_time(void **state)
{
    struct sim_model model = stepping_model(SIM_NVIDIA);
    const struct sim_phase burst[] = { { 50 * MILLISECOND, 1 }, { 50 * MILLISECOND, 0 } };

    (void)state;
    assert_near(sim_sense(&model, SIM_POWER, 10099 * MILLISECOND), 70, 1);
    assert_near(sim_sense(&model, SIM_POWER, 10100 * MILLISECOND), 700, 4);
    assert_near(sim_sense(&model, SIM_POWER_AVERAGE, 10500 * MILLISECOND), 385, 1);

    sim_model_set_load(&model, burst, 2);
    assert_near(sim_sense(&model, SIM_POWER, 5 * SECOND), 70, 1);
    assert_near(sim_sense(&model, SIM_POWER_AVERAGE, 5 * SECOND), 385, 1);
}

static void energy_counter_steps_and_has_the_boards_gain_error(void **state)
{
    double lowest = 1;
    double highest = 1;

    (void)state;
    for (uint64_t seed = 0; seed < 100; seed++) {
        struct sim_model model;

        sim_model_init(&model, &sim_boards[SIM_NVIDIA], seed);

        int64_t update = model.update_ns + 60 * SECOND;
        double joules = sim_sense(&model, SIM_ENERGY, update);

        assert_near(sim_sense(&model, SIM_ENERGY, update + 99 * MILLISECOND), joules, 0);
        assert_near(joules / sim_true_joules(&model, 0, update), model.gain, 1e-6);
        lowest = MIN(lowest, model.gain);
        highest = MAX(highest, model.gain);
    }
    assert_near(lowest, 0.955, 0.005);
    assert_near(highest, 1.045, 0.005);
}

static void heat_follows_power_slowly(void **state)
{
    struct sim_model model = stepping_model(SIM_AMD);
    double cold = sim_sense(&model, SIM_TEMPERATURE, 10 * SECOND);
    double warm = sim_sense(&model, SIM_TEMPERATURE, 22 * SECOND);

    (void)state;
    assert_true(cold < warm && warm < 70);
    assert_near(sim_sense(&model, SIM_TEMPERATURE, 60 * SECOND), 70, 0);
}

static void power_cap_holds_power_and_eases_the_clock(void **state)
{
    struct sim_model model = stepping_model(SIM_AMD);

    (void)state;
    sim_model_set_load(&model, &(struct sim_phase){ SECOND, 1 }, 1);
    assert_near(sim_sense(&model, SIM_POWER_AVERAGE, 5 * SECOND), 750, 0);
    assert_near(sim_sense(&model, SIM_CLOCK, 5 * SECOND), 1932e6, 0);
    assert_true(sim_sense_throttled(&model, SIM_CAUSE_POWER, 5 * SECOND));
    assert_near(sim_sense_throttled_seconds(&model, SIM_CAUSE_POWER, 5 * SECOND), 5, 1e-6);
}

static void injected_throttling_costs_clock_and_power_while_it_lasts(void **state)
{
    struct sim_model model = stepping_model(SIM_NVIDIA);

    (void)state;
    model.gain = 1;
    model.throttling = (struct sim_span){ 40 * SECOND, 45 * SECOND };
    model.throttling_cause = SIM_CAUSE_THERMAL;
    assert_true(sim_sense_throttled(&model, SIM_CAUSE_THERMAL, 44 * SECOND));
    assert_false(sim_sense_throttled(&model, SIM_CAUSE_POWER, 44 * SECOND));
    assert_false(sim_sense_throttled(&model, SIM_CAUSE_THERMAL, 45 * SECOND));
    assert_near(sim_sense(&model, SIM_CLOCK, 44 * SECOND), 0.7 * 1980e6, 1);
    assert_near(sim_sense(&model, SIM_CLOCK, 45 * SECOND), 1980e6, 0);
    assert_near(sim_sense(&model, SIM_TEMPERATURE, 44 * SECOND), 90, 0);
    assert_near(sim_sense_throttled_seconds(&model, SIM_CAUSE_THERMAL, 90 * SECOND), 5, 1e-6);
    assert_near(sim_true_joules(&model, 39 * SECOND, 41 * SECOND), 700 + 70 + 0.55 * 630, 1e-6);
}

static int read_value(struct gpugauge_context *context, const char *device, const char *metric,
                      const char *instance, double *value)
{
    struct gpugauge_query *query = NULL;
    const struct gpugauge_snapshot *snapshot = NULL;

    assert_ok(gpugauge_query_open(context, device, metric, &query));
    assert_ok(gpugauge_query_read(query, &snapshot));

    int status = gpugauge_snapshot_get_value(snapshot, simulation_find(context, device), metric,
                                             instance, value);

    gpugauge_query_close(query);
    return status;
}

static void default_node_has_every_vendor_and_no_invalid_reading(void **state)
{
    struct gpugauge_context *context = simulation_open("");
    struct gpugauge_query *query = NULL;
    const struct gpugauge_snapshot *snapshot = NULL;
    size_t values = 0;

    (void)state;
    assert_string_equal(simulation_find(context, "gpu0")->vendor, "nvidia");
    assert_string_equal(simulation_find(context, "gpu2")->vendor, "amd");
    assert_string_equal(simulation_find(context, "gpu3")->vendor, "iluvatar");
    assert_int_equal(simulation_find(context, "mlx5_1")->kind, GPUGAUGE_DEVICE_NIC);
    assert_ok(gpugauge_query_open(context, "all", "all", &query));
    assert_ok(gpugauge_query_read(query, &snapshot));
    for (size_t i = 0; i < gpugauge_snapshot_get_count(snapshot); i++) {
        int status = gpugauge_snapshot_get_readings(snapshot)[i].status;

        assert_true(status == GPUGAUGE_OK || status == GPUGAUGE_E_UNSUPPORTED);
        values += status == GPUGAUGE_OK;
    }
    assert_true(values > 300);
    gpugauge_query_close(query);
    gpugauge_context_close(context);
}

static void scenario_sets_the_size_of_the_node(void **state)
{
    struct gpugauge_context *context =
        simulation_open("gpus=8, vendors=AMD, partitions=8, nics=16, visible=2, sensor_hertz=200");
    struct device_list visible = { 0 };
    double bytes = 0;

    (void)state;
    assert_string_equal(gpugauge_context_get_device(context, 8 + 64 + 15)->id, "mlx5_15");
    assert_null(gpugauge_context_get_device(context, 8 + 64 + 16));
    assert_ok(read_value(context, "gpu7.7", "memory_total_bytes", NULL, &bytes));
    assert_near(bytes, 196592.0 * 1024 * 1024 / 8, 0);
    assert_int_equal(simulation_find(context, "gpu7")->power_timing.update_ns, 5 * MILLISECOND);
    assert_ok(context_list_visible(context, &visible));
    assert_int_equal(visible.count, 16);
    assert_string_equal(visible.items[15]->id, "gpu1.7");
    device_list_clear(&visible);
    gpugauge_context_close(context);
}

static void faults_befall_the_named_gpu_at_the_named_time(void **state)
{
    struct gpugauge_context *context =
        simulation_open("lost=gpu0,lost=gpu1@1000s,hot=2,asleep=gpu3@0s-20ms,neighbor=gpu1");
    double value = 0;

    (void)state;
    assert_status(read_value(context, "gpu0", "power_watts", NULL, &value), GPUGAUGE_E_LOST);
    assert_ok(read_value(context, "gpu1", "other_processes", NULL, &value));
    assert_near(value, 1, 0);
    assert_ok(read_value(context, "gpu2", "throttle_state", "thermal", &value));
    assert_near(value, 1, 0);
    assert_eventually(read_value(context, "gpu3", "power_watts", NULL, &value) == GPUGAUGE_OK);
    gpugauge_context_close(context);
}

static void xid_arrives_as_an_event(void **state)
{
    struct gpugauge_context *context = simulation_open("xid=gpu1@10ms,xid_code=79");
    struct gpugauge_watch *watch = NULL;
    struct gpugauge_cursor cursor = { 0 };
    struct gpugauge_reading event = { 0 };
    size_t count = 0;

    (void)state;
    assert_ok(gpugauge_watch_open(context, "gpus", "xid_event_code", MILLISECOND, &watch));
    assert_eventually(!gpugauge_watch_read(watch, &cursor, &event, 1, &count) && count == 1);
    assert_ptr_equal(event.device, simulation_find(context, "gpu1"));
    assert_int_equal(event.integer, 79);
    gpugauge_watch_close(watch);
    gpugauge_context_close(context);
}

static void bad_scenario_is_refused_with_its_cause(void **state)
{
    static const char *const cases[][2] = {
        { "gpu=2", "did you mean 'gpus'" },
        { "gpus=65", "from 0 to 64" },
        { "gpus", "NAME=VALUE" },
        { "vendors=amd+intel", "no vendor 'intel'" },
        { "lost=gpu4", "names gpu4, but gpus" },
        { "hot=gpu0@2", "like gpu1, gpu1@2s" },
        { "hot=gpu0@2s-1s", "not 'gpu0@2s-1s'" },
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct gpugauge_context *context = NULL;

        assert_status(simulation_try_open(cases[i][0], &context), GPUGAUGE_E_ARGUMENT);
        assert_contains(gpugauge_error_message(), "GPUGAUGE_SCENARIO");
        assert_contains(gpugauge_error_message(), cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(true_energy_is_the_integral_of_a_scripted_load),
        cmocka_unit_test(a_sleeping_gpu_draws_nothing_and_does_no_work),
        cmocka_unit_test(power_sensor_lags_averages_and_misses_time),
        cmocka_unit_test(energy_counter_steps_and_has_the_boards_gain_error),
        cmocka_unit_test(heat_follows_power_slowly),
        cmocka_unit_test(power_cap_holds_power_and_eases_the_clock),
        cmocka_unit_test(injected_throttling_costs_clock_and_power_while_it_lasts),
        cmocka_unit_test(default_node_has_every_vendor_and_no_invalid_reading),
        cmocka_unit_test(scenario_sets_the_size_of_the_node),
        cmocka_unit_test(faults_befall_the_named_gpu_at_the_named_time),
        cmocka_unit_test(xid_arrives_as_an_event),
        cmocka_unit_test(bad_scenario_is_refused_with_its_cause),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
