/* The exporter's pure parts: its two parsers, its numbers, and its sums in virtual time. */
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "exporter/counters_file.h"
#include "exporter/pod_list.h"
#include "exporter/running.h"
#include "os/text.h"
#include "support/check.h"

#define TEMP "DCGM_FI_DEV_GPU_TEMP"
#define REPLAYS "DCGM_FI_DEV_PCIE_REPLAY_COUNTER"

static void counters_file_reads_the_same_however_it_was_saved(void **state)
{
    static const char *const texts[] = {
        TEMP ", gauge, Heat, in C.\n" REPLAYS ", counter, Retries.\n",
        "\xef\xbb\xbf" TEMP ",gauge,\"Heat, in C.\"\r\n" REPLAYS ",counter,Retries.",
        TEMP ",gauge,\"Heat, in C.\"\r" REPLAYS ",counter,Retries.\r",
        "sep=;\n" TEMP ";gauge;Heat, in C.;;\n;;\n" REPLAYS ";counter;Retries.;;\n",
        TEMP "\tgauge\tHeat, in C.\n\t\t\n" REPLAYS "\tcounter\tRetries.\n",
        "\t" TEMP "\t,\tgauge,\tHeat, in C.\n  # 12\" of comment\n" REPLAYS " ,counter ,Retries. ",
        "\"# A comment, quoted\",,\n\"" TEMP "\",\"gauge\",\"Heat, in C.\"\n" REPLAYS ",,Retries.",
        "Field,Metric type,Help\ndcgm_fi_dev_gpu_temp,Gauge,Heat, in C.\n" REPLAYS
        ",COUNTER,Retries.",
        "," TEMP "\xc2\xa0,\xc2\xa0gauge,Heat, in C.\n," REPLAYS ",counter,Retries.\n" TEMP "\n",
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_LEN(texts); i++) {
        struct counters_file file = { 0 };
        char read[256] = "";

        assert_ok(counters_file_parse(&file, texts[i]));
        for (const struct counter_line *line = file.lines; line < file.lines + file.count; line++)
            text_append(read, sizeof(read), "%s|%s|%s|", line->field.name, line->type, line->help);
        assert_string_equal(read, TEMP "|gauge|Heat, in C.|" REPLAYS "|counter|Retries.|");
        counters_file_clear(&file);
    }
}

static void counters_file_names_the_line_and_the_cause(void **state)
{
    static const char *const cases[][2] = {
        { "# one\r\n\r\n" TEMP ", gage, x",
          "line 3: the type is gauge, counter or label, not 'gage'" },
        { TEMP "\n" TEMP ", counter", "line 2: " TEMP " is a counter here, but a gauge on line 1" },
        { "DCGM_FI_DRIVER_VERSION, gauge, x", "line 1: DCGM_FI_DRIVER_VERSION is text" },
        { "DEV_GPU_TEMP, gauge, x", "did you mean '" TEMP "'" },
        { "DCGM_FI_150, gauge, x", "line 1: no field 'DCGM_FI_150'" },
        { "DCGM_FI_DEV_NVLINK_A-B, gauge, x", "line 1: no field 'DCGM_FI_DEV_NVLINK_A-B'" },
        { "# Nothing\n", "it names no field" },
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct counters_file file = { 0 };

        assert_int_not_equal(counters_file_parse(&file, cases[i][0]), GPUGAUGE_OK);
        assert_contains(gpugauge_error_message(), cases[i][1]);
        counters_file_clear(&file);
    }
}

enum { LISTED_SIZE = 64 };

static void list_allocation(const struct allocation *allocation, void *listed)
{
    text_append(listed, LISTED_SIZE, "%s/%s/%s/%s ", allocation->pod_namespace, allocation->pod,
                allocation->container, allocation->device_id);
}

static void pod_list_that_is_cut_short_gives_no_allocation(void **state)
{
    uint8_t body[] = { 0,    0,  0,    0, 21,  0x0a, 19, 0x0a, 1, 'p', 0x12, 1, 'n',
                       0x1a, 11, 0x0a, 1, 'c', 0x12, 6,  0x12, 1, 'x', 0x12, 1, 'y' };
    char listed[LISTED_SIZE] = "";

    (void)state;
    assert_ok(pod_list_decode(body, sizeof(body), list_allocation, listed));
    for (size_t length = 0; length < sizeof(body); length++) {
        body[4] = 21;
        assert_status(pod_list_decode(body, length, list_allocation, listed), GPUGAUGE_E_INVALID);
        body[4] = (uint8_t)(length - 5);
        assert_status(pod_list_decode(body, length, list_allocation, listed),
                      length == 5 ? GPUGAUGE_OK : GPUGAUGE_E_INVALID);
    }
    assert_string_equal(listed, "n/p/c/x n/p/c/y ");
}

