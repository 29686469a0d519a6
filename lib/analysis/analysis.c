#include "analysis/analysis.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/verdict.h"
#include "os/error.h"
#include "os/text.h"

/* Room for one poll: of the slow sources, such as other_processes, and of an energy counter. */
#define SLOW_POLL (1100 * MILLISECOND)
#define COUNTER_POLL (100 * MILLISECOND)

struct analysis {
    struct period region;
    struct draft *draft;
    uint64_t dropped;

    struct tally **tallies;
    size_t tally_count;
    size_t tally_capacity;

    struct series **series; /* By number. Those of several devices that share one are chained. */
    size_t series_capacity;
};

/* Only a report from files has hosts, so the public struct does not. */
struct hosted_result {
    struct gpugauge_device_result result;
    const char *host;
};

const char *device_result_get_host(const struct gpugauge_device_result *result)
{
    return CONTAINER_OF(result, const struct hosted_result, result)->host;
}

static int64_t get_delay(const struct gpugauge_device *device)
{
    return MAX(sensor_get_delay(&device->power_timing), sensor_get_delay(&device->energy_timing));
}

int64_t analysis_lead_ns(const struct gpugauge_device *device)
{
    return MAX(get_delay(device) + 2 * COUNTER_POLL, SLOW_POLL);
}

int64_t analysis_lag_ns(const struct gpugauge_device *device)
{
    return get_delay(device) + COUNTER_POLL;
}

int analysis_new(int64_t begin_ns, struct analysis **out)
{
    struct analysis *analysis = calloc(1, sizeof(*analysis));

    if (!analysis || !(analysis->draft = draft_new())) {
        free(analysis);
        return fail_no_memory();
    }
    analysis->region = (struct period){ begin_ns, NEVER };
    *out = analysis;
    return GPUGAUGE_OK;
}

void analysis_free(struct analysis *analysis)
{
    if (!analysis)
        return;
    for (size_t i = 0; i < analysis->tally_count; i++)
        tally_free(analysis->tallies[i]);
    if (analysis->draft)
        result_free(&analysis->draft->result);
    free(analysis->tallies);
    free(analysis->series);
    free(analysis);
}

static struct tally *find_tally(const struct analysis *analysis,
                                const struct gpugauge_device *device)
{
    for (size_t i = 0; i < analysis->tally_count; i++) {
        if (analysis->tallies[i]->device == device)
            return analysis->tallies[i];
    }
    return NULL;
}

int analysis_add_device(struct analysis *analysis, const struct gpugauge_device *device,
                        const char *host)
{
    if (find_tally(analysis, device))
        return GPUGAUGE_OK;
    if (ARRAY_RESERVE(analysis->tallies, analysis->tally_capacity, analysis->tally_count + 1))
        return GPUGAUGE_E_SYSTEM;

    struct tally *tally = tally_new(device, host);

    if (!tally)
        return fail_no_memory();
    analysis->tallies[analysis->tally_count++] = tally;
    return GPUGAUGE_OK;
}

static struct series *find_series(const struct analysis *analysis,
                                  const struct gpugauge_reading *reading)
{
    struct series *series =
        reading->series < analysis->series_capacity ? analysis->series[reading->series] : NULL;

    while (series && series->device != reading->device)
        series = series->next_of_number;
    return series;
}

/* `*out` stays NULL for a device that is not measured. */
static int add_series(struct analysis *analysis, const struct gpugauge_reading *reading,
                      struct series **out)
{
    struct tally *tally = find_tally(analysis, reading->device);

    if (!tally)
        return GPUGAUGE_OK;
    if (ARRAY_RESERVE(analysis->series, analysis->series_capacity, (size_t)reading->series + 1))
        return GPUGAUGE_E_SYSTEM;

    struct series *series = tally_add_series(tally, reading);

    if (!series)
        return fail_no_memory();
    series->next_of_number = analysis->series[reading->series];
    *out = analysis->series[reading->series] = series;
    return GPUGAUGE_OK;
}

int analysis_feed(struct analysis *analysis, const struct gpugauge_reading *readings, size_t count)
{
    for (const struct gpugauge_reading *reading = readings; reading < readings + count; reading++) {
        struct series *series = find_series(analysis, reading);

        if (!series && add_series(analysis, reading, &series))
            return GPUGAUGE_E_SYSTEM;
        if (series)
            series_feed(series, &analysis->region, reading);
    }
    return GPUGAUGE_OK;
}

