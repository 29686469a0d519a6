/* A region's statistics, and what does and does not count against it. */
#include <math.h>
#include <string.h>

#include "analysis/xid.h"
#include "model/throttle.h"
#include "os/text.h"
#include "support/rig.h"

#define BEGIN (10 * SECOND)
#define END (20 * SECOND)
#define MIDDLE (15 * SECOND)
#define EACH_POLL_AROUND(now) EACH_POLL(now, BEGIN - SECOND, END + SECOND)

#define NOTE GPUGAUGE_EFFECT_NOTE
#define INCONCLUSIVE GPUGAUGE_EFFECT_INCONCLUSIVE
#define DISTURBED GPUGAUGE_EFFECT_DISTURBED

static struct rig rig;

/* Ten seconds at 300 W, on a sensor that gives no cause for remark. */
static int open_healthy(void **state)
{
    (void)state;
    rig_open(&rig, BEGIN, END);
    rig.device->power_timing.window_ns = 100 * MILLISECOND;
    rig_feed(&rig, METRIC_CLOCK_CORE, BEGIN - 2 * SECOND, 1980e6);
    for (EACH_POLL_AROUND(now))
        rig_feed(&rig, METRIC_POWER, now, 300);
    return 0;
}

static int close_rig(void **state)
{
    (void)state;
    rig_close(&rig);
    return 0;
}

static void check_no_reason(void)
{
    if (rig_finish(&rig)->reason_count > 0)
        fail_msg("%s", rig.result->reasons[0]->text);
    assert_int_equal(rig.result->verdict, GPUGAUGE_VERDICT_STEADY);
}

static void a_gauge_is_weighted_by_time_and_not_by_sample(void **state)
{
    (void)state;
    for (EACH_POLL(now, BEGIN, BEGIN + 2 * SECOND))
        rig_feed(&rig, METRIC_TEMPERATURE, now, 40);
    for (int64_t now = BEGIN + 2020 * MILLISECOND; now < END; now += SECOND)
        rig_feed(&rig, METRIC_TEMPERATURE, now, 90);
    rig_feed(&rig, METRIC_TEMPERATURE, END + 1, 150);
    rig_finish(&rig);

    const struct gpugauge_statistics *heat =
        gpugauge_device_result_find(rig.result->devices[0], "temperature_celsius", NULL);

    assert_near(heat->mean, 80, 1e-6);
    assert_near(heat->deviation, 20, 1e-6);
    assert_near(heat->min, 40, 0);
    assert_near(heat->max, 90, 0);
    assert_int_equal(heat->samples, 20 + 8); /* Repeats are fresh only every 100 ms. */
    assert_true(isnan(heat->increase));
}

static void one_failed_read_costs_one_sample(void **state)
{
    (void)state;
    for (int64_t now = BEGIN; now <= END; now += 100 * MILLISECOND) {
        if (now == MIDDLE)
            rig_feed_failure(&rig, METRIC_TEMPERATURE, now, GPUGAUGE_E_LOST);
        else
            rig_feed(&rig, METRIC_TEMPERATURE, now, 60);
    }
    rig_feed_failure(&rig, METRIC_FAN_RPM, MIDDLE, GPUGAUGE_E_INVALID);
    check_no_reason();
    assert_int_equal(rig_get_statistics(&rig, METRIC_TEMPERATURE)->samples, 100);
    assert_near(rig_get_statistics(&rig, METRIC_TEMPERATURE)->mean, 60, 0);
    assert_null(rig_get_statistics(&rig, METRIC_FAN_RPM));
}

static void a_gauge_with_no_fresh_sample_gives_the_nearest_and_its_age(void **state)
{
    (void)state;
    rig_feed(&rig, METRIC_TEMPERATURE, BEGIN - 3 * SECOND, 50);
    rig_feed(&rig, METRIC_TEMPERATURE, END + 2 * SECOND, 70);
    rig_feed(&rig, METRIC_TEMPERATURE, END + 4 * SECOND, 90);
    rig_finish(&rig);
    assert_int_equal(rig_get_statistics(&rig, METRIC_TEMPERATURE)->samples, 0);
    assert_near(rig_get_statistics(&rig, METRIC_TEMPERATURE)->mean, 70, 0);
    assert_near(rig_get_statistics(&rig, METRIC_TEMPERATURE)->age_seconds, 2, 1e-9);
}

