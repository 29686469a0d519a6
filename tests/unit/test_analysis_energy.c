/* Energy from sensors that lag, lie, freeze and fail. */
#include <math.h>

#include "analysis/period.h"
#include "analysis/repeats.h"
#include "drivers/nvml/timing.h"
#include "os/text.h"
#include "support/rig.h"

#define BEGIN (10 * SECOND)
#define END (15 * SECOND)
#define EACH_POLL_AROUND(now) EACH_POLL(now, BEGIN - 2 * SECOND, END + 2 * SECOND)

/* The time of the latest update of a sensor that is renewed every 100 ms, in seconds. */
static double last_update(int64_t now)
{
    return (double)(now - (now - 30 * MILLISECOND) % (100 * MILLISECOND)) / 1e9;
}

static void feed_steady_power(struct rig *rig, double watts)
{
    for (EACH_POLL_AROUND(now))
        rig_feed(rig, METRIC_POWER, now, watts);
}

static void check_energy(const struct rig *rig, double joules, enum gpugauge_energy_method method)
{
    const struct gpugauge_energy *energy = rig_get_energy(rig);

    if (!energy)
        fail_msg("no energy");
    assert_near(energy->joules, joules, joules / 100);
    assert_true(energy->low_joules < joules && joules < energy->high_joules);
    assert_int_equal(energy->method, method);
}

/* 300 W throughout, beside a counter that is `start` at time 0 and leaps by `leap` halfway. */
static void measure_counter(struct rig *rig, double watts, double start, double leap, double width)
{
    rig_open(rig, BEGIN, END);
    rig_feed(rig, METRIC_CLOCK_CORE, BEGIN, 1980e6);
    rig_set_width(rig, METRIC_ENERGY, width);
    feed_steady_power(rig, 300);
    for (EACH_POLL_AROUND(now)) {
        double joules = start + watts * last_update(now) + (now > (BEGIN + END) / 2 ? leap : 0);

        rig_feed(rig, METRIC_ENERGY, now, width > 0 ? fmod(joules, width) : joules);
    }
    rig_finish(rig);
}

static void a_sound_counter_is_used(void **state)
{
    struct rig rig;

    (void)state;
    measure_counter(&rig, 310, 1e6, 0, 0);
    check_energy(&rig, 1550, GPUGAUGE_ENERGY_COUNTER);
    assert_int_equal(rig.result->reason_count, 0);
    assert_near(rig_get_statistics(&rig, METRIC_ENERGY)->rate, 310, 3);
    rig_close(&rig);
}

static void a_counters_rate_holds_where_it_is_lost_and_the_gpus_clock_gives_the_length(void **state)
{
    struct rig rig;

    (void)state;
    rig_open(&rig, BEGIN, END);
    rig.label.seconds = 2;
    for (EACH_POLL_AROUND(now)) {
        if (now < BEGIN + 2 * SECOND)
            rig_feed(&rig, METRIC_ENERGY, now, 300 * last_update(now));
        else
            rig_feed_failure(&rig, METRIC_ENERGY, now, GPUGAUGE_E_LOST);
    }
    rig_finish(&rig);
    assert_true(rig_get_energy(&rig)->partial);
    assert_near(rig_get_statistics(&rig, METRIC_ENERGY)->rate, 300, 3);
    rig_close(&rig);
}

static void a_counter_that_steps_back_gives_way_to_power(void **state)
{
    struct rig rig;

    (void)state;
    measure_counter(&rig, 300, 72000, -213, 0x1p32);
    check_energy(&rig, 1500, GPUGAUGE_ENERGY_POWER);
    check_reason(&rig, "energy_counter_unsound", GPUGAUGE_EFFECT_NOTE, "stepped back by 213 J");
    assert_null(rig_get_statistics(&rig, METRIC_ENERGY));
    rig_close(&rig);
}