void analysis_set_end(struct analysis *analysis, int64_t end_ns)
{
    analysis->region.end_ns = MAX(end_ns, analysis->region.begin_ns);
}

/* A device that supports nothing of what is watched says so once, and is never heard again. */
static bool has_passed(const struct tally *tally, struct period region)
{
    bool falls_silent = tally->series && !tally->expected;

    return falls_silent ||
           (tally->heard_ns >= region.end_ns && sensors_has_passed(&tally->sensors, region));
}

bool analysis_is_complete(const struct analysis *analysis)
{
    for (size_t i = 0; i < analysis->tally_count; i++) {
        if (!has_passed(analysis->tallies[i], analysis->region))
            return false;
    }
    return analysis->region.end_ns != NEVER;
}

int analysis_add_reason(struct analysis *analysis, const struct gpugauge_reason *reason)
{
    draft_add_reason(analysis->draft, reason);
    return analysis->draft->status;
}

void analysis_add_dropped(struct analysis *analysis, uint64_t count)
{
    analysis->dropped += count;
}

/* The counter's increase is the energy, placed as carefully, or else it is not to be believed. */
static bool settle_energy_counter(struct gpugauge_statistics *statistics,
                                  const struct metering *metering)
{
    statistics->increase = metering->energy.joules;
    statistics->rate = metering->watts;
    return metering->known && metering->energy.method == GPUGAUGE_ENERGY_COUNTER;
}

static void write_statistics(struct analysis *analysis, const struct tally *tally,
                             const struct metering *metering, struct gpugauge_device_result *result)
{
    struct draft *draft = analysis->draft;
    size_t count = 0;

    for (const struct series *series = tally->series; series; series = series->next_of_tally)
        count++;

    struct gpugauge_statistics *next = draft_keep(draft, NULL, count * sizeof(*next));
    const struct gpugauge_statistics **list = draft_keep(draft, NULL, count * sizeof(*list));

    if (!next || !list)
        return;
    result->statistics = list;
    for (const struct series *series = tally->series; series; series = series->next_of_tally) {
        if (series_finish(series, analysis->region, next) &&
            (series->metric->id != METRIC_ENERGY || settle_energy_counter(next, metering)))
            list[result->statistics_count++] = next++;
    }
}

static bool has_partition(const struct analysis *analysis, const struct gpugauge_device *gpu)
{
    for (size_t i = 0; i < analysis->tally_count; i++) {
        if (analysis->tallies[i]->device->parent == gpu)
            return true;
    }
    return false;
}

static void write_device(struct analysis *analysis, const struct tally *tally,
                         struct gpugauge_device_result *result)
{
    static const struct reason_kind whole = { "whole_gpu", NOTE,
                                              "keep others off its other partitions" };
    struct draft *draft = analysis->draft;
    bool is_gpu = tally->device->kind == GPUGAUGE_DEVICE_GPU;
    struct metering metering = { .known = false };
    struct evidence evidence = { draft, tally, result, &metering };

    *result = (struct gpugauge_device_result){ .device = tally->device };
    if (is_gpu)
        metering = sensors_finish(&tally->sensors, analysis->region, draft->result.seconds);
    if (metering.known)
        result->energy = draft_keep(draft, &metering.energy, sizeof(metering.energy));
    write_statistics(analysis, tally, &metering, result);
    judge_conditions(&evidence);
    if (is_gpu)
        judge_measurement(&evidence);
    if (metering.known && has_partition(analysis, tally->device))
        evidence_report(&evidence, whole, "its energy is the whole GPU's, not one partition's");
}

static void write_devices(struct analysis *analysis)
{
    struct draft *draft = analysis->draft;
    size_t count = analysis->tally_count;
    struct hosted_result *results = draft_keep(draft, NULL, count * sizeof(*results));
    const struct gpugauge_device_result **list = draft_keep(draft, NULL, count * sizeof(*list));

    if (!results || !list)
        return;
    for (size_t i = 0; i < count; i++) {
        results[i].host = analysis->tallies[i]->host;
        write_device(analysis, analysis->tallies[i], &results[i].result);
        list[i] = &results[i].result;
    }
    draft->result.devices = list;
    draft->result.device_count = count;
}