static void a_counter_rises_through_a_wrap_but_not_through_a_reset(void **state)
{
    (void)state;
    rig_set_width(&rig, METRIC_LINK_TRANSMIT, 10000);
    rig_set_width(&rig, METRIC_LINK_RECEIVE, 10000);
    for (int second = 0; second < 12; second++) {
        int64_t now = BEGIN - SECOND / 2 + second * SECOND;

        rig_feed(&rig, METRIC_LINK_TRANSMIT, now, (9500 + 100 * second) % 10000);
        rig_feed(&rig, METRIC_LINK_RECEIVE, now, 100 * second + (second < 5 ? 7000 : -500));
    }
    rig_finish(&rig);
    assert_near(rig_get_statistics(&rig, METRIC_LINK_TRANSMIT)->increase, 1000, 1e-6);
    assert_near(rig_get_statistics(&rig, METRIC_LINK_RECEIVE)->increase, 900, 1e-6);
    assert_near(rig_get_statistics(&rig, METRIC_LINK_RECEIVE)->rate, 100, 1e-6);
}

static void feed_throttled_time(const char *cause, double seconds)
{
    rig_feed_instance(&rig, METRIC_THROTTLE_TIME, cause, BEGIN, 7015);
    rig_feed_instance(&rig, METRIC_THROTTLE_TIME, cause, END, 7015 + seconds);
}

static void throttling_is_a_share_of_the_time_and_a_blip_is_nothing(void **state)
{
    (void)state;
    feed_throttled_time(CAUSE_POWER, 1e-9);
    feed_throttled_time(CAUSE_LOW_UTILIZATION, 5);
    feed_throttled_time(CAUSE_POWER_BRAKE, 0.03);
    feed_throttled_time(CAUSE_HARDWARE, 4.1);
    for (EACH_POLL_AROUND(now))
        rig_feed_instance(&rig, METRIC_THROTTLE_STATE, CAUSE_THERMAL_HARDWARE, now,
                          now > END - 4100 * MILLISECOND);
    rig_finish(&rig);
    check_reason(&rig, "thermal_throttled", DISTURBED, "slowed by heat for 41% of the run");
    check_reason(&rig, "power_brake", NOTE, "0.30%");
    assert_int_equal(rig.result->reason_count, 2);
    assert_string_equal(rig.result->reasons[0]->code, "thermal_throttled");
}

static void a_throttle_counter_that_rose_outweighs_the_flag(void **state)
{
    (void)state;
    feed_throttled_time(CAUSE_THERMAL, 4.1);
    feed_throttled_time(CAUSE_POWER, 0);
    for (EACH_POLL_AROUND(now)) {
        rig_feed_instance(&rig, METRIC_THROTTLE_STATE, CAUSE_THERMAL, now, 1);
        rig_feed_instance(&rig, METRIC_THROTTLE_STATE, CAUSE_POWER, now, 1);
    }
    rig_finish(&rig);
    check_reason(&rig, "thermal_throttled", DISTURBED, "41%");
    check_reason(&rig, "power_capped", NOTE, "100%");
}

static void a_thermal_flag_on_a_cool_gpu_at_full_clock_is_only_noted(void **state)
{
    (void)state;
    rig_feed_instance(&rig, METRIC_THROTTLE_STATE, CAUSE_THERMAL, MIDDLE, 1);
    rig_feed(&rig, METRIC_TEMPERATURE, MIDDLE, 41);
    rig_feed(&rig, METRIC_CLOCK_CORE, MIDDLE, 2500e6);
    rig_feed(&rig, METRIC_CLOCK_CORE_MAX, MIDDLE, 2500e6);
    assert_int_equal(rig_finish(&rig)->verdict, GPUGAUGE_VERDICT_STEADY);
    check_reason(&rig, "thermal_flag_unconfirmed", NOTE, "100%");
}

/* Busy from `from` to `until` by a utilisation that is 400 ms late, and idling at a low clock. */
static void feed_work(int64_t from, int64_t until, double first_hertz, double last_hertz)
{
    for (EACH_POLL_AROUND(now)) {
        int64_t seen = now - 400 * MILLISECOND;
        double done = (double)(now - from) / (double)(until - from);
        bool busy = now >= from && now < until;

        rig_feed(&rig, METRIC_UTILIZATION, now, seen >= from && seen < until);
        rig_feed(&rig, METRIC_CLOCK_CORE, now,
                 busy ? first_hertz + (last_hertz - first_hertz) * done : 132e6);
    }
}

static void an_idle_start_and_end_and_a_wandering_boost_clock_are_steady(void **state)
{
    (void)state;
    feed_work(BEGIN + 4 * SECOND, END - 4 * SECOND, 1950e6, 1905e6);
    check_no_reason();
}

static void sitting_evenly_at_the_power_cap_is_a_note(void **state)
{
    (void)state;
    feed_work(BEGIN, END, 1750e6, 1620e6);
    feed_throttled_time(CAUSE_POWER, 9.7);
    assert_int_equal(rig_finish(&rig)->verdict, GPUGAUGE_VERDICT_STEADY);
    check_reason(&rig, "power_capped", NOTE, "97%");
}