static void a_wrap_needs_a_known_width_and_a_plausible_power(void **state)
{
    struct rig rig;

    (void)state;
    measure_counter(&rig, 300, 65536 - 3500, 0, 65536);
    check_energy(&rig, 1500, GPUGAUGE_ENERGY_COUNTER);
    rig_close(&rig);

    const double widths[] = { 0, 30e6 };

    for (size_t i = 0; i < ARRAY_LEN(widths); i++) {
        measure_counter(&rig, 300, 22e6, -22e6 - 3500, widths[i]);
        check_energy(&rig, 1500, GPUGAUGE_ENERGY_POWER);
        check_reason(&rig, "energy_counter_unsound", GPUGAUGE_EFFECT_NOTE, "stepped back");
        rig_close(&rig);
    }
}

static void a_counter_that_leaps_or_freezes_gives_way_to_power(void **state)
{
    struct rig rig;

    (void)state;
    measure_counter(&rig, 300, 0, 1e6, 0);
    check_energy(&rig, 1500, GPUGAUGE_ENERGY_POWER);
    check_reason(&rig, "energy_counter_unsound", GPUGAUGE_EFFECT_NOTE, "leapt");
    rig_close(&rig);

    measure_counter(&rig, 0, 5000, 0, 0);
    check_energy(&rig, 1500, GPUGAUGE_ENERGY_POWER);
    check_reason(&rig, "energy_counter_unsound", GPUGAUGE_EFFECT_NOTE, "stood still");
    assert_int_equal(rig.result->verdict, GPUGAUGE_VERDICT_STEADY);
    rig_close(&rig);
}

static void a_counter_that_disagrees_is_flagged_and_the_interval_holds_both(void **state)
{
    struct rig rig;

    (void)state;
    measure_counter(&rig, 300.0 * 187 / 327, 0, 0, 0);
    check_energy(&rig, 1500, GPUGAUGE_ENERGY_POWER);
    check_reason(&rig, "energy_sources_disagree", GPUGAUGE_EFFECT_INCONCLUSIVE,
                 "858 J by its counter, but 1500 J");
    assert_true(rig_get_energy(&rig)->low_joules < 858);
    rig_close(&rig);
}

static void
without_a_counter_power_is_integrated_and_without_either_there_is_no_figure(void **state)
{
    struct rig rig;

    (void)state;
    rig_open(&rig, BEGIN, END);
    rig_feed_failure(&rig, METRIC_ENERGY, 0, GPUGAUGE_E_UNSUPPORTED);
    feed_steady_power(&rig, 200);
    rig_add_device(&rig, GPUGAUGE_DEVICE_GPU);
    rig_feed_failure(&rig, METRIC_POWER, 0, GPUGAUGE_E_UNSUPPORTED);
    assert_true(analysis_is_complete(rig.analysis));
    rig_add_device(&rig, GPUGAUGE_DEVICE_GPU);
    feed_steady_power(&rig, 0);
    rig_finish(&rig);

    check_energy(&rig, 1000, GPUGAUGE_ENERGY_POWER);
    check_reason(&rig, "sensor_gaps", GPUGAUGE_EFFECT_NOTE, "25%");
    check_reason(&rig, "no_energy", GPUGAUGE_EFFECT_NOTE, "unknown");
    assert_null(rig.result->devices[1]->energy);
    assert_null(rig.result->devices[2]->energy);
    assert_near(rig.result->energy->joules, 1000, 1e-6);
    assert_true(rig.result->energy->partial);
    rig_close(&rig);
}

