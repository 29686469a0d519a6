/* When a sensor updated, from when its value was seen to change. */
#pragma once

#include "analysis/period.h"

struct update {
    int64_t time_ns;
    int64_t jitter_ns; /* It may have been this much earlier or later. */
    double value;
};

/* Start from all zeros. */
struct cadence {
    bool started;
    struct update latest;
    int64_t polled_ns;

    /* What the changes say of the sensor's period. */
    int64_t changed_ns;
    int64_t shortest_ns;
    unsigned flickers;
};

enum { MOST_UPDATES_PER_POLL = 2 };

/* Take in a good poll, later than the last. Returns how many updates it brought to light. */
size_t cadence_poll(struct cadence *cadence, int64_t declared_ns, int64_t now, double value,
                    struct update updates[MOST_UPDATES_PER_POLL]);

/* The update that a poll found, given that it is not the one which the poll before it found. */
struct update cadence_place(const struct cadence *cadence, int64_t period_ns, int64_t now,
                            double value);
