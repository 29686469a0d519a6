/* Regions between events on a GPU. Each test runs on the stand-ins for both CUDA and HIP. */
#include "support/regions.h"

#include <dlfcn.h>
#include <stdlib.h>

#include "os/clock.h"
#include "os/machine.h"
#include "os/util.h"
#include "standins/cuda/standin.h"

#define FOREVER (3600 * SECOND)

/* clang-format off */
#define CONTROLS(CONTROL)                                                                   \
    CONTROL(reset) CONTROL(set_device) CONTROL(use_device) CONTROL(get_device)              \
    CONTROL(stream_new) CONTROL(event_record) CONTROL(launch) CONTROL(finish) CONTROL(fail) \
    CONTROL(begin_capture) CONTROL(end_capture) CONTROL(count_calls) CONTROL(count_events)
/* clang-format on */
#define MEMBER(name) __typeof__(standin_##name) *(name);
#define SYMBOL(name) { "standin_" #name, offsetof(struct controls, name) },

static struct controls {
    CONTROLS(MEMBER)
} standin;

static const struct library_symbol symbols[] = { CONTROLS(SYMBOL) };

static enum gpugauge_runtime runtime;
static struct metered metered;
static void *stream; /* On ordinal 0, which is gpu1. Ordinal 1 is gpu0. */

static void give_ordinal(int ordinal, const char *name)
{
    const struct gpugauge_device *device = simulation_find(metered.context, name);

    standin.set_device(ordinal, gpugauge_device_get_pci_address(device),
                       runtime == GPUGAUGE_RUNTIME_CUDA ? gpugauge_device_get_uuid(device) : NULL);
}

static void open_node(const char *scenario, const char *devices)
{
    metered = metered_open(scenario, devices, NULL);
    standin.reset();
    give_ordinal(0, "gpu1");
    give_ordinal(1, "gpu0");
    stream = standin.stream_new(0);
}

static int set_up(void **state)
{
    (void)state;
    open_node(runtime == GPUGAUGE_RUNTIME_CUDA ? "vendors=nvidia,sensor_hertz=100" : "vendors=amd",
              "gpu0,gpu1");
    return 0;
}

/* Whatever the test did, nothing waited for the GPU, started a runtime, or left an event behind. */
static int tear_down(void **state)
{
    static const char *const forbidden[] = { "Synchronize", "HostFunc", "Init", "Retain" };

    (void)state;
    metered_close(&metered);
    for (size_t i = 0; i < ARRAY_LEN(forbidden); i++)
        assert_int_equal(standin.count_calls(forbidden[i]), 0);
    assert_eventually(standin.count_events() == 0);
    return 0;
}

static struct gpugauge_region *begin_on(void *which)
{
    struct gpugauge_region *region = NULL;

    assert_ok(gpugauge_region_begin_on_stream(metered.meter, "kernel", runtime, which, &region));
    return region;
}

static struct gpugauge_region *between(void *start, void *stop)
{
    struct gpugauge_region *region = NULL;

    assert_ok(gpugauge_region_begin_at_event(metered.meter, "kernel", runtime, start, &region));
    assert_ok(gpugauge_region_end_at_event(region, 0, runtime, stop));
    return region;
}

static void await_polls(void)
{
    uint64_t polls = standin.count_calls("EventQuery");

    assert_eventually(standin.count_calls("EventQuery") > polls + 4);
}

/* Frees the region. A busy machine can hold the meter's thread up, so callers try again. */
static bool lands_on(struct gpugauge_region *region, int64_t begin, int64_t end)
{
    const struct gpugauge_result *result = must_wait(region);
    bool landed =
        labs(result->begin_ns - begin) < MILLISECOND && labs(result->end_ns - end) < MILLISECOND;

    gpugauge_region_free(region);
    return landed;
}

static bool stream_region_lands(void)
{
    int64_t begin = standin.launch(stream, 20 * MILLISECOND);
    struct gpugauge_region *region = begin_on(stream);
    int64_t end = standin.launch(stream, 30 * MILLISECOND);

    assert_ok(gpugauge_region_end(region, 0));
    return lands_on(region, begin, end);
}

static bool event_region_lands(bool timed, int64_t lateness)
{
    int64_t begin = standin.launch(stream, 10 * MILLISECOND);
    void *start = standin.event_record(stream, timed);
    int64_t end = standin.launch(stream, 50 * MILLISECOND);
    void *stop = standin.event_record(stream, timed);

    pass_time(lateness);
    return lands_on(between(start, stop), begin, end);
}