static void a_shared_sensor_counts_once_and_a_partition_not_at_all(void **state)
{
    struct rig rig;

    (void)state;
    rig_open(&rig, BEGIN, END);
    rig_add_device(&rig, GPUGAUGE_DEVICE_GPU);
    for (size_t i = 0; i < 2; i++) {
        rig.device = rig.devices[i];
        text_copy(rig.device->power_domain, sizeof(rig.device->power_domain), "card");
        feed_steady_power(&rig, 500);
    }
    rig_add_device(&rig, GPUGAUGE_DEVICE_PARTITION)->parent = rig.devices[1];
    rig_add_device(&rig, GPUGAUGE_DEVICE_NIC);
    rig_finish(&rig);

    assert_near(rig.result->devices[1]->energy->joules, 2500, 1e-6);
    assert_true(rig.result->devices[1]->energy->shared);
    assert_null(rig.result->devices[2]->energy);
    assert_near(rig.result->energy->joules, 2500, 1e-6);
    assert_false(rig.result->energy->partial);
    check_reason(&rig, "shared_power", GPUGAUGE_EFFECT_NOTE, "another GPU");
    check_reason(&rig, "whole_gpu", GPUGAUGE_EFFECT_NOTE, "not one partition's");
    assert_ptr_equal(rig_find_reason(&rig, "whole_gpu")->device, rig.devices[1]);
    rig_close(&rig);
}

/* 600 W until the region, 100 W in it and 600 W after, through a mean over one second. */
static void measure_lull(struct rig *rig, int64_t end_ns)
{
    rig_open(rig, BEGIN, end_ns);
    rig->device->power_timing.window_ns = SECOND;
    for (EACH_POLL_AROUND(now)) {
        double until = last_update(now);
        double lull = fmin(until, (double)end_ns / 1e9) - fmax(until - 1, (double)BEGIN / 1e9);

        rig_feed(rig, METRIC_POWER, now, 600 - 500 * fmax(lull, 0));
    }
    rig_finish(rig);
}

static void a_trailing_mean_does_not_carry_the_previous_work_in(void **state)
{
    struct rig rig;

    (void)state;
    measure_lull(&rig, END);
    check_energy(&rig, 500, GPUGAUGE_ENERGY_POWER);
    assert_near(rig_get_statistics(&rig, METRIC_POWER)->max, 100, 1e-6);
    rig_close(&rig);

    measure_lull(&rig, BEGIN + SECOND / 2);
    check_energy(&rig, 50, GPUGAUGE_ENERGY_POWER);
    check_reason(&rig, "too_short", GPUGAUGE_EFFECT_INCONCLUSIVE, "100 ms");
    rig_close(&rig);
}

static void a_region_between_two_updates_is_wide_and_says_how_many_iterations_it_needs(void **state)
{
    struct rig rig;

    (void)state;
    rig_open(&rig, BEGIN + 45 * MILLISECOND, BEGIN + 48 * MILLISECOND);
    rig.label = (struct region_label){ "kernel", 100, 0.002 };
    for (EACH_POLL_AROUND(now)) {
        rig_feed(&rig, METRIC_POWER_LIMIT, now, 700);
        rig_feed(&rig, METRIC_POWER, now, 70 + fmod(last_update(now), 0.2));
        rig_feed(&rig, METRIC_ENERGY, now, 70 * last_update(now));
    }

    const struct gpugauge_result *result = rig_finish(&rig);

    check_energy(&rig, 70 * 0.002, GPUGAUGE_ENERGY_POWER);
    assert_true(result->energy->high_joules >= 700 * 0.002);
    check_reason(&rig, "too_short", GPUGAUGE_EFFECT_INCONCLUSIVE, "100 ms");
    assert_near(result->seconds_per_iteration, 20e-6, 1e-12);
    assert_near(result->energy_per_iteration->joules, 70 * 20e-6, 1e-5);
    assert_in_range(result->iterations_needed, 51250, 51251);
    assert_int_equal(rig_get_statistics(&rig, METRIC_POWER)->samples, 0);
    assert_near(rig_get_statistics(&rig, METRIC_POWER)->age_seconds, 0.0175, 1e-6);
    rig_close(&rig);
}

