/* A stretch of time. A region's ends at NEVER until its end is known. */
#pragma once

#include "os/clock.h"
#include "os/util.h"

struct period {
    int64_t begin_ns;
    int64_t end_ns;
};

static inline double to_seconds(int64_t ns)
{
    return (double)ns * 1e-9;
}

static inline int64_t midpoint(int64_t earlier_ns, int64_t later_ns)
{
    return earlier_ns + (later_ns - earlier_ns) / 2;
}

static inline int64_t period_length(struct period period)
{
    return period.end_ns - period.begin_ns;
}

static inline int64_t period_middle(struct period period)
{
    return midpoint(period.begin_ns, period.end_ns);
}

static inline bool period_has(struct period period, int64_t time_ns)
{
    return time_ns >= period.begin_ns && time_ns <= period.end_ns;
}

/* How long the two share, or 0. */
static inline int64_t period_overlap(struct period a, struct period b)
{
    return MAX(MIN(a.end_ns, b.end_ns) - MAX(a.begin_ns, b.begin_ns), 0);
}

/* How far a time lies outside, or 0. */
static inline int64_t period_distance(struct period period, int64_t time_ns)
{
    return time_ns < period.begin_ns ? period.begin_ns - time_ns : MAX(time_ns - period.end_ns, 0);
}