static bool region_until_event_lands(void)
{
    int64_t begin = gpugauge_now();
    struct gpugauge_region *region = must_begin(&metered, "until");
    int64_t end = standin.launch(stream, 30 * MILLISECOND);

    assert_ok(gpugauge_region_end_at_event(region, 0, runtime, standin.event_record(stream, true)));
    return lands_on(region, begin, end);
}

static void edges_land_within_a_millisecond_of_the_events(void **state)
{
    (void)state;
    assert_eventually(stream_region_lands());
    assert_eventually(region_until_event_lands());
    assert_eventually(event_region_lands(true, 0));
    assert_eventually(event_region_lands(false, 0));
}

static void begin_event_that_had_passed_is_placed_by_the_gpus_clock(void **state)
{
    (void)state;
    assert_eventually(event_region_lands(true, 30 * MILLISECOND));
}

static void events_that_had_both_passed_give_a_duration_but_no_verdict(void **state)
{
    (void)state;
    standin.launch(stream, FOREVER);

    void *start = standin.event_record(stream, true);
    int64_t begin = standin.finish(stream);

    standin.launch(stream, FOREVER);

    void *stop = standin.event_record(stream, true);

    pass_time(20 * MILLISECOND);

    int64_t end = standin.finish(stream);
    struct gpugauge_region *region = between(start, stop);

    assert_near(must_wait(region)->seconds * 1e9, (double)(end - begin), 1e3);
    assert_true(has_reason(must_wait(region), "edges_uncertain"));
    gpugauge_region_free(region);
}

static void stream_region_measures_its_own_gpu_by_the_gpus_clock(void **state)
{
    (void)state;
    standin.use_device(1);
    standin.launch(stream, FOREVER);

    struct gpugauge_region *region = begin_on(stream);
    int64_t begin = standin.finish(stream);

    standin.launch(stream, FOREVER);
    assert_ok(gpugauge_region_end(region, 100));
    assert_int_equal(standin.get_device(), 1);
    pass_time(300 * MILLISECOND);

    int64_t end = standin.finish(stream);
    const struct gpugauge_result *result = must_wait(region);

    assert_int_equal(result->device_count, 1);
    assert_ptr_equal(result->devices[0]->device, simulation_find(metered.context, "gpu1"));
    assert_near(result->seconds_per_iteration * 100 * 1e9, (double)(end - begin), 1e3);
    assert_energy_is_true(result);
    assert_int_equal(standin.count_events(), 0);
    gpugauge_region_free(region);
}

static void default_stream_is_that_of_the_threads_gpu(void **state)
{
    (void)state;
    standin.use_device(1);

    struct gpugauge_region *region = begin_on(NULL);

    standin.use_device(0);
    assert_ok(gpugauge_region_end(region, 0));
    assert_ptr_equal(must_wait(region)->devices[0]->device,
                     simulation_find(metered.context, "gpu0"));
    gpugauge_region_free(region);
}

static void queued_regions_cost_one_query_a_poll_and_all_join_the_summary(void **state)
{
    enum { QUEUED = 200 };
    struct gpugauge_summary *summary = NULL;

    (void)state;
    standin.launch(stream, FOREVER);
    for (int i = 0; i < QUEUED; i++) {
        struct gpugauge_region *region = begin_on(stream);

        assert_ok(gpugauge_region_end(region, 0));
        gpugauge_region_free(region);
    }
    await_polls();

    int64_t start = gpugauge_now();
    uint64_t polls = standin.count_calls("EventQuery");

    assert_status(gpugauge_meter_summarize(metered.meter, "kernel", 50 * MILLISECOND, &summary),
                  GPUGAUGE_E_TIMEOUT);
    polls = standin.count_calls("EventQuery") - polls;
    assert_true((int64_t)polls < 10 * (gpugauge_now() - start) / MILLISECOND);
    standin.finish(stream);
    assert_ok(gpugauge_meter_summarize(metered.meter, "kernel", PATIENCE, &summary));
    assert_int_equal(summary->repeats, QUEUED);
    gpugauge_summary_free(summary);
}

static void polling_does_not_break_another_threads_capture(void **state)
{
    struct gpugauge_region *region = begin_on(stream);

    (void)state;
    standin.launch(stream, FOREVER);
    standin.begin_capture(standin.stream_new(0));
    assert_ok(gpugauge_region_end(region, 0));
    await_polls();
    standin.finish(stream);
    must_wait(region);
    assert_true(standin.end_capture());
    gpugauge_region_free(region);
}