static void a_creeping_sensor_is_corrected_by_the_time_constant_that_it_shows(void **state)
{
    const double constants[] = { 0.05, 0.8 };
    struct rig rig;

    (void)state;
    for (size_t i = 0; i < ARRAY_LEN(constants); i++) {
        rig_open(&rig, BEGIN, BEGIN + SECOND);
        rig.device->power_timing = (struct sensor_timing){ 0 };
        for (EACH_POLL_AROUND(now)) {
            double busy = fmax((double)(now - BEGIN) / 1e9, 0);

            rig_feed(&rig, METRIC_POWER, now, 200 - 150 * exp(-busy / constants[i]));
        }
        rig_finish(&rig);
        check_energy(&rig, 200, GPUGAUGE_ENERGY_POWER);
        rig_close(&rig);
    }
}

/* The load falls from 200 to 50 W near the begin, and the sensor flickers by half a watt. */
static void measure_noisy_creep(struct rig *rig, int64_t length_ns, int64_t update_ns,
                                int64_t late_ns)
{
    rig_open(rig, BEGIN, BEGIN + length_ns);
    rig->device->power_timing = (struct sensor_timing){ .update_ns = 15 * MILLISECOND };
    for (int64_t now = BEGIN - SECOND; now < END; now += 10 * MILLISECOND) {
        int64_t update = (now - 7 * MILLISECOND) / update_ns;
        double idle = fmax(to_seconds(update * update_ns + 7 * MILLISECOND - BEGIN - late_ns), 0);

        rig_feed(rig, METRIC_POWER, now,
                 50 + 150 * exp(-idle / 0.2) + sin((double)(update * update)) / 2);
    }
    rig_finish(rig);
}

static void noise_and_a_late_step_do_not_hide_a_creep(void **state)
{
    struct rig rig;

    (void)state;
    measure_noisy_creep(&rig, SECOND, 15 * MILLISECOND, 0);
    assert_near(rig_get_energy(&rig)->joules, 50, 2.5);
    rig_close(&rig);

    measure_noisy_creep(&rig, SECOND, 15 * MILLISECOND, 40 * MILLISECOND);
    assert_near(rig_get_energy(&rig)->joules, 56, 2.5);
    rig_close(&rig);

    measure_noisy_creep(&rig, SECOND, 100 * MILLISECOND, 0);
    assert_near(rig_get_energy(&rig)->joules, 50, 2.5);
    rig_close(&rig);

    measure_noisy_creep(&rig, 150 * MILLISECOND, 100 * MILLISECOND, 0);
    assert_true(rig_get_energy(&rig)->low_joules < 7.5);
    rig_close(&rig);
}

static void steps_and_ramps_of_the_load_are_not_taken_for_a_creep(void **state)
{
    struct rig rig;

    (void)state;
    for (int is_ramp = 0; is_ramp < 2; is_ramp++) {
        rig_open(&rig, BEGIN, END);
        rig.device->power_timing = (struct sensor_timing){ 0 };
        for (EACH_POLL_AROUND(now)) {
            double time = to_seconds(now - BEGIN);
            double watts = is_ramp ? 260 + 80 * time : time < 0.5 ? 100 : 500;

            rig_feed(&rig, METRIC_POWER, now, watts + sin(1e3 * time * time));
        }
        rig_finish(&rig);
        check_energy(&rig, 2300, GPUGAUGE_ENERGY_POWER);
        rig_close(&rig);
    }
}

static void a_counter_that_stops_shortly_before_the_end_is_named(void **state)
{
    struct rig rig;

    (void)state;
    rig_open(&rig, BEGIN, END);
    feed_steady_power(&rig, 300);
    for (EACH_POLL(now, BEGIN - SECOND, END + 200 * MILLISECOND))
        rig_feed(&rig, METRIC_ENERGY, now, 300 * last_update(MIN(now, END - 600 * MILLISECOND)));
    rig_finish(&rig);
    check_energy(&rig, 1500, GPUGAUGE_ENERGY_POWER);
    check_reason(&rig, "energy_counter_unsound", GPUGAUGE_EFFECT_NOTE, "stood still");
    rig_close(&rig);
}