static void numbers_are_written_plainly(void **state)
{
    static const struct {
        double value;
        const char *real;
        const char *fixed;
    } cases[] = {
        { 0, "0", "0.000000" },
        { -1e-12, "0", "0.000000" },
        { -8.5, "-8.5", "-8.500000" },
        { 0.07, "0.07", "0.070000" },
        { 1e-9, "0.000000001", "0.000000" },
        { 41.9999999999, "42", "42.000000" },
        { 1.98e9, "1980000000", "1980000000.000000" },
        { 3e20, "3e+20", "3e+20" },
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct page page = page_begin(0);
        char expected[128];

        page_begin_family(&page, "", "a", "", "gauge", "B\\\n");
        page_put_sample(&page, NULL, "c", "\"\xff", cases[i].value);
        page_begin_sample(&page, NULL);
        page_put_fixed(&page, cases[i].value);

        struct buffer text = page_finish(&page);

        buffer_add(&text, "", 1);
        text_format(expected, sizeof(expected),
                    "# HELP a B\\\\\\n\n# TYPE a gauge\na{c=\"\\\"\xef\xbf\xbd\"} %s\na %s\n",
                    cases[i].real, cases[i].fixed);
        assert_string_equal(text.bytes, expected);
        buffer_free(&text);
    }
}

/* NaN stands for a read that failed. */
static const struct gpugauge_reading *at(struct gpugauge_reading *reading, enum metric_id metric,
                                         int second, double value)
{
    static struct gpugauge_device device;

    *reading = (struct gpugauge_reading){ .device = &device,
                                          .metric = &catalogue[metric],
                                          .time_ns = (1000 + second) * SECOND };
    reading_set(reading, value);
    return reading;
}

/* Over 20 seconds at 100 W. Its counter, when sound, says 110 W. */
static double use_energy(double (*count)(int second))
{
    struct running_energy energy = { 0 };
    struct gpugauge_reading power;
    struct gpugauge_reading counter;

    for (int second = 0; second <= 20; second++) {
        double before = energy.joules;

        for (int repeat = 0; repeat < 2; repeat++)
            running_energy_feed(&energy, at(&power, METRIC_POWER, second, 100),
                                at(&counter, METRIC_ENERGY, second, count(second)));
        assert_true(energy.joules >= before);
    }
    return energy.joules;
}

static double sound(int second)
{
    return 5e6 + 110 * second;
}

static double absent(int second)
{
    (void)second;
    return NAN;
}

static double stepping_back(int second)
{
    return sound(second) - (second >= 10 ? 4e6 : 0);
}

static double leaping(int second)
{
    return sound(second) + (second >= 10 ? 4e6 : 0);
}

static double freezing(int second)
{
    return sound(MIN(second, 10));
}

static double failing_for_a_time(int second)
{
    return second > 5 && second < 15 ? NAN : sound(second);
}

static void energy_is_the_counters_while_that_is_sound_and_else_powers(void **state)
{
    (void)state;
    assert_near(use_energy(sound), 20 * 110, 1e-6);
    assert_near(use_energy(absent), 19.5 * 100, 1e-6); /* A sample is summed when the next comes. */
    assert_near(use_energy(stepping_back), 19 * 110 + 100, 1e-6);
    assert_near(use_energy(leaping), 19 * 110 + 100, 1e-6);
    assert_near(use_energy(freezing), 10 * 110 + 10 * 100, 1e-6);
    assert_near(use_energy(failing_for_a_time), 20 * 110, 1e-6);
}

static void a_counter_gives_the_energy_of_a_silence(void **state)
{
    struct running_energy energy = { 0 };
    struct gpugauge_reading power;
    struct gpugauge_reading counter;

    (void)state;
    for (int second = 0; second <= 20; second++) {
        double count = failing_for_a_time(second);

        running_energy_feed(&energy, at(&power, METRIC_POWER, second, isnan(count) ? NAN : 100),
                            at(&counter, METRIC_ENERGY, second, count));
    }
    assert_near(energy.joules, 20 * 110, 1e-6);
}

static void a_long_failure_adds_nothing_to_a_sum(void **state)
{
    struct running_sum sum = { 0 };
    struct gpugauge_reading reading;

    (void)state;
    for (int second = 0; second <= 100; second++)
        running_sum_feed(
            &sum, at(&reading, METRIC_POWER, second, second > 10 && second < 90 ? NAN : 100));
    assert_near(running_sum_get(&sum), 19.5 * 100, 1e-6);
}

static void a_peak_lasts_a_minute(void **state)
{
    struct running_peak peak = { 0 };
    struct gpugauge_reading reading;

    (void)state;
    assert_true(isnan(running_peak_get(&peak, SECOND)));
    for (int second = 0; second < 200; second++) {
        running_peak_feed(&peak, at(&reading, METRIC_TEMPERATURE, second, second == 4 ? 90 : -5));
        assert_near(running_peak_get(&peak, reading.time_ns), second >= 4 && second <= 64 ? 90 : -5,
                    0);
    }
    assert_true(isnan(running_peak_get(&peak, reading.time_ns + 66 * SECOND)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counters_file_reads_the_same_however_it_was_saved),
        cmocka_unit_test(counters_file_names_the_line_and_the_cause),
        cmocka_unit_test(pod_list_that_is_cut_short_gives_no_allocation),
        cmocka_unit_test(numbers_are_written_plainly),
        cmocka_unit_test(energy_is_the_counters_while_that_is_sound_and_else_powers),
        cmocka_unit_test(a_counter_gives_the_energy_of_a_silence),
        cmocka_unit_test(a_long_failure_adds_nothing_to_a_sum),
        cmocka_unit_test(a_peak_lasts_a_minute),
    };

    setlocale(LC_CTYPE, "C.UTF-8");
    return cmocka_run_group_tests(tests, NULL, NULL);
}