static void stream_that_is_being_captured_is_refused_and_unharmed(void **state)
{
    struct gpugauge_region *region = begin_on(stream);
    struct gpugauge_region *inside = NULL;

    (void)state;
    standin.begin_capture(stream);
    assert_status(gpugauge_region_end(region, 0), GPUGAUGE_E_BUSY);
    assert_status(gpugauge_region_begin_on_stream(metered.meter, "in", runtime, NULL, &inside),
                  GPUGAUGE_E_BUSY);
    assert_status(gpugauge_region_begin_on_stream(metered.meter, "in", runtime, stream, &inside),
                  GPUGAUGE_E_BUSY);
    assert_contains(gpugauge_error_message(), "around the graph's launch");
    assert_true(standin.end_capture());
    assert_ok(gpugauge_region_end(region, 0));
    must_wait(region);
    gpugauge_region_free(region);
}

static void event_that_reports_an_error_ends_the_region_with_it(void **state)
{
    struct gpugauge_region *running = begin_on(stream);
    const struct gpugauge_result *result = NULL;

    (void)state;
    standin.launch(stream, FOREVER);
    assert_ok(gpugauge_region_end(running, 0));

    struct gpugauge_region *queued = begin_on(stream);

    assert_ok(gpugauge_region_end(queued, 0));
    await_polls();
    standin.fail(stream, 700);
    assert_status(gpugauge_region_wait(running, PATIENCE, &result), GPUGAUGE_E_INVALID);
    assert_contains(gpugauge_error_message(), "at its end");
    assert_contains(gpugauge_error_message(), "error 700");
    assert_status(gpugauge_region_wait(queued, PATIENCE, &result), GPUGAUGE_E_INVALID);
    assert_contains(gpugauge_error_message(), "at its begin");
    gpugauge_region_free(running);
    gpugauge_region_free(queued);
}

static void events_in_the_wrong_order_are_an_error(void **state)
{
    void *first = standin.event_record(stream, true);
    const struct gpugauge_result *result = NULL;

    (void)state;
    standin.launch(stream, MILLISECOND);

    struct gpugauge_region *region = between(standin.event_record(stream, true), first);

    assert_status(gpugauge_region_wait(region, PATIENCE, &result), GPUGAUGE_E_ARGUMENT);
    assert_contains(gpugauge_error_message(), "came before");
    gpugauge_region_free(region);
}

static void stream_of_a_gpu_that_is_not_measured_is_refused(void **state)
{
    struct gpugauge_region *region = NULL;

    (void)state;
    give_ordinal(2, "gpu3");
    assert_status(gpugauge_region_begin_on_stream(metered.meter, "kernel", runtime,
                                                  standin.stream_new(2), &region),
                  GPUGAUGE_E_NOT_FOUND);
    assert_contains(gpugauge_error_message(), "device 2, at 0000:19:00.0, is not among");
    assert_status(gpugauge_region_begin_at_event(metered.meter, "kernel", runtime, NULL, &region),
                  GPUGAUGE_E_ARGUMENT);
}

static void region_that_is_dropped_or_left_open_gives_its_events_back(void **state)
{
    (void)state;
    standin.launch(stream, FOREVER);
    gpugauge_region_free(begin_on(stream));
    assert_eventually(standin.count_events() == 0);

    struct gpugauge_region *region = begin_on(stream);

    gpugauge_meter_close(metered.meter);
    metered.meter = NULL;
    assert_eventually(standin.count_events() == 0);
    gpugauge_region_free(region);
}

static const char *id_of_ordinal(int ordinal)
{
    const struct gpugauge_device *device = NULL;

    assert_ok(gpugauge_context_find_ordinal(metered.context, runtime, ordinal, &device));
    return gpugauge_device_get_id(device);
}

static void ordinal_is_resolved_by_identity_and_never_by_index(void **state)
{
    const struct gpugauge_device *device = NULL;

    (void)state;
    standin.set_device(2, "00000000:19:00.0", NULL);
    assert_string_equal(id_of_ordinal(0), "gpu1");
    assert_string_equal(id_of_ordinal(1), "gpu0");
    assert_string_equal(id_of_ordinal(2), "gpu3");
    assert_status(gpugauge_context_find_ordinal(metered.context, runtime, 3, &device),
                  GPUGAUGE_E_NOT_FOUND);
}

