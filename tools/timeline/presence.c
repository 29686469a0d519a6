#include "timeline/presence.h"

#include "drivers/driver.h"

enum { SILENT_INTERVALS = 4 };

static int64_t get_longest_pause(const struct presence *presence)
{
    return presence->pace_ns ? MAX(SILENT_INTERVALS * presence->pace_ns, DRIVER_DEADLINE) : NEVER;
}

/* A slower pace is believed after a few intervals. */
static void learn_pace(struct presence *presence, const struct gpugauge_reading *reading)
{
    if (reading->status || reading->time_ns <= presence->paced_ns ||
        (presence->paced_ns && reading->series != presence->pacer))
        return;
    if (presence->paced_ns)
        presence->pace_ns = MIN(reading->time_ns - presence->paced_ns, get_longest_pause(presence));
    presence->pacer = reading->series;
    presence->paced_ns = reading->time_ns;
}

struct absence presence_follow(struct presence *presence, const struct gpugauge_reading *reading)
{
    struct absence *current = &presence->current;
    struct absence ended = { 0 };
    int64_t heard_ns = current->period.end_ns;

    /* The absence of one value says nothing of the device. */
    if (reading->metric->kind == GPUGAUGE_METRIC_EVENT ||
        (reading->status && !status_is_device_state(reading->status)))
        return ended;
    if (reading->time_ns > heard_ns) {
        if (!current->state && reading->time_ns - heard_ns > get_longest_pause(presence))
            *current = (struct absence){ { heard_ns }, ABSENCE_SILENT };
        current->period.end_ns = reading->time_ns;
        if (reading->status != current->state) {
            ended = *current;
            *current = (struct absence){ { reading->time_ns, reading->time_ns }, reading->status };
        }
    }
    learn_pace(presence, reading);
    return ended;
}

const char *absence_name(int state)
{
    return state == ABSENCE_SILENT ? "silent" : gpugauge_status_name(state);
}
