/* The report for people: the verdict and the energy, the devices, the marked regions, and why. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/analysis.h"
#include "os/text.h"
#include "output/clean.h"
#include "output/memory.h"
#include "output/report_parts.h"
#include "sampling/selection.h"

enum color verdict_get_color(enum gpugauge_verdict verdict)
{
    if (verdict == GPUGAUGE_VERDICT_STEADY)
        return COLOR_GOOD;
    return verdict == GPUGAUGE_VERDICT_INCONCLUSIVE ? COLOR_WARNING : COLOR_BAD;
}

static bool spans_hosts(const struct report *report, const struct gpugauge_result *region)
{
    for (size_t i = 1; i < region->device_count; i++) {
        const char *first = report_get_host(report, region->devices[0]);
        const char *other = report_get_host(report, region->devices[i]);

        if (first && other && strcmp(first, other) != 0)
            return true;
    }
    return false;
}

struct label report_name_device(const struct report *report, const struct gpugauge_result *region,
                                const struct gpugauge_device *device)
{
    const char *host =
        spans_hosts(report, region) ? report_find_host(report, region, device) : NULL;
    struct label label;

    text_format(label.text, sizeof(label.text), "%s%s%s", host ? host : "", host ? ":" : "",
                device->id);
    return label;
}

/* "11%" either way, or "wide" for an interval that says little. */
static struct label describe_margin(const struct gpugauge_energy *energy)
{
    struct label label = { "-" };

    if (energy) {
        double share =
            MAX(energy->high_joules / energy->joules - 1, 1 - energy->low_joules / energy->joules);

        if (share < 1)
            text_format(label.text, sizeof(label.text), "%.0f%%", 100 * share);
        else
            text_copy(label.text, sizeof(label.text), "wide");
    }
    return label;
}

static void put_energy(struct table *table, const struct gpugauge_energy *energy)
{
    if (energy)
        table_put(table, "%s%s", energy->partial ? ">" : "",
                  human_value(UNIT_JOULES, energy->joules).text);
    else
        table_put(table, "-");
    table_put(table, "%s", describe_margin(energy).text);
    table_color(table, COLOR_FAINT);
}

static const char *describe_method(const struct gpugauge_result *region)
{
    bool any_counter = false;

    if (region->energy->method == GPUGAUGE_ENERGY_COUNTER)
        return "from their energy counters";
    for (size_t i = 0; i < region->device_count; i++) {
        const struct gpugauge_energy *energy = region->devices[i]->energy;

        any_counter |= energy && energy->method == GPUGAUGE_ENERGY_COUNTER;
    }
    return any_counter ? "from energy counters and power readings" : "from their power readings";
}

/* The number that `value` is in the unit that suits `measure`. */
static struct label describe_bound(double value, double measure)
{
    struct label label = human_fraction(UNIT_JOULES, value, measure);

    *strchrnul(label.text, '/') = '\0';
    return label;
}

static void print_energy(const struct gpugauge_result *region, FILE *stream)
{
    const struct gpugauge_energy *energy = region->energy;

    if (!energy) {
        fputs("  energy  unknown\n", stream);
        return;
    }
    fprintf(stream, "  energy  %s%s%s (%s to %s)%s\n", color_code(stream, COLOR_STRONG),
            human_value(UNIT_JOULES, energy->joules).text, color_code(stream, COLOR_NONE),
            describe_bound(energy->low_joules, energy->joules).text,
            describe_bound(energy->high_joules, energy->joules).text,
            energy->partial ? ", and more that was not seen" : "");
    fprintf(stream, "          %sof the GPUs alone, %s%s\n", color_code(stream, COLOR_FAINT),
            describe_method(region), color_code(stream, COLOR_NONE));
    if (!energy->partial)
        fprintf(stream, "  power   %s on average\n",
                human_value(UNIT_WATTS, energy->joules / region->seconds).text);
}

static void print_headline(const struct gpugauge_result *region, FILE *stream)
{
    char *name = clean_text(region->name, CLEAN_CONTROLS);

    fprintf(stream, "%s%s%s: %s%s%s\n", color_code(stream, COLOR_STRONG), name,
            color_code(stream, COLOR_NONE), color_code(stream, verdict_get_color(region->verdict)),
            gpugauge_verdict_name(region->verdict), color_code(stream, COLOR_NONE));
    free(name);
    fprintf(stream, "  time    %s\n", human_value(UNIT_SECONDS, region->seconds).text);
    print_energy(region, stream);
}

static void put_value(struct table *table, enum unit unit, double value)
{
    table_put(table, "%s", isnan(value) ? "-" : human_value(unit, value).text);
}