static void stream_on_a_partition_measures_it_and_its_gpu(void **state)
{
    (void)state;
    metered_close(&metered);
    if (runtime == GPUGAUGE_RUNTIME_CUDA) {
        open_node("vendors=nvidia,partitions=3", NULL);
        give_ordinal(0, "gpu1.2");
        give_ordinal(1, "gpu0.0");
    } else {
        open_node("vendors=amd,partitions=3", NULL);
        standin.set_device(0, "0000:13:00.2", NULL);
    }
    assert_string_equal(id_of_ordinal(0), "gpu1.2");
    assert_string_equal(id_of_ordinal(1), "gpu0.0");

    struct gpugauge_region *region = begin_on(stream);

    standin.launch(stream, 100 * MILLISECOND);
    assert_ok(gpugauge_region_end(region, 0));

    const struct gpugauge_result *result = must_wait(region);

    assert_int_equal(result->device_count, 2);
    assert_string_equal(gpugauge_device_get_id(result->devices[0]->device), "gpu1");
    assert_string_equal(gpugauge_device_get_id(result->devices[1]->device), "gpu1.2");
    assert_energy_is_true(result);
    gpugauge_region_free(region);
}

static void second_copy_of_a_runtime_must_be_told_apart(void **state)
{
    const struct gpugauge_device *device = NULL;

    (void)state;
    assert_non_null(dlopen(STANDINS "/libamdhip64-bundled.so", RTLD_NOW | RTLD_LOCAL));
    assert_status(gpugauge_context_find_ordinal(metered.context, runtime, 0, &device),
                  GPUGAUGE_E_ARGUMENT);
    assert_contains(gpugauge_error_message(),
                    "2 copies of HIP; name yours in GPUGAUGE_HIP_LIBRARY");
    setenv("GPUGAUGE_HIP_LIBRARY", STANDINS "/libamdhip64.so.6", 1);
    assert_string_equal(id_of_ordinal(0), "gpu1");
}

/* Until the program has loaded a runtime, the library does not. */
static int load_standin(void **state)
{
    const char *file =
        runtime == GPUGAUGE_RUNTIME_CUDA ? STANDINS "/libcuda.so.1" : STANDINS "/libamdhip64.so.6";
    struct gpugauge_context *context = simulation_open("");
    const struct gpugauge_device *device = NULL;

    (void)state;
    assert_status(gpugauge_context_find_ordinal(context, runtime, 0, &device),
                  GPUGAUGE_E_NOT_FOUND);
    assert_contains(gpugauge_error_message(), "has not loaded");
    gpugauge_context_close(context);

    void *library = dlopen(file, RTLD_NOW | RTLD_LOCAL);

    assert_non_null(library);
    standin = (struct controls){ 0 };
    library_resolve(library, symbols, ARRAY_LEN(symbols), &standin);
    return 0;
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(edges_land_within_a_millisecond_of_the_events),
        TEST(begin_event_that_had_passed_is_placed_by_the_gpus_clock),
        TEST(events_that_had_both_passed_give_a_duration_but_no_verdict),
        TEST(stream_region_measures_its_own_gpu_by_the_gpus_clock),
        TEST(default_stream_is_that_of_the_threads_gpu),
        TEST(queued_regions_cost_one_query_a_poll_and_all_join_the_summary),
        TEST(polling_does_not_break_another_threads_capture),
        TEST(stream_that_is_being_captured_is_refused_and_unharmed),
        TEST(event_that_reports_an_error_ends_the_region_with_it),
        TEST(events_in_the_wrong_order_are_an_error),
        TEST(stream_of_a_gpu_that_is_not_measured_is_refused),
        TEST(region_that_is_dropped_or_left_open_gives_its_events_back),
        TEST(ordinal_is_resolved_by_identity_and_never_by_index),
        TEST(stream_on_a_partition_measures_it_and_its_gpu),
    };
    const struct CMUnitTest last[] = { TEST(second_copy_of_a_runtime_must_be_told_apart) };

    runtime = GPUGAUGE_RUNTIME_CUDA;

    int failures = cmocka_run_group_tests_name("CUDA", tests, load_standin, NULL);

    runtime = GPUGAUGE_RUNTIME_HIP;
    failures += cmocka_run_group_tests_name("HIP", tests, load_standin, NULL);
    return failures + cmocka_run_group_tests_name("two HIPs", last, NULL, NULL);
}