static void a_clock_that_drifts_while_the_gpu_is_busy_disturbs(void **state)
{
    (void)state;
    feed_work(BEGIN + SECOND, END - SECOND, 1980e6, 1700e6);
    rig_finish(&rig);
    check_reason(&rig, "clock_drift", DISTURBED, "fell from 19");
}

static void a_clock_that_heat_brought_down_is_not_called_drift_too(void **state)
{
    (void)state;
    feed_work(BEGIN + SECOND, END - SECOND, 1980e6, 1700e6);
    for (EACH_POLL_AROUND(now))
        rig_feed_instance(&rig, METRIC_THROTTLE_STATE, "thermal", now, now > MIDDLE);
    rig_finish(&rig);
    check_reason(&rig, "thermal_throttled", DISTURBED, "heat");
    assert_null(rig_find_reason(&rig, "clock_drift"));
}

static void power_alone_gets_a_note_that_a_slowdown_would_not_show(void **state)
{
    (void)state;
    rig_close(&rig);
    rig_open(&rig, BEGIN, END);
    for (EACH_POLL_AROUND(now))
        rig_feed(&rig, METRIC_POWER, now, 300);
    assert_int_equal(rig_finish(&rig)->verdict, GPUGAUGE_VERDICT_STEADY);
    check_reason(&rig, "throttling_unseen", NOTE, "would not show");
}

static void a_gpu_that_is_still_warming_up_gets_a_note(void **state)
{
    (void)state;
    for (EACH_POLL_AROUND(now)) {
        rig_feed(&rig, METRIC_TEMPERATURE, now, (double)now / 1e9 * 3);
        rig_feed(&rig, METRIC_UTILIZATION, now, 1);
        rig_feed(&rig, METRIC_CLOCK_CORE, now, 1410e6);
    }
    assert_int_equal(rig_finish(&rig)->verdict, GPUGAUGE_VERDICT_STEADY);
    check_reason(&rig, "warming_up", NOTE, "from 34 to 54 C");
    assert_null(rig_find_reason(&rig, "throttling_unseen"));
}

static void faults_and_neighbours_inside_the_region_disturb(void **state)
{
    (void)state;
    rig_feed(&rig, METRIC_XID_EVENT, MIDDLE, 45);
    rig_feed(&rig, METRIC_XID_EVENT, MIDDLE, 48);
    rig_feed(&rig, METRIC_XID_EVENT, MIDDLE, 63);
    rig_feed(&rig, METRIC_PAGE_FAULT_EVENT, MIDDLE, 1);
    rig_feed(&rig, METRIC_RESET_EVENT, MIDDLE, 1);
    for (EACH_POLL_AROUND(now)) {
        rig_feed(&rig, METRIC_ECC_UNCORRECTED, now, now < MIDDLE ? 5 : 7);
        rig_feed(&rig, METRIC_OTHER_PROCESSES, now, now == MIDDLE);
        rig_feed_instance(&rig, METRIC_LINK_UP, "0", now, now != MIDDLE);
        rig_feed_instance(&rig, METRIC_LINK_UP, "1", now, 0);
    }
    rig_finish(&rig);
    check_reason(&rig, "xid", DISTURBED, "XID 48, the worst of 3: memory had a double-bit error");
    check_reason(&rig, "page_fault", DISTURBED, "1 page fault");
    check_reason(&rig, "gpu_reset", DISTURBED, "1 reset");
    check_reason(&rig, "ecc_errors", DISTURBED, "2 uncorrectable errors");
    check_reason(&rig, "other_process", DISTURBED, "1 other process");
    check_reason(&rig, "link_down", DISTURBED, "1 link went down");
}

static void old_faults_and_links_that_were_never_up_do_not(void **state)
{
    (void)state;
    rig_feed(&rig, METRIC_XID_EVENT, BEGIN - 1, 79);
    rig_feed(&rig, METRIC_RESET_EVENT, END + 1, 1);
    for (EACH_POLL_AROUND(now)) {
        bool long_before = now < BEGIN - SECOND / 2;

        rig_feed(&rig, METRIC_ECC_UNCORRECTED, now, long_before ? 5 : 7);
        rig_feed(&rig, METRIC_OTHER_PROCESSES, now, long_before);
        rig_feed_instance(&rig, METRIC_LINK_UP, "0", now, long_before);
        rig_feed_instance(&rig, METRIC_LINK_UP, "1", now, 0);
    }
    check_no_reason();
}

static void nvidias_xid_meanings_are_not_applied_to_iluvatar(void **state)
{
    (void)state;
    assert_string_equal(xid_severity_name(xid_describe(rig.device, 79)->severity), "fatal");
    assert_int_equal(xid_describe(rig.device, 31)->severity, XID_APPLICATION);
    assert_int_equal(xid_describe(rig.device, 9999)->severity, XID_UNKNOWN);
    text_copy(rig.device->vendor, sizeof(rig.device->vendor), "iluvatar");
    rig_feed(&rig, METRIC_XID_EVENT, MIDDLE, 79);
    rig_finish(&rig);
    check_reason(&rig, "xid", DISTURBED, "XID 79: the driver reported an error");
}