/* The GPU table's columns after the energy. One that no device has a value for is left out. */
static const struct figure {
    const char *heading;
    enum metric_id metric;
    bool peak;
} figures[] = {
    { "POWER", METRIC_POWER },
    { "PEAK", METRIC_POWER, true },
    { "CLOCK", METRIC_CLOCK_CORE },
    { "BUSY", METRIC_UTILIZATION },
    { "TEMP", METRIC_TEMPERATURE, true },
    { "MEMORY", METRIC_MEMORY_USED, true },
};

static double get_figure(const struct gpugauge_device_result *device, const struct figure *figure)
{
    const struct gpugauge_statistics *found = device_result_find(device, figure->metric, NULL);

    return !found ? NAN : figure->peak ? found->max : found->mean;
}

static bool has_figure(const struct gpugauge_result *region, const struct figure *figure)
{
    for (size_t i = 0; i < region->device_count; i++) {
        if (!isnan(get_figure(region->devices[i], figure)))
            return true;
    }
    return false;
}

static size_t count_of_kind(const struct gpugauge_result *region, enum gpugauge_device_kind kind)
{
    size_t count = 0;

    for (size_t i = 0; i < region->device_count; i++)
        count += region->devices[i]->device->kind == kind;
    return count;
}

static void print_gpus(const struct report *report, FILE *stream)
{
    enum { FIXED_COLUMNS = 4 };
    const struct gpugauge_result *region = report->regions[0];
    struct column columns[FIXED_COLUMNS + ARRAY_LEN(figures)] = {
        { "GPU", COLUMN_LEFT },
        { "NAME", COLUMN_SHORTENED },
        { "ENERGY", COLUMN_RIGHT },
        { "+/-", COLUMN_RIGHT },
    };
    const struct figure *shown[ARRAY_LEN(figures)];
    size_t count = 0;

    for (const struct figure *figure = figures; figure < figures + ARRAY_LEN(figures); figure++) {
        if (has_figure(region, figure)) {
            columns[FIXED_COLUMNS + count] = (struct column){ figure->heading, COLUMN_RIGHT };
            shown[count++] = figure;
        }
    }

    struct table *table = table_new(stream, columns, FIXED_COLUMNS + count);

    for (size_t i = 0; i < region->device_count; i++) {
        const struct gpugauge_device_result *result = region->devices[i];

        if (result->device->kind == GPUGAUGE_DEVICE_NIC)
            continue;
        table_put(table, "%s", report_name_device(report, region, result->device).text);
        table_put(table, "%s", human_product(result->device).text);
        put_energy(table, result->energy);
        for (size_t k = 0; k < count; k++)
            put_value(table, catalogue[shown[k]->metric].unit, get_figure(result, shown[k]));
    }
    putc('\n', stream);
    table_print(table);
}

/* Over all the device's ports. */
static void put_traffic(struct table *table, const struct gpugauge_device_result *device,
                        enum metric_id metric)
{
    double bytes = device_result_find(device, metric, NULL) ? 0 : NAN;
    double rate = bytes;

    for (size_t i = 0; i < device->statistics_count; i++) {
        if (device->statistics[i]->metric->id == metric) {
            bytes += device->statistics[i]->increase;
            rate += device->statistics[i]->rate;
        }
    }
    put_value(table, UNIT_BYTES, bytes);
    put_value(table, UNIT_BYTES_PER_SECOND, rate);
}

static void print_nics(const struct report *report, FILE *stream)
{
    static const struct column columns[] = {
        { "NIC", COLUMN_SHORTENED },  { "SENT", COLUMN_RIGHT }, { "RATE", COLUMN_RIGHT },
        { "RECEIVED", COLUMN_RIGHT }, { "RATE", COLUMN_RIGHT },
    };
    const struct gpugauge_result *region = report->regions[0];
    struct table *table = table_new(stream, columns, ARRAY_LEN(columns));

    for (size_t i = 0; i < region->device_count; i++) {
        const struct gpugauge_device_result *result = region->devices[i];

        if (result->device->kind != GPUGAUGE_DEVICE_NIC)
            continue;
        table_put(table, "%s", report_name_device(report, region, result->device).text);
        put_traffic(table, result, METRIC_RDMA_TRANSMIT);
        put_traffic(table, result, METRIC_RDMA_RECEIVE);
    }
    putc('\n', stream);
    table_print(table);
}

static void put_statistics(struct table *table, const struct gpugauge_statistics *statistics)
{
    const struct gpugauge_metric *metric = statistics->metric;
    struct gpugauge_reading series = { .metric = metric, .instance = statistics->instance };

    table_put(table, "%s", human_series(&series).text);
    if (metric->kind == GPUGAUGE_METRIC_COUNTER)
        table_put(table, "+%s", human_value(metric->unit, statistics->increase).text);
    else if (metric->kind == GPUGAUGE_METRIC_EVENT)
        table_put(table, "+%" PRIu64, statistics->samples);
    else
        put_value(table, metric->unit == UNIT_STATE && metric->max == 1 ? UNIT_RATIO : metric->unit,
                  statistics->mean);
    put_value(table, metric->unit, statistics->min);
    put_value(table, metric->unit, statistics->max);
}