static bool share_host(const struct gpugauge_device_result *a,
                       const struct gpugauge_device_result *b)
{
    const char *one = device_result_get_host(a);
    const char *other = device_result_get_host(b);

    return strcmp(one ? one : "", other ? other : "") == 0;
}

/* Whether the sensor of `a` covers `b`. */
static bool covers(const struct gpugauge_device_result *a, const struct gpugauge_device_result *b)
{
    const struct gpugauge_device *gpu = device_physical(b->device);

    return a->device == gpu ||
           (gpu->power_domain[0] && strcmp(a->device->power_domain, gpu->power_domain) == 0 &&
            share_host(a, b));
}

/* The device whose energy stands for this one's in the total, or NULL if none has any. */
static const struct gpugauge_device_result *find_payer(const struct gpugauge_result *result,
                                                       const struct gpugauge_device_result *device)
{
    const struct gpugauge_device_result *payer = NULL;

    for (size_t i = 0; i < result->device_count; i++) {
        const struct gpugauge_device_result *each = result->devices[i];

        if (each->energy && covers(each, device) &&
            (!payer || (payer->energy->partial && !each->energy->partial)))
            payer = each;
    }
    return payer;
}

static void write_total(struct draft *draft)
{
    struct gpugauge_result *result = &draft->result;
    struct gpugauge_energy total = { 0 };

    for (size_t i = 0; i < result->device_count; i++) {
        const struct gpugauge_device_result *device = result->devices[i];
        const struct gpugauge_device_result *payer = find_payer(result, device);

        if (payer == device)
            energy_add(&total, device->energy);
        total.partial |= !payer && device->device->kind != GPUGAUGE_DEVICE_NIC;
    }
    if (total.joules == 0)
        return;
    result->energy = draft_keep(draft, &total, sizeof(total));
    if (result->iterations > 0) {
        total = energy_scale(total, 1 / (double)result->iterations);
        result->energy_per_iteration = draft_keep(draft, &total, sizeof(total));
    }
}

static void judge_region(const struct analysis *analysis)
{
    char text[96];
    struct gpugauge_reason reason = { .text = text, .effect = GPUGAUGE_EFFECT_INCONCLUSIVE };

    if (analysis->tally_count == 0) {
        reason.code = "no_devices";
        reason.remedy = "'gpugauge status' says what was looked for";
        text_copy(text, sizeof(text), "there was no device to measure");
        draft_add_reason(analysis->draft, &reason);
    }
    if (analysis->dropped > 0) {
        reason.code = "lost_samples";
        reason.remedy = "sample less often, or leave the sampler more of a core";
        text_format(text, sizeof(text), "%" PRIu64 " readings were dropped unread",
                    analysis->dropped);
        draft_add_reason(analysis->draft, &reason);
    }
}

/* One that sleeps beside those at work is only a note. */
static void judge_sleep(const struct analysis *analysis)
{
    static const struct gpugauge_reason reason = {
        .code = "all_asleep",
        .text = "no GPU was awake to be measured",
        .remedy = "check that the work runs on a GPU, and on one of these",
        .effect = GPUGAUGE_EFFECT_INCONCLUSIVE,
    };
    bool any_slept = false;

    for (size_t i = 0; i < analysis->tally_count; i++) {
        const struct tally *tally = analysis->tallies[i];

        if (tally->device->kind == GPUGAUGE_DEVICE_GPU && !tally->slept)
            return;
        any_slept |= tally->slept;
    }
    if (any_slept && !analysis->draft->result.energy)
        draft_add_reason(analysis->draft, &reason);
}

int analysis_finish(struct analysis *analysis, const struct region_label *label,
                    struct gpugauge_result **out)
{
    struct draft *draft = analysis->draft;
    struct gpugauge_result *result = &draft->result;

    result->name = draft_keep_text(draft, label->name ? label->name : "");
    result->begin_ns = analysis->region.begin_ns;
    result->end_ns = analysis->region.end_ns;
    result->seconds =
        label->seconds > 0 ? label->seconds : (double)period_length(analysis->region) / SECOND;
    result->iterations = label->iterations;
    result->seconds_per_iteration =
        label->iterations ? result->seconds / (double)label->iterations : NAN;
    judge_region(analysis);
    write_devices(analysis);
    write_total(draft);
    judge_sleep(analysis);
    if (draft->status)
        return draft->status;
    analysis->draft = NULL;
    *out = result;
    return GPUGAUGE_OK;
}
