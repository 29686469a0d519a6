#include "analysis/tally.h"

#include <stdlib.h>

#include "analysis/xid.h"

struct tally *tally_new(const struct gpugauge_device *device, const char *host)
{
    struct tally *tally = malloc(sizeof(*tally));

    if (tally)
        *tally = (struct tally){
            .device = device,
            .host = host,
            .sensors.device = device,
            .trend.celsius = NAN,
            .heard_ns = INT64_MIN,
            .lost_ns = NEVER,
        };
    return tally;
}

void tally_free(struct tally *tally)
{
    for (struct series *series = tally->series, *next; series; series = next) {
        next = series->next_of_tally;
        free(series);
    }
    free(tally);
}

struct series *tally_add_series(struct tally *tally, const struct gpugauge_reading *reading)
{
    struct series *series = calloc(1, sizeof(*series));
    struct series **place = &tally->series;

    if (!series)
        return NULL;
    while (*place && (*place)->metric->id <= reading->metric->id)
        place = &(*place)->next_of_tally;
    series->tally = tally;
    series->device = tally->device;
    series->metric = reading->metric;
    series->instance = reading->instance;
    series->lost_since_ns = NEVER;
    series->next_of_tally = *place;
    *place = series;

    /* Drivers refresh a device's other gauges along with its power. */
    if (reading->metric->kind == GPUGAUGE_METRIC_GAUGE)
        series->gauge.update_ns = device_physical(tally->device)->power_timing.update_ns;
    if (reading->metric->id == METRIC_POWER)
        series->gauge.window_ns = tally->device->power_timing.window_ns;
    return series;
}

/* One failed read costs one sample, so a device is lost only once a second read agrees. */
static void note_failure(struct series *series, const struct period *region,
                         const struct gpugauge_reading *reading)
{
    struct tally *tally = series->tally;
    int64_t now = reading->time_ns;

    tally->slept |= reading->status == GPUGAUGE_E_ASLEEP && period_has(*region, now);
    if (reading->status != GPUGAUGE_E_LOST)
        return;
    if (series->lost_since_ns == NEVER)
        series->lost_since_ns = now;
    else if (series->lost_since_ns <= region->end_ns && now >= region->begin_ns)
        tally->lost_ns = MIN(tally->lost_ns, series->lost_since_ns);
}

static void note_xid(struct tally *tally, uint64_t code)
{
    if (!tally->worst_xid || xid_describe(tally->device, code)->severity >
                                 xid_describe(tally->device, tally->worst_xid)->severity)
        tally->worst_xid = code;
}

/* The few metrics that say more together than each does alone. */
static void relate(struct tally *tally, const struct period *region,
                   const struct gpugauge_reading *reading)
{
    int64_t now = reading->time_ns;

    switch (reading->metric->id) {
    case METRIC_POWER_LIMIT:
        tally->sensors.limit_watts = MAX(tally->sensors.limit_watts, reading->value);
        break;
    case METRIC_TEMPERATURE:
        tally->trend.celsius = reading->value;
        break;
    case METRIC_UTILIZATION:
        trend_feed_utilization(&tally->trend, MIN(now, region->end_ns), reading->value);
        break;
    case METRIC_CLOCK_CORE:
        if (period_has(*region, now))
            trend_feed_clock(&tally->trend, now, reading->value);
        break;
    case METRIC_XID_EVENT:
        if (period_has(*region, now))
            note_xid(tally, reading->integer);
        break;
    default:
        break;
    }
}

void series_feed(struct series *series, const struct period *region,
                 const struct gpugauge_reading *reading)
{
    struct tally *tally = series->tally;
    const struct gpugauge_metric *metric = series->metric;

    tally->heard_ns = MAX(tally->heard_ns, reading->time_ns);
    tally->expected |= !status_is_refusal(reading->status);
    if (reading->status) {
        note_failure(series, region, reading);
    } else {
        series->lost_since_ns = NEVER;
        relate(tally, region, reading);
    }

    if (metric->id == METRIC_POWER)
        sensors_feed_power(&tally->sensors, region, reading);
    else if (metric->id == METRIC_ENERGY)
        sensors_feed_counter(&tally->sensors, region, reading);

    if (metric->kind == GPUGAUGE_METRIC_GAUGE)
        gauge_feed(&series->gauge, region, reading);
    else if (metric->kind == GPUGAUGE_METRIC_COUNTER)
        counter_feed(&series->counter, region, reading);
    else
        series->events += !reading->status && period_has(*region, reading->time_ns);
}

bool series_finish(const struct series *series, struct period region,
                   struct gpugauge_statistics *statistics)
{
    *statistics = (struct gpugauge_statistics){
        .metric = series->metric,
        .instance = series->instance,
        .mean = NAN,
        .min = NAN,
        .max = NAN,
        .deviation = NAN,
        .increase = NAN,
        .rate = NAN,
    };
    if (series->metric->kind == GPUGAUGE_METRIC_GAUGE)
        return gauge_finish(&series->gauge, region, statistics);
    if (series->metric->kind == GPUGAUGE_METRIC_COUNTER)
        return counter_finish(&series->counter, statistics);
    statistics->samples = series->events;
    return series->events > 0;
}
