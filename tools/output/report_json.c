#include "model/device.h"
#include "output/json.h"
#include "output/report_parts.h"

static void put_number(json_t *object, const char *key, double value)
{
    json_put(object, key, json_of_number(value));
}

static void put_text(json_t *object, const char *key, const char *text)
{
    json_put(object, key, json_of_text(text));
}

static json_t *json_of_energy(const struct gpugauge_energy *energy)
{
    if (!energy)
        return json_null();

    json_t *object = json_object();

    put_number(object, "joules", energy->joules);
    put_number(object, "low_joules", energy->low_joules);
    put_number(object, "high_joules", energy->high_joules);
    put_text(object, "method", gpugauge_energy_method_name(energy->method));
    json_put(object, "partial", json_boolean(energy->partial));
    json_put(object, "shared", json_boolean(energy->shared));
    return object;
}

static json_t *json_of_statistics(const struct gpugauge_statistics *statistics)
{
    json_t *object = json_object();

    if (statistics->metric->kind == GPUGAUGE_METRIC_GAUGE) {
        put_number(object, "mean", statistics->mean);
        put_number(object, "min", statistics->min);
        put_number(object, "max", statistics->max);
        put_number(object, "deviation", statistics->deviation);
        if (statistics->samples == 0)
            put_number(object, "age_seconds", statistics->age_seconds);
    } else if (statistics->metric->kind == GPUGAUGE_METRIC_COUNTER) {
        put_number(object, "increase", statistics->increase);
        put_number(object, "rate", statistics->rate);
    }
    put_number(object, "samples", (double)statistics->samples);
    return object;
}

static json_t *json_of_metrics(const struct gpugauge_device_result *device)
{
    json_t *metrics = json_object();

    for (size_t i = 0; i < device->statistics_count; i++) {
        const struct gpugauge_statistics *statistics = device->statistics[i];
        const char *name = statistics->metric->name;
        json_t *instances = json_object_get(metrics, name);

        if (statistics->instance && !instances)
            instances = json_put(metrics, name, json_object());
        if (statistics->instance)
            json_put(instances, statistics->instance, json_of_statistics(statistics));
        else
            json_put(metrics, name, json_of_statistics(statistics));
    }
    return metrics;
}

static json_t *json_of_reasons(const struct report *report, const struct gpugauge_result *region)
{
    json_t *array = json_array();

    for (size_t i = 0; i < region->reason_count; i++) {
        const struct gpugauge_reason *reason = region->reasons[i];
        json_t *object = json_push(array, json_object());

        put_text(object, "code", reason->code);
        put_text(object, "effect", gpugauge_effect_name(reason->effect));
        put_text(object, "device", reason->device ? reason->device->id : NULL);
        put_text(object, "host", report_find_host(report, region, reason->device));
        put_text(object, "text", reason->text);
        put_text(object, "remedy", reason->remedy);
    }
    return array;
}

static json_t *json_of_region(const struct report *report, const struct gpugauge_result *region)
{
    json_t *object = json_object();

    put_text(object, "name", region->name);
    put_number(object, "start_seconds",
               (double)(region->begin_ns - report->regions[0]->begin_ns) / 1e9);
    put_number(object, "seconds", region->seconds);
    put_text(object, "verdict", gpugauge_verdict_name(region->verdict));
    json_put(object, "reasons", json_of_reasons(report, region));
    json_put(object, "energy", json_of_energy(region->energy));
    if (region->iterations > 0) {
        put_number(object, "iterations", (double)region->iterations);
        put_number(object, "seconds_per_iteration", region->seconds_per_iteration);
        json_put(object, "energy_per_iteration", json_of_energy(region->energy_per_iteration));
    }
    if (region->iterations_needed > 0)
        put_number(object, "iterations_needed", (double)region->iterations_needed);

    json_t *devices = json_put(object, "devices", json_array());

    for (size_t i = 0; i < region->device_count; i++) {
        const struct gpugauge_device_result *result = region->devices[i];
        json_t *device = json_push(devices, json_of_device(result->device));

        put_text(device, "host", report_get_host(report, result));
        json_put(device, "energy", json_of_energy(result->energy));
        json_put(device, "metrics", json_of_metrics(result));
    }
    return object;
}

static json_t *json_of_spread(struct gpugauge_spread spread)
{
    json_t *object = json_object();

    put_number(object, "mean", spread.mean);
    put_number(object, "min", spread.min);
    put_number(object, "max", spread.max);
    put_number(object, "deviation", spread.deviation);
    return object;
}

static json_t *json_of_summary(const struct gpugauge_summary *summary)
{
    json_t *object = json_object();

    put_text(object, "name", summary->name);
    put_number(object, "repeats", (double)summary->repeats);
    put_number(object, "iterations", (double)summary->iterations);
    put_text(object, "verdict", gpugauge_verdict_name(summary->verdict));
    put_number(object, "inconclusive_repeats", (double)summary->inconclusive_repeats);
    put_number(object, "disturbed_repeats", (double)summary->disturbed_repeats);
    json_put(object, "seconds", json_of_spread(summary->seconds));
    json_put(object, "joules", summary->energy ? json_of_spread(summary->joules) : json_null());
    json_put(object, "energy", json_of_energy(summary->energy));
    return object;
}

json_t *json_of_report(const struct report *report)
{
    json_t *document = json_object();
    struct summaries summaries = report_summarize(report);

    put_number(document, "schema", 1);
    json_put(document, "simulated", json_boolean(report->simulated));

    json_t *regions = json_put(document, "regions", json_array());
    json_t *repeated = json_put(document, "summaries", json_array());

    for (size_t i = 0; i < report->region_count; i++)
        json_push(regions, json_of_region(report, report->regions[i]));
    for (size_t i = 0; i < summaries.count; i++) {
        const struct gpugauge_summary *summary = repeats_get_summary(summaries.items[i]);

        if (summary->repeats > 1)
            json_push(repeated, json_of_summary(summary));
    }
    summaries_clear(&summaries);
    return document;
}
