/* Regions between instants, and between answers of the caller's own functions. */
#include "support/regions.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

#include "os/clock.h"
#include "os/util.h"
#include "regions/region.h"
#include "support/scripted.h"

static struct gpugauge_region *measure(const struct metered *metered, int64_t duration,
                                       uint64_t iterations)
{
    struct gpugauge_region *region = must_begin(metered, "work");

    pass_time(duration);
    assert_ok(gpugauge_region_end(region, iterations));
    return region;
}

static void region_gives_its_time_energy_and_statistics(void **state)
{
    struct metered metered = metered_open("load=45", NULL, "fan_speed_rpm,clock_xcd_hertz");
    int64_t before = gpugauge_now();
    struct gpugauge_region *region = measure(&metered, 600 * MILLISECOND, 1000);
    int64_t after = gpugauge_now();
    const struct gpugauge_result *result = must_wait(region);

    (void)state;
    assert_string_equal(result->name, "work");
    assert_in_range(result->begin_ns, before, after - 600 * MILLISECOND);
    assert_in_range(result->end_ns, before + 600 * MILLISECOND, after);
    assert_int_equal(result->device_count, 4);
    assert_energy_is_true(result);
    assert_near(result->seconds_per_iteration * 1000, result->seconds, 1e-9);
    assert_near(result->energy_per_iteration->joules * 1000, result->energy->joules, 1e-6);

    const struct gpugauge_device_result *amd = result->devices[2];

    assert_near(gpugauge_device_result_find(amd, "power_watts", NULL)->mean, 442.5, 4);
    assert_near(gpugauge_device_result_find(amd, "clock_xcd_hertz", "7")->mean, 2100e6, 1);
    assert_near(gpugauge_device_result_find(amd, "clock_core_max_hertz", NULL)->max, 2100e6, 1);
    assert_near(gpugauge_device_result_find(result->devices[3], "fan_speed_rpm", "0")->mean, 2000,
                1);
    gpugauge_region_free(region);
    metered_close(&metered);
}

static void regions_nest_overlap_and_outlast_the_meters_hindsight(void **state)
{
    struct metered metered = metered_open("", NULL, NULL);
    struct gpugauge_region *regions[3] = { must_begin(&metered, "outer") };

    (void)state;
    regions[1] = measure(&metered, 300 * MILLISECOND, 0);
    pass_time(REGION_HINDSIGHT);
    regions[2] = must_begin(&metered, "overlapping");
    pass_time(500 * MILLISECOND);
    assert_ok(gpugauge_region_end(regions[0], 0));
    pass_time(300 * MILLISECOND);
    assert_ok(gpugauge_region_end(regions[2], 0));
    for (size_t i = 0; i < ARRAY_LEN(regions); i++) {
        assert_energy_is_true(must_wait(regions[i]));
        assert_int_not_equal(must_wait(regions[i])->verdict, GPUGAUGE_VERDICT_DISTURBED);
        gpugauge_region_free(regions[i]);
    }
    metered_close(&metered);
}

static void region_without_a_fresh_sample_gives_the_nearest_and_what_it_needs(void **state)
{
    struct metered metered = metered_open("load=45", "gpu0", NULL);
    struct gpugauge_region *region = NULL;
    int64_t now = gpugauge_now();

    (void)state;
    assert_ok(region_begin_at(metered.meter, "blink", now, &region));
    assert_ok(region_end_at(region, now + 1, NULL));

    const struct gpugauge_result *result = must_wait(region);
    const struct gpugauge_statistics *clock =
        gpugauge_device_result_find(result->devices[0], "clock_core_hertz", NULL);

    assert_int_equal(result->verdict, GPUGAUGE_VERDICT_INCONCLUSIVE);
    assert_int_equal(clock->samples, 0);
    assert_true(clock->age_seconds > 0);
    assert_near(clock->mean, 1980e6, 1);
    gpugauge_region_free(region);

    region = measure(&metered, 0, 10);
    result = must_wait(region);
    assert_true(result->seconds > 0.1 || result->iterations_needed > 10);
    gpugauge_region_free(region);
    metered_close(&metered);
}

/* That it has no energy counter is said once, before any of its readings. */
static void lone_gpu_that_lacks_a_metric_is_measured_early_and_late(void **state)
{
    struct metered metered = metered_open("", "gpu3", NULL);

    (void)state;
    for (int i = 0; i < 2; i++) {
        struct gpugauge_region *region = measure(&metered, 1300 * MILLISECOND, 0);

        assert_energy_is_true(must_wait(region));
        assert_int_equal(must_wait(region)->energy->method, GPUGAUGE_ENERGY_POWER);
        gpugauge_region_free(region);
    }
    metered_close(&metered);
}