static void a_sensor_that_is_slower_than_declared_is_found_out(void **state)
{
    struct rig rig;

    (void)state;
    rig_open(&rig, BEGIN, BEGIN + 40 * SECOND);
    rig.device->power_timing.window_ns = 100 * MILLISECOND;
    for (EACH_POLL(now, BEGIN, BEGIN + 41 * SECOND))
        rig_feed(&rig, METRIC_POWER, now, now / (SECOND / 2) % 2 ? 300 : 301);
    rig_finish(&rig);
    check_energy(&rig, 12020, GPUGAUGE_ENERGY_POWER);
    check_reason(&rig, "sensor_gaps", GPUGAUGE_EFFECT_NOTE, "cover only 2");
    rig_close(&rig);
}

/* 300 W, but for three seconds in which reads give `status`, or are not made if that is 0. */
static void measure_hole(struct rig *rig, int status)
{
    rig_open(rig, BEGIN, END);
    for (EACH_POLL_AROUND(now)) {
        if (now < BEGIN + SECOND || now > END - SECOND)
            rig_feed(rig, METRIC_POWER, now, 300);
        else if (status)
            rig_feed_failure(rig, METRIC_POWER, now, status);
    }
    rig_finish(rig);
}

/* 300 W, but nothing during `sleep`. */
static void measure_sleep(struct rig *rig, struct period sleep, bool has_counter)
{
    rig_open(rig, BEGIN, END);
    for (EACH_POLL_AROUND(now)) {
        int64_t awake_ns = now - period_overlap(sleep, (struct period){ 0, now });

        if (period_has(sleep, now))
            rig_feed_failure(rig, METRIC_POWER, now, GPUGAUGE_E_ASLEEP);
        else
            rig_feed(rig, METRIC_POWER, now, 300);
        if (has_counter && period_has(sleep, now))
            rig_feed_failure(rig, METRIC_ENERGY, now, GPUGAUGE_E_ASLEEP);
        else if (has_counter)
            rig_feed(rig, METRIC_ENERGY, now, 300 * to_seconds(awake_ns));
    }
    rig_finish(rig);
}

static void a_sleep_is_never_filled_in_however_short(void **state)
{
    const struct period sleeps[] = { { BEGIN + SECOND, BEGIN + 2 * SECOND },
                                     { BEGIN - SECOND / 2, BEGIN + SECOND },
                                     { END - SECOND, END + SECOND / 2 } };
    struct rig rig;

    (void)state;
    for (size_t i = 0; i < 2 * ARRAY_LEN(sleeps); i++) {
        bool has_counter = i % 2;
        bool is_spanned = has_counter && i / 2 == 0;

        measure_sleep(&rig, sleeps[i / 2], has_counter);
        assert_near(rig_get_energy(&rig)->joules, 1200, 60);
        assert_int_equal(rig.result->energy->partial, !is_spanned);
        assert_string_equal(rig_find_reason(&rig, "device_asleep")->text,
                            is_spanned ? "asleep for a time"
                                       : "asleep for a time, whose energy is not counted");
        rig_close(&rig);
    }
}

static void a_silence_is_bridged_widely_and_a_long_failure_is_left_out(void **state)
{
    struct rig rig;

    (void)state;
    measure_hole(&rig, GPUGAUGE_OK);
    check_energy(&rig, 1500, GPUGAUGE_ENERGY_POWER);
    assert_true(rig_get_energy(&rig)->low_joules < 600);
    check_reason(&rig, "lost_samples", GPUGAUGE_EFFECT_INCONCLUSIVE, "3.0 s");
    rig_close(&rig);

    measure_hole(&rig, GPUGAUGE_E_ASLEEP);
    assert_near(rig_get_energy(&rig)->joules, 600, 30);
    assert_true(rig.result->energy->partial);
    check_reason(&rig, "device_asleep", GPUGAUGE_EFFECT_NOTE, "asleep");
    rig_close(&rig);
}