static void a_lost_gpu_disturbs_and_keeps_the_energy_that_was_seen(void **state)
{
    (void)state;
    rig_add_device(&rig, GPUGAUGE_DEVICE_GPU);
    for (EACH_POLL_AROUND(now)) {
        if (now < MIDDLE)
            rig_feed(&rig, METRIC_POWER, now, 100);
        else
            rig_feed_failure(&rig, METRIC_POWER, now, GPUGAUGE_E_LOST);
    }
    assert_true(analysis_is_complete(rig.analysis));
    rig_finish(&rig);
    check_reason(&rig, "device_lost", DISTURBED, "after 5.0 s");
    assert_ptr_equal(rig_find_reason(&rig, "device_lost")->device, rig.devices[1]);
    assert_near(rig.result->energy->joules, 3500, 25);
    assert_true(rig.result->energy->partial);
}

static void a_silent_gpu_holds_the_result_up_and_leaves_it_inconclusive(void **state)
{
    (void)state;
    assert_true(analysis_is_complete(rig.analysis));
    rig_add_device(&rig, GPUGAUGE_DEVICE_GPU);
    assert_false(analysis_is_complete(rig.analysis));
    rig_add_device(&rig, GPUGAUGE_DEVICE_GPU);
    for (EACH_POLL(now, BEGIN, END - SECOND))
        rig_feed(&rig, METRIC_POWER, now, 100);
    assert_int_equal(rig_finish(&rig)->verdict, GPUGAUGE_VERDICT_INCONCLUSIVE);
    check_reason(&rig, "device_silent", INCONCLUSIVE, "no reading at all");
    assert_int_equal(rig.result->reason_count, 2);
    assert_contains(rig.result->reasons[1]->text, "stopped after 9.0 s");
    assert_near(rig.result->devices[2]->energy->joules, 900, 25);
    assert_true(rig.result->devices[2]->energy->partial);
}

static void a_gpu_without_power_is_judged_by_its_other_samples(void **state)
{
    (void)state;
    rig_add_device(&rig, GPUGAUGE_DEVICE_GPU);
    rig_feed(&rig, METRIC_TEMPERATURE, END, 50);
    rig_finish(&rig);
    check_reason(&rig, "too_few_samples", INCONCLUSIVE, "only one");
}

static void reasons_from_outside_are_copied_and_decide_the_verdict(void **state)
{
    char text[] = "held 1200 MHz, not 1400";

    (void)state;
    analysis_add_dropped(rig.analysis, 12);
    assert_ok(analysis_add_reason(
        rig.analysis, &(struct gpugauge_reason){ "clock_lock_failed", text, .effect = DISTURBED }));
    memset(text, 'x', strlen(text));
    rig_finish(&rig);
    check_reason(&rig, "clock_lock_failed", DISTURBED, "1200 MHz");
    check_reason(&rig, "lost_samples", INCONCLUSIVE, "12 readings");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, open_healthy, close_rig)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_gauge_is_weighted_by_time_and_not_by_sample),
        TEST(one_failed_read_costs_one_sample),
        TEST(a_gauge_with_no_fresh_sample_gives_the_nearest_and_its_age),
        TEST(a_counter_rises_through_a_wrap_but_not_through_a_reset),
        TEST(throttling_is_a_share_of_the_time_and_a_blip_is_nothing),
        TEST(a_throttle_counter_that_rose_outweighs_the_flag),
        TEST(a_thermal_flag_on_a_cool_gpu_at_full_clock_is_only_noted),
        TEST(an_idle_start_and_end_and_a_wandering_boost_clock_are_steady),
        TEST(sitting_evenly_at_the_power_cap_is_a_note),
        TEST(a_clock_that_drifts_while_the_gpu_is_busy_disturbs),
        TEST(a_clock_that_heat_brought_down_is_not_called_drift_too),
        TEST(power_alone_gets_a_note_that_a_slowdown_would_not_show),
        TEST(a_gpu_that_is_still_warming_up_gets_a_note),
        TEST(faults_and_neighbours_inside_the_region_disturb),
        TEST(old_faults_and_links_that_were_never_up_do_not),
        TEST(nvidias_xid_meanings_are_not_applied_to_iluvatar),
        TEST(a_lost_gpu_disturbs_and_keeps_the_energy_that_was_seen),
        TEST(a_silent_gpu_holds_the_result_up_and_leaves_it_inconclusive),
        TEST(a_gpu_without_power_is_judged_by_its_other_samples),
        TEST(reasons_from_outside_are_copied_and_decide_the_verdict),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