static void period_bounds_how_often_a_meter_samples(void **state)
{
    const int64_t periods[] = { 100 * MILLISECOND, GPUGAUGE_PERIOD_FASTEST };
    double rates[ARRAY_LEN(periods)];

    (void)state;
    for (size_t i = 0; i < ARRAY_LEN(periods); i++) {
        struct metered metered = { .context = simulation_open("") };

        assert_ok(gpugauge_meter_open(metered.context, "gpu2", NULL, periods[i], &metered.meter));

        struct gpugauge_region *region = measure(&metered, 500 * MILLISECOND, 0);
        const struct gpugauge_result *result = must_wait(region);

        rates[i] =
            (double)gpugauge_device_result_find(result->devices[0], "power_watts", NULL)->samples /
            result->seconds;
        gpugauge_region_free(region);
        metered_close(&metered);
    }
    assert_true(rates[0] <= 14 && rates[0] < rates[1] && rates[1] <= 204);
}

static void partition_takes_board_readings_from_its_gpu_once(void **state)
{
    struct metered metered = metered_open("partitions=2", "gpu2.0,gpu2.1", NULL);
    struct gpugauge_region *region = measure(&metered, 300 * MILLISECOND, 0);
    const struct gpugauge_result *result = must_wait(region);

    (void)state;
    assert_int_equal(result->device_count, 3);
    assert_ptr_equal(result->devices[0]->device, simulation_find(metered.context, "gpu2"));
    assert_null(result->devices[1]->energy);
    assert_non_null(gpugauge_device_result_find(result->devices[1], "memory_used_bytes", NULL));
    assert_false(result->energy->partial);
    assert_energy_is_true(result);
    gpugauge_region_free(region);
    metered_close(&metered);
}

static void hung_gpu_costs_a_region_that_gpu_only(void **state)
{
    struct metered metered = metered_open("hang=gpu0", "gpu0,gpu2", NULL);
    struct gpugauge_region *region = measure(&metered, 300 * MILLISECOND, 0);
    const struct gpugauge_result *result = must_wait(region);

    (void)state;
    assert_null(result->devices[0]->energy);
    assert_non_null(result->devices[1]->energy);
    assert_true(result->energy->partial);
    assert_true(has_reason(result, "device_silent"));
    gpugauge_region_free(region);
    metered_close(&metered);
}

enum { THREADS = 4, REGIONS_EACH = 20000 };

static void *make_many_regions(void *argument)
{
    struct gpugauge_region *region;

    for (int i = 0; i < REGIONS_EACH; i++) {
        if (gpugauge_region_begin(argument, i % 2 ? "odd" : "even", &region) ||
            gpugauge_region_end(region, 3))
            return argument;
        gpugauge_region_free(region);
    }
    return NULL;
}

static void summary_counts_every_region_of_its_name_from_many_threads(void **state)
{
    struct metered metered = metered_open("", "gpu2", NULL);
    struct gpugauge_summary *summary = NULL;
    pthread_t threads[THREADS];
    void *failure;

    (void)state;
    for (size_t i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, make_many_regions, metered.meter), 0);
    for (size_t i = 0; i < THREADS; i++) {
        pthread_join(threads[i], &failure);
        assert_null(failure);
    }
    assert_ok(gpugauge_meter_summarize(metered.meter, "odd", PATIENCE, &summary));
    metered_close(&metered);
    assert_string_equal(summary->name, "odd");
    assert_int_equal(summary->repeats, THREADS * REGIONS_EACH / 2);
    assert_int_equal(summary->iterations, 3 * summary->repeats);
    assert_int_equal(summary->verdict, GPUGAUGE_VERDICT_INCONCLUSIVE);
    assert_true(summary->seconds.min > 0);
    gpugauge_summary_free(summary);
}

static void beginning_and_ending_call_no_driver(void **state)
{
    struct scripted_machine *machine = *state;
    struct gpugauge_meter *meter = NULL;
    int64_t opened = gpugauge_now();

    assert_ok(gpugauge_meter_open(machine->context, "gpu0", NULL, 10 * SECOND, &meter));
    assert_eventually(machine->gpus[0].quick_reads > 0);
    assert_null(make_many_regions(meter));

    int64_t periods = (gpugauge_now() - opened) / (10 * SECOND);

    assert_in_range(machine->gpus[0].quick_reads, 1, 2 + periods);
    gpugauge_meter_close(meter);
}