static void a_silence_that_the_counter_spans_costs_the_verdict_but_not_the_energy(void **state)
{
    struct rig rig;

    (void)state;
    rig_open(&rig, BEGIN, END);
    for (EACH_POLL_AROUND(now)) {
        if (now < BEGIN + SECOND || now > END - SECOND) {
            rig_feed(&rig, METRIC_POWER, now, 300);
            rig_feed(&rig, METRIC_ENERGY, now, 300 * (double)now / SECOND);
        }
    }
    rig_finish(&rig);
    check_energy(&rig, 1500, GPUGAUGE_ENERGY_COUNTER);
    assert_true(rig_get_energy(&rig)->low_joules > 1300);
    check_reason(&rig, "lost_samples", GPUGAUGE_EFFECT_INCONCLUSIVE, "3.0 s");
    rig_close(&rig);
}

static void repeats_narrow_the_noise_but_not_the_gain_error(void **state)
{
    struct repeats *repeats;
    struct rig rig;

    (void)state;
    rig_open(&rig, BEGIN, END);
    for (EACH_POLL_AROUND(now))
        rig_feed(&rig, METRIC_POWER, now, now / (100 * MILLISECOND) % 2 ? 100 : 500);

    struct gpugauge_result result = *rig_finish(&rig);
    double margin = result.energy->high_joules / result.energy->joules - 1;

    assert_ok(repeats_new("step", &repeats));
    for (int i = 0; i < 400; i++) {
        result.seconds = i % 2 ? 4 : 6;
        result.verdict = i == 7 ? GPUGAUGE_VERDICT_DISTURBED : GPUGAUGE_VERDICT_STEADY;
        repeats_add(repeats, &result);
    }

    const struct gpugauge_summary *summary = repeats_get_summary(repeats);

    assert_true(margin > 0.17);
    assert_near(summary->energy->high_joules / summary->energy->joules - 1, 0.12, 0.01);
    assert_near(summary->joules.mean, result.energy->joules, 1e-6);
    assert_near(summary->seconds.mean, 5, 1e-9);
    assert_near(summary->seconds.deviation, sqrt(400.0 / 399), 1e-9);
    assert_int_equal(summary->verdict, GPUGAUGE_VERDICT_DISTURBED);
    assert_int_equal(summary->disturbed_repeats, 1);
    repeats_free(repeats);
    rig_close(&rig);
}

static void a_summary_never_mixes_whole_repeats_with_single_iterations(void **state)
{
    const struct gpugauge_energy all = { .joules = 100 };
    const struct gpugauge_energy each = { .joules = 2 };
    const struct gpugauge_result plain = { .seconds = 1, .energy = &all };
    const struct gpugauge_result iterated = { .seconds = 1,
                                              .energy = &all,
                                              .iterations = 50,
                                              .seconds_per_iteration = 0.02,
                                              .energy_per_iteration = &each };
    struct repeats *repeats;

    (void)state;
    assert_ok(repeats_new("step", &repeats));

    const struct gpugauge_summary *summary = repeats_get_summary(repeats);

    repeats_add(repeats, &plain);
    assert_near(summary->energy->joules, 100, 1e-9);
    repeats_add(repeats, &iterated);
    repeats_add(repeats, &plain);
    assert_int_equal(summary->repeats, 3);
    assert_near(summary->seconds.max, 0.02, 1e-9);
    assert_near(summary->joules.max, 2, 1e-9);
    assert_near(summary->energy->joules, 2, 1e-9);
    repeats_free(repeats);
}