static bool has_statistics(const struct gpugauge_result *region, enum metric_id id)
{
    for (size_t i = 0; i < region->device_count; i++) {
        for (size_t k = 0; k < region->devices[i]->statistics_count; k++) {
            if (region->devices[i]->statistics[k]->metric->id == id)
                return true;
        }
    }
    return false;
}

/* One that was asked for by name is not passed over in silence. */
static void put_absent_metrics(struct table *table, const struct report *report)
{
    struct selection asked = { 0 };

    must_succeed(selection_parse_metrics(&asked, report->metrics));
    FOR_EACH_METRIC (id, &asked.named) {
        if (has_statistics(report->regions[0], id))
            continue;
        table_put(table, "-");
        table_put(table, "%s", catalogue[id].name);
        table_put(table, "no readings");
        table_put(table, "-");
        table_put(table, "-");
    }
}

static void print_asked_metrics(const struct report *report, FILE *stream)
{
    static const struct column columns[] = {
        { "ID", COLUMN_LEFT },   { "METRIC", COLUMN_WRAPPED }, { "MEAN OR RISE", COLUMN_RIGHT },
        { "MIN", COLUMN_RIGHT }, { "MAX", COLUMN_RIGHT },
    };
    const struct gpugauge_result *region = report->regions[0];
    struct table *table = table_new(stream, columns, ARRAY_LEN(columns));

    for (size_t i = 0; i < region->device_count; i++) {
        const struct gpugauge_device_result *result = region->devices[i];
        struct metric_set wanted = report_get_asked_metrics(report, result->device);

        for (size_t k = 0; k < result->statistics_count; k++) {
            if (!metric_set_has(&wanted, result->statistics[k]->metric->id))
                continue;
            table_put(table, "%s", report_name_device(report, region, result->device).text);
            put_statistics(table, result->statistics[k]);
        }
    }
    put_absent_metrics(table, report);
    putc('\n', stream);
    table_print(table);
}

static void put_summary(struct table *table, const struct gpugauge_summary *summary)
{
    uint64_t worst = summary->verdict == GPUGAUGE_VERDICT_DISTURBED ? summary->disturbed_repeats
                                                                    : summary->inconclusive_repeats;

    table_put(table, "%s", summary->name);
    if (summary->iterations > 0)
        table_put(table, "%" PRIu64 " x %" PRIu64, summary->repeats,
                  summary->iterations / summary->repeats);
    else
        table_put(table, "%" PRIu64, summary->repeats);
    put_value(table, UNIT_SECONDS, summary->seconds.mean);
    if (isfinite(summary->seconds.deviation / summary->seconds.mean))
        table_put(table, "%.1f%%", 100 * summary->seconds.deviation / summary->seconds.mean);
    else
        table_put(table, "-");
    table_color(table, COLOR_FAINT);
    put_energy(table, summary->energy);
    if (worst > 0 && worst < summary->repeats)
        table_put(table, "%" PRIu64 " %s", worst, gpugauge_verdict_name(summary->verdict));
    else
        table_put(table, "%s", gpugauge_verdict_name(summary->verdict));
    table_color(table, verdict_get_color(summary->verdict));
}

static void print_marked_regions(const struct report *report, FILE *stream)
{
    static const struct column columns[] = {
        { "REGION", COLUMN_SHORTENED },  { "COUNT", COLUMN_RIGHT },
        { "TIME EACH", COLUMN_RIGHT },   { "SPREAD", COLUMN_RIGHT },
        { "ENERGY EACH", COLUMN_RIGHT }, { "+/-", COLUMN_RIGHT },
        { "VERDICT", COLUMN_LEFT },
    };
    struct table *table = table_new(stream, columns, ARRAY_LEN(columns));
    struct summaries summaries = report_summarize(report);

    for (size_t i = 0; i < summaries.count; i++)
        put_summary(table, repeats_get_summary(summaries.items[i]));
    summaries_clear(&summaries);
    putc('\n', stream);
    table_print(table);
}

void report_print_table(const struct report *report, FILE *stream)
{
    const struct gpugauge_result *whole = report->regions[0];
    size_t nics = count_of_kind(whole, GPUGAUGE_DEVICE_NIC);

    if (report->simulated)
        fprintf(stream, "%s%s%s\n", color_code(stream, COLOR_WARNING), SIMULATED_NOTICE,
                color_code(stream, COLOR_NONE));
    print_headline(whole, stream);
    if (nics < whole->device_count)
        print_gpus(report, stream);
    if (nics > 0)
        print_nics(report, stream);
    if (report->metrics)
        print_asked_metrics(report, stream);
    if (report->region_count > 1)
        print_marked_regions(report, stream);
    report_print_reasons(report, stream);
}
