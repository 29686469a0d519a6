#include "output/overview.h"

#include <string.h>

#include "model/throttle.h"
#include "os/text.h"

static struct label label_of(const char *text)
{
    struct label label;

    text_copy(label.text, sizeof(label.text), text);
    return label;
}

static const struct gpugauge_reading *find_value(const struct gpugauge_snapshot *snapshot,
                                                 const struct snapshot_span *span,
                                                 enum metric_id metric)
{
    const struct gpugauge_reading *reading = snapshot_find(snapshot, span, metric, NULL);

    return reading && !reading->status ? reading : NULL;
}

static struct label cell(const struct gpugauge_reading *value, const struct gpugauge_reading *limit)
{
    if (!value)
        return label_of("-");
    if (!limit || limit->value == 0)
        return human_reading(value);
    return human_fraction(value->metric->unit, value->value, limit->value);
}

static void show_throttling(struct overview *overview, const struct gpugauge_reading *causes,
                            size_t count)
{
    /* The first that applies is shown. A cause stands for those that start with it. */
    static const struct {
        const char *cause;
        const char *text;
        enum color color;
    } shown[] = {
        { CAUSE_THERMAL, "too hot", COLOR_BAD },    { CAUSE_POWER_BRAKE, "braked", COLOR_BAD },
        { CAUSE_HARDWARE, "slowed", COLOR_BAD },    { CAUSE_POWER, "at cap", COLOR_WARNING },
        { CAUSE_CURRENT, "at cap", COLOR_WARNING },
    };

    for (size_t i = 0; i < ARRAY_LEN(shown); i++) {
        for (size_t k = 0; k < count; k++) {
            if (causes[k].integer && text_after(causes[k].instance, shown[i].cause)) {
                overview->state = label_of(shown[i].text);
                overview->state_color = shown[i].color;
                return;
            }
        }
    }
}

static void show_ports(struct overview *overview, const struct gpugauge_snapshot *snapshot,
                       const struct snapshot_span *span)
{
    size_t ports;
    size_t speed_count;
    const struct gpugauge_reading *up = snapshot_find(snapshot, span, METRIC_RDMA_UP, &ports);
    const struct gpugauge_reading *speeds =
        snapshot_find(snapshot, span, METRIC_RDMA_SPEED, &speed_count);
    double bits_per_second = 0;
    bool any_up = false;

    if (!up || up->status)
        return;
    for (size_t i = 0; i < ports; i++) {
        any_up = any_up || up[i].integer;
        if (up[i].integer && speed_count == ports && !speeds[i].status)
            bits_per_second += 8 * speeds[i].value;
    }
    overview->state = label_of(any_up ? "up" : "down");
    overview->state_color = any_up ? COLOR_GOOD : COLOR_WARNING;
    if (bits_per_second > 0)
        text_append(overview->state.text, sizeof(overview->state.text), " %gG",
                    bits_per_second / 1e9);
}

struct overview overview_of(const struct gpugauge_snapshot *snapshot,
                            const struct snapshot_span *span)
{
    struct overview overview = {
        .power = cell(find_value(snapshot, span, METRIC_POWER),
                      find_value(snapshot, span, METRIC_POWER_LIMIT)),
        .temperature = cell(find_value(snapshot, span, METRIC_TEMPERATURE), NULL),
        .load = cell(find_value(snapshot, span, METRIC_UTILIZATION), NULL),
        .clock = cell(find_value(snapshot, span, METRIC_CLOCK_CORE), NULL),
        .memory = cell(find_value(snapshot, span, METRIC_MEMORY_USED),
                       find_value(snapshot, span, METRIC_MEMORY_TOTAL)),
        .state = label_of(gpugauge_status_name(span->state)),
        .state_color = COLOR_GOOD,
    };
    size_t count;
    const struct gpugauge_reading *causes =
        snapshot_find(snapshot, span, METRIC_THROTTLE_STATE, &count);

    if (span->state)
        overview.state_color = span->state == GPUGAUGE_E_ASLEEP ? COLOR_FAINT : COLOR_BAD;
    else if (span->device->kind == GPUGAUGE_DEVICE_NIC)
        show_ports(&overview, snapshot, span);
    else
        show_throttling(&overview, causes, count);
    return overview;
}

void overview_print(FILE *stream, const struct gpugauge_snapshot *snapshot)
{
    static const struct column columns[] = {
        { "ID", COLUMN_LEFT },      { "NAME", COLUMN_SHORTENED }, { "POWER", COLUMN_RIGHT },
        { "TEMP", COLUMN_RIGHT },   { "LOAD", COLUMN_RIGHT },     { "CLOCK", COLUMN_RIGHT },
        { "MEMORY", COLUMN_RIGHT }, { "STATE", COLUMN_LEFT },
    };
    struct table *table = table_new(stream, columns, ARRAY_LEN(columns));

    for (size_t i = 0; i < snapshot->span_count; i++) {
        const struct snapshot_span *span = &snapshot->spans[i];
        struct overview overview = overview_of(snapshot, span);

        table_put(table, "%s", span->device->id);
        table_put(table, "%s", human_product(span->device).text);
        table_put(table, "%s", overview.power.text);
        table_put(table, "%s", overview.temperature.text);
        table_put(table, "%s", overview.load.text);
        table_put(table, "%s", overview.clock.text);
        table_put(table, "%s", overview.memory.text);
        table_put(table, "%s", overview.state.text);
        table_color(table, overview.state_color);
    }
    table_print(table);
}
