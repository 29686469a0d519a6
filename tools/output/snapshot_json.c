#include "output/snapshot_json.h"

#include "model/attributes.h"

/* The value of a metric, or an object of its instances that have one. NULL if none has. */
static json_t *json_of_metric(const struct gpugauge_reading *readings, size_t count)
{
    json_t *instances = NULL;

    if (!readings->instance)
        return readings->status ? NULL : json_of_reading(readings);
    for (size_t i = 0; i < count; i++) {
        if (readings[i].status)
            continue;
        if (!instances)
            instances = json_object();
        json_put(instances, readings[i].instance, json_of_reading(&readings[i]));
    }
    return instances;
}

json_t *json_of_span(const struct gpugauge_snapshot *snapshot, const struct snapshot_span *span)
{
    const struct gpugauge_reading *end = &snapshot->readings[span->first + span->count];
    json_t *device = json_of_device(span->device);

    json_put(device, "state", json_of_text(gpugauge_status_name(span->state)));

    json_t *metrics = json_put(device, "metrics", json_object());
    json_t *missing = json_put(device, "missing", json_object());

    for (const struct gpugauge_reading *first = end - span->count, *next; first < end;
         first = next) {
        for (next = first + 1; next < end && next->metric == first->metric; next++)
            continue;

        json_t *value = json_of_metric(first, (size_t)(next - first));

        if (value)
            json_put(metrics, first->metric->name, value);
        else
            json_put(missing, first->metric->name,
                     json_string(gpugauge_status_name(first->status)));
    }
    return device;
}

json_t *json_of_snapshot(const struct gpugauge_context *context,
                         const struct gpugauge_snapshot *snapshot, int64_t time_ns)
{
    json_t *document = json_of_header(context, time_ns);
    json_t *devices = json_put(document, "devices", json_array());

    for (size_t i = 0; i < snapshot->span_count; i++)
        json_push(devices, json_of_span(snapshot, &snapshot->spans[i]));
    return document;
}

json_t *json_of_attributes(const struct gpugauge_attributes *attributes)
{
    json_t *object = json_object();

    for (size_t i = 0; attributes && i < attributes->count; i++)
        json_put(object, attributes->items[i].key, json_of_text(attributes->items[i].value));
    return object;
}
