#include "sampling/snapshot.h"

#include <stdlib.h>
#include <string.h>

#include "os/error.h"
#include "sampling/plan.h"

static int lay_out_metric(struct gpugauge_snapshot *snapshot, struct binding *binding, int64_t now)
{
    bool settled = binding->settled;
    size_t channels = settled ? binding->count : 0;
    int status =
        ARRAY_RESERVE(snapshot->readings, snapshot->capacity, snapshot->count + MAX(channels, 1));

    if (status)
        return status;
    if (channels == 0)
        snapshot->readings[snapshot->count++] = plan_absent_reading(
            binding, settled ? GPUGAUGE_E_UNSUPPORTED : GPUGAUGE_E_PENDING, now);
    for (size_t i = 0; i < channels; i++)
        snapshot->readings[snapshot->count++] =
            plan_unread_reading(binding->channels[i], GPUGAUGE_E_PENDING, now);
    return GPUGAUGE_OK;
}

int snapshot_lay_out(struct gpugauge_snapshot *snapshot, const struct selection *selection,
                     int64_t now)
{
    int status = ARRAY_RESERVE(snapshot->spans, snapshot->span_capacity, selection->devices.count);

    snapshot->count = 0;
    snapshot->span_count = 0;
    for (size_t i = 0; !status && i < selection->devices.count; i++) {
        struct gpugauge_device *device = selection->devices.items[i];
        struct metric_set wanted = selection_get_metrics(selection, device);
        size_t first = snapshot->count;

        if (device->retired)
            continue;
        FOR_EACH_METRIC (id, &wanted) {
            if (!status && catalogue[id].kind != GPUGAUGE_METRIC_EVENT)
                status = lay_out_metric(snapshot, &device->bindings[id], now);
        }
        snapshot->spans[snapshot->span_count++] = (struct snapshot_span){
            .device = device, .first = first, .count = snapshot->count - first
        };
    }
    return status;
}

static bool is_from_slow_source(const struct gpugauge_reading *reading)
{
    const struct channel *channel = reading_find_channel(reading);

    return channel && channel->source->lane == LANE_SLOW;
}

static int judge_state(const struct gpugauge_reading *readings, size_t count)
{
    const struct gpugauge_reading *newest_down = NULL;
    int64_t newest_answer = INT64_MIN;
    bool fast_late = false;
    bool any_late = false;

    for (const struct gpugauge_reading *reading = readings; reading < readings + count; reading++) {
        if (reading->status == GPUGAUGE_OK) {
            newest_answer = MAX(newest_answer, reading->time_ns);
        } else if (reading->status == GPUGAUGE_E_TIMEOUT) {
            any_late = true;
            fast_late = fast_late || !is_from_slow_source(reading);
        } else if (status_is_device_state(reading->status)) {
            if (!newest_down || reading->time_ns > newest_down->time_ns)
                newest_down = reading;
        }
    }
    if (newest_down)
        return newest_down->status;
    return fast_late || (any_late && newest_answer == INT64_MIN) ? GPUGAUGE_E_TIMEOUT : GPUGAUGE_OK;
}

void snapshot_settle(struct gpugauge_snapshot *snapshot)
{
    for (size_t i = 0; i < snapshot->span_count; i++) {
        struct snapshot_span *span = &snapshot->spans[i];
        struct gpugauge_reading *readings = &snapshot->readings[span->first];

        span->state = judge_state(readings, span->count);
        for (size_t k = 0; span->state && k < span->count; k++) {
            if (readings[k].status == GPUGAUGE_OK || readings[k].status == GPUGAUGE_E_PENDING)
                reading_fail(&readings[k], span->state);
        }
    }
}

void snapshot_clear(struct gpugauge_snapshot *snapshot)
{
    free(snapshot->readings);
    free(snapshot->spans);
    *snapshot = (struct gpugauge_snapshot){ 0 };
}

const struct gpugauge_reading *snapshot_find(const struct gpugauge_snapshot *snapshot,
                                             const struct snapshot_span *span,
                                             enum metric_id metric, size_t *instances)
{
    size_t end = span->first + span->count;
    size_t first = span->first;
    size_t count = 0;

    while (first < end && snapshot->readings[first].metric->id != metric)
        first++;
    while (first + count < end && snapshot->readings[first + count].metric->id == metric)
        count++;
    if (instances)
        *instances = count;
    return count > 0 ? &snapshot->readings[first] : NULL;
}

const struct gpugauge_reading *
gpugauge_snapshot_get_readings(const struct gpugauge_snapshot *snapshot)
{
    return snapshot->readings;
}

size_t gpugauge_snapshot_get_count(const struct gpugauge_snapshot *snapshot)
{
    return snapshot->count;
}

static const struct snapshot_span *find_span(const struct gpugauge_snapshot *snapshot,
                                             const struct gpugauge_device *device)
{
    for (size_t i = 0; i < snapshot->span_count; i++) {
        if (snapshot->spans[i].device == device)
            return &snapshot->spans[i];
    }
    error_set("%s is not in this snapshot", device ? device->id : "a null device");
    return NULL;
}

int gpugauge_snapshot_get_value(const struct gpugauge_snapshot *snapshot,
                                const struct gpugauge_device *device, const char *metric,
                                const char *instance, double *value)
{
    const struct snapshot_span *span = find_span(snapshot, device);
    const struct gpugauge_metric *row;
    size_t count;

    if (!span || gpugauge_catalogue_find_metric(metric, &row))
        return GPUGAUGE_E_NOT_FOUND;
    if (instance && !row->instance_label)
        return fail(GPUGAUGE_E_ARGUMENT, "%s has no instances, so no '%s'", row->name, instance);

    const struct gpugauge_reading *reading = snapshot_find(snapshot, span, row->id, &count);

    if (!reading)
        return fail(GPUGAUGE_E_NOT_FOUND, "%s was not asked of %s", row->name, device->id);
    for (; count > 0; count--, reading++) {
        if (instance && reading->instance && strcmp(instance, reading->instance) != 0)
            continue;
        if (reading->status)
            return fail(reading->status, "%s has no %s: %s", device->id, row->name,
                        gpugauge_status_name(reading->status));
        *value = reading->value;
        return GPUGAUGE_OK;
    }
    return fail(GPUGAUGE_E_UNSUPPORTED, "%s has no %s for '%s'", device->id, row->name, instance);
}

int gpugauge_snapshot_get_state(const struct gpugauge_snapshot *snapshot,
                                const struct gpugauge_device *device)
{
    const struct snapshot_span *span = find_span(snapshot, device);

    return span ? span->state : GPUGAUGE_E_NOT_FOUND;
}