static void nvidia_boards_have_their_sensors_timings(void **state)
{
    static const struct {
        const char *name;
        int update_ms, instant_ms, classic_ms;
    } boards[] = {
        { "NVIDIA H100 80GB HBM3", 100, 25, 1000 },
        { "NVIDIA GH200 480GB", 100, 25, 1000 },
        { "NVIDIA A100-SXM4-80GB", 100, 25, 25 },
        { "NVIDIA RTX A1000", 100, 100, 1000 },
        { "NVIDIA A10G", 100, 100, 1000 },
        { "NVIDIA L40S", 100, 100, 1000 },
        { "NVIDIA GeForce RTX 4080 SUPER", 100, 100, 1000 },
        { "NVIDIA RTX 2000 Ada Generation", 100, 100, 1000 },
        { "NVIDIA GeForce RTX 2080 SUPER", 100, 100, 100 },
        { "Quadro RTX 8000", 100, 100, 100 },
        { "Tesla T4", 100, 100, 100 },
        { "GeForce GTX 1650 Ti", 100, 100, 100 },
        { "Tesla V100-SXM2-16GB", 20, 10, 10 },
        { "GeForce GTX 1080 Ti", 20, 10, 10 },
        { "Quadro P2000", 20, 10, 10 },
        { "Tesla K40m", 15, 0, 0 },
    };
    enum { VOLTA = 5 };
    struct nvidia_timing timing;

    (void)state;
    for (size_t i = 0; i < ARRAY_LEN(boards); i++) {
        if (!nvidia_timing_find(boards[i].name, 0, &timing) ||
            timing.instant.update_ns != boards[i].update_ms * MILLISECOND ||
            timing.instant.window_ns != boards[i].instant_ms * MILLISECOND ||
            timing.classic.window_ns != boards[i].classic_ms * MILLISECOND)
            fail_msg("%s", boards[i].name);
    }
    assert_false(nvidia_timing_find("Graphics Device", 0, &timing));
    assert_true(nvidia_timing_find("Graphics Device", VOLTA, &timing));
    assert_int_equal(timing.instant.update_ns, 20 * MILLISECOND);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sound_counter_is_used),
        cmocka_unit_test(
            a_counters_rate_holds_where_it_is_lost_and_the_gpus_clock_gives_the_length),
        cmocka_unit_test(a_counter_that_steps_back_gives_way_to_power),
        cmocka_unit_test(a_wrap_needs_a_known_width_and_a_plausible_power),
        cmocka_unit_test(a_counter_that_leaps_or_freezes_gives_way_to_power),
        cmocka_unit_test(a_counter_that_disagrees_is_flagged_and_the_interval_holds_both),
        cmocka_unit_test(
            without_a_counter_power_is_integrated_and_without_either_there_is_no_figure),
        cmocka_unit_test(a_shared_sensor_counts_once_and_a_partition_not_at_all),
        cmocka_unit_test(a_trailing_mean_does_not_carry_the_previous_work_in),
        cmocka_unit_test(
            a_region_between_two_updates_is_wide_and_says_how_many_iterations_it_needs),
        cmocka_unit_test(a_creeping_sensor_is_corrected_by_the_time_constant_that_it_shows),
        cmocka_unit_test(noise_and_a_late_step_do_not_hide_a_creep),
        cmocka_unit_test(steps_and_ramps_of_the_load_are_not_taken_for_a_creep),
        cmocka_unit_test(a_counter_that_stops_shortly_before_the_end_is_named),
        cmocka_unit_test(a_sensor_that_is_slower_than_declared_is_found_out),
        cmocka_unit_test(a_sleep_is_never_filled_in_however_short),
        cmocka_unit_test(a_silence_is_bridged_widely_and_a_long_failure_is_left_out),
        cmocka_unit_test(a_silence_that_the_counter_spans_costs_the_verdict_but_not_the_energy),
        cmocka_unit_test(repeats_narrow_the_noise_but_not_the_gain_error),
        cmocka_unit_test(a_summary_never_mixes_whole_repeats_with_single_iterations),
        cmocka_unit_test(nvidia_boards_have_their_sensors_timings),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
