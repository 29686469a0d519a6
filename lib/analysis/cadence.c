#include "analysis/cadence.h"

#include <math.h>

/* NVIDIA's driver refreshes its cache this rarely on some boards. Slower changes are the load's. */
#define SLOWEST_PERIOD (600 * MILLISECOND)

/* A change this small is the sensor's noise, which comes with every update whatever the load. */
#define FLICKER 0.02
enum { FLICKERS_TO_TRUST = 4 };

/* The time between updates: `declared_ns`, unless the sensor has shown itself to be slower. */
static int64_t get_period(const struct cadence *cadence, int64_t declared_ns)
{
    bool trusted = cadence->flickers >= FLICKERS_TO_TRUST && cadence->shortest_ns <= SLOWEST_PERIOD;

    return trusted ? MAX(declared_ns, cadence->shortest_ns) : declared_ns;
}

/* Two changes were at least as far apart as the poll that saw one and the last to miss the next. */
static void learn_from_change(struct cadence *cadence, int64_t now, double value)
{
    int64_t held_ns = cadence->polled_ns - cadence->changed_ns;

    if (cadence->changed_ns == NEVER) {
        cadence->shortest_ns = NEVER;
    } else {
        cadence->shortest_ns = MIN(cadence->shortest_ns, held_ns);
        if (cadence->flickers < FLICKERS_TO_TRUST)
            cadence->flickers += fabs(value - cadence->latest.value) < FLICKER * value;
    }
    cadence->changed_ns = now;
}

struct update cadence_place(const struct cadence *cadence, int64_t period_ns, int64_t now,
                            double value)
{
    int64_t doubt_ns = cadence->started ? MIN(now - cadence->polled_ns, period_ns) : period_ns;

    return (struct update){ now - doubt_ns / 2, doubt_ns / 2, value };
}

size_t cadence_poll(struct cadence *cadence, int64_t declared_ns, int64_t now, double value,
                    struct update updates[MOST_UPDATES_PER_POLL])
{
    int64_t period_ns = get_period(cadence, declared_ns);
    struct update latest = cadence->latest;
    bool changed = cadence->started && value != latest.value;
    size_t count = 0;

    if (!cadence->started || changed || now - cadence->polled_ns >= period_ns) {
        struct update found = cadence_place(cadence, period_ns, now, value);

        /* The update before this one gave the old value again, and so passed unseen. */
        latest.time_ns = MIN(found.time_ns - period_ns, cadence->polled_ns - period_ns / 2);
        latest.jitter_ns = found.jitter_ns;
        if (cadence->started && latest.time_ns - cadence->latest.time_ns > period_ns / 2)
            updates[count++] = latest;
        updates[count++] = found;
    } else if (now - latest.time_ns >= 2 * period_ns) {
        /* A repeat counts a period late: until then it may be an update that is a little slow. */
        updates[count++] = (struct update){ latest.time_ns + period_ns, 0, value };
    }

    if (!cadence->started)
        cadence->changed_ns = NEVER;
    if (changed)
        learn_from_change(cadence, now, value);
    if (count > 0)
        cadence->latest = updates[count - 1];
    cadence->started = true;
    cadence->polled_ns = now;
    return count;
}