static void summary_has_freed_regions_but_none_that_is_open_or_dropped(void **state)
{
    struct metered metered = metered_open("load=45", "gpu2", NULL);
    struct gpugauge_region *open = must_begin(&metered, "work");
    struct gpugauge_summary *summary = NULL;

    (void)state;
    gpugauge_region_free(must_begin(&metered, "work"));
    assert_status(gpugauge_meter_summarize(metered.meter, "work", PATIENCE, &summary),
                  GPUGAUGE_E_NOT_FOUND);
    for (int i = 0; i < 3; i++)
        gpugauge_region_free(measure(&metered, 200 * MILLISECOND, 0));
    assert_ok(gpugauge_meter_summarize(metered.meter, "work", PATIENCE, &summary));
    assert_int_equal(summary->repeats, 3);
    assert_near(summary->energy->joules / summary->seconds.mean, 442.5, 20);
    gpugauge_summary_free(summary);
    gpugauge_region_free(open);
    metered_close(&metered);
}

struct answer {
    atomic_int value;
    atomic_uint asked;
};

static int give_answer(void *argument)
{
    struct answer *answer = argument;

    answer->asked++;
    return answer->value;
}

/* Returns a time before which the meter has heard "not yet". */
static int64_t say_done(struct answer *answer)
{
    int64_t time = gpugauge_now();
    unsigned asked = answer->asked;

    assert_eventually(answer->asked > asked + 2);
    answer->value = 1;
    return time;
}

static void callers_functions_bound_a_region_and_waits_time_out_meanwhile(void **state)
{
    struct metered metered = metered_open("", "gpu2", NULL);
    struct answer begun = { 0 };
    struct answer ended = { 0 };
    struct gpugauge_region *region = NULL;
    const struct gpugauge_result *result = NULL;

    (void)state;
    assert_ok(gpugauge_region_begin_when(metered.meter, "other", give_answer, &begun, &region));
    assert_ok(gpugauge_region_end_when(region, 0, give_answer, &ended));
    assert_status(gpugauge_region_wait(region, 0, &result), GPUGAUGE_E_TIMEOUT);

    int64_t begin = say_done(&begun);

    assert_status(gpugauge_region_wait(region, 200 * MILLISECOND, &result), GPUGAUGE_E_TIMEOUT);

    int64_t end = say_done(&ended);

    result = must_wait(region);
    assert_in_range(result->begin_ns, begin, end);
    assert_in_range(result->end_ns, end, gpugauge_now());
    assert_energy_is_true(result);
    gpugauge_region_free(region);
    metered_close(&metered);
}

static void function_that_fails_ends_the_region_with_its_error(void **state)
{
    struct metered metered = metered_open("", "gpu2", NULL);
    struct answer broken = { .value = -5 };
    struct gpugauge_region *region = must_begin(&metered, "work");
    const struct gpugauge_result *result = NULL;

    (void)state;
    assert_status(gpugauge_region_end_when(region, 0, NULL, NULL), GPUGAUGE_E_ARGUMENT);
    assert_ok(gpugauge_region_end_when(region, 0, give_answer, &broken));
    assert_status(gpugauge_region_wait(region, PATIENCE, &result), GPUGAUGE_E_INVALID);
    assert_contains(gpugauge_error_message(),
                    "'work' failed: at its end, its function answered -5");
    gpugauge_region_free(region);
    metered_close(&metered);
}

static void freed_region_no_longer_asks_the_callers_function(void **state)
{
    struct metered metered = metered_open("", "gpu2", NULL);
    struct answer never = { 0 };
    struct gpugauge_region *region = must_begin(&metered, "work");

    (void)state;
    assert_ok(gpugauge_region_end_when(region, 0, give_answer, &never));
    assert_eventually(never.asked > 0);
    gpugauge_region_free(region);

    unsigned asked = never.asked;

    region = measure(&metered, 20 * MILLISECOND, 0);
    must_wait(region);
    assert_int_equal(never.asked, asked);
    gpugauge_region_free(region);
    metered_close(&metered);
}

static void misuse_is_an_error_and_never_a_hang(void **state)
{
    struct metered metered = metered_open("", "gpu2", NULL);
    struct gpugauge_region *region = must_begin(&metered, "work");
    struct gpugauge_region *unnamed = NULL;
    struct gpugauge_meter *meter = NULL;
    const struct gpugauge_result *result = NULL;

    (void)state;
    assert_status(gpugauge_region_wait(region, NEVER, &result), GPUGAUGE_E_ARGUMENT);
    assert_contains(gpugauge_error_message(), "end it first");
    assert_ok(gpugauge_region_end(region, 0));
    assert_status(gpugauge_region_end(region, 0), GPUGAUGE_E_ARGUMENT);
    assert_status(gpugauge_region_begin(metered.meter, "", &unnamed), GPUGAUGE_E_ARGUMENT);
    assert_status(gpugauge_meter_open(metered.context, "gpu9", NULL, 0, &meter),
                  GPUGAUGE_E_NOT_FOUND);
    assert_status(gpugauge_meter_open(metered.context, NULL, "power_wats", 0, &meter),
                  GPUGAUGE_E_NOT_FOUND);
    assert_status(gpugauge_meter_open(metered.context, NULL, NULL, -1, &meter),
                  GPUGAUGE_E_ARGUMENT);
    gpugauge_region_free(region);
    metered_close(&metered);
}

static void regions_outlive_their_meter_and_context(void **state)
{
    struct metered metered = metered_open("", "gpu2", NULL);
    struct gpugauge_region *done = measure(&metered, 50 * MILLISECOND, 0);
    struct gpugauge_region *open = must_begin(&metered, "open");
    struct gpugauge_region *pending = must_begin(&metered, "pending");
    struct answer never = { 0 };
    const struct gpugauge_result *result = NULL;

    (void)state;
    must_wait(done);
    assert_ok(gpugauge_region_end_when(pending, 0, give_answer, &never));
    gpugauge_context_close(metered.context);
    gpugauge_meter_close(metered.meter);
    assert_string_equal(gpugauge_device_get_id(must_wait(done)->devices[0]->device), "gpu2");
    assert_status(gpugauge_region_end(open, 0), GPUGAUGE_E_ARGUMENT);
    assert_status(gpugauge_region_wait(pending, NEVER, &result), GPUGAUGE_E_ARGUMENT);
    assert_contains(gpugauge_error_message(), "closed too soon");
    gpugauge_region_free(done);
    gpugauge_region_free(open);
    gpugauge_region_free(pending);
}

static void forked_child_gets_errors_and_closes_harmlessly(void **state)
{
    struct metered metered = metered_open("", "gpu2", NULL);
    struct gpugauge_region *region = must_begin(&metered, "work");
    pid_t child = fork();
    int status;

    (void)state;
    if (child == 0) {
        struct gpugauge_region *other;
        const struct gpugauge_result *result;
        struct gpugauge_summary *summary;
        bool refused =
            gpugauge_region_begin(metered.meter, "more", &other) == GPUGAUGE_E_FORKED &&
            gpugauge_region_end(region, 0) == GPUGAUGE_E_FORKED &&
            gpugauge_region_wait(region, NEVER, &result) == GPUGAUGE_E_FORKED &&
            gpugauge_meter_summarize(metered.meter, "work", NEVER, &summary) == GPUGAUGE_E_FORKED;

        gpugauge_region_free(region);
        metered_close(&metered);
        _exit(!refused);
    }
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_ok(gpugauge_region_end(region, 0));
    must_wait(region);
    gpugauge_region_free(region);
    metered_close(&metered);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(region_gives_its_time_energy_and_statistics),
        cmocka_unit_test(regions_nest_overlap_and_outlast_the_meters_hindsight),
        cmocka_unit_test(region_without_a_fresh_sample_gives_the_nearest_and_what_it_needs),
        cmocka_unit_test(lone_gpu_that_lacks_a_metric_is_measured_early_and_late),
        cmocka_unit_test(period_bounds_how_often_a_meter_samples),
        cmocka_unit_test(partition_takes_board_readings_from_its_gpu_once),
        cmocka_unit_test(summary_counts_every_region_of_its_name_from_many_threads),
        scripted_test(beginning_and_ending_call_no_driver),
        cmocka_unit_test(summary_has_freed_regions_but_none_that_is_open_or_dropped),
        cmocka_unit_test(callers_functions_bound_a_region_and_waits_time_out_meanwhile),
        cmocka_unit_test(function_that_fails_ends_the_region_with_its_error),
        cmocka_unit_test(freed_region_no_longer_asks_the_callers_function),
        cmocka_unit_test(misuse_is_an_error_and_never_a_hang),
        cmocka_unit_test(regions_outlive_their_meter_and_context),
        cmocka_unit_test(forked_child_gets_errors_and_closes_harmlessly),
        cmocka_unit_test(hung_gpu_costs_a_region_that_gpu_only),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
