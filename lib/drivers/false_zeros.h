/* After some faults a GPU's profiling counters stay at 0, and no call says so. */
#pragma once

#include "os/clock.h"

/* Utilization is a mean over up to a second, so it may trail the counters by that long. */
#define FALSE_ZERO_PATIENCE (2 * SECOND)

enum { FALSE_ZERO_BUSY_PERCENT = 50 };

/*
 * Whether to disbelieve them. `is_suspect`: they are all 0 while the GPU is that busy. `*since_ns`
 * keeps since when that has been so, and starts at 0.
 */
static inline bool zeros_are_false(int64_t *since_ns, bool is_suspect, int64_t now)
{
    if (!is_suspect)
        *since_ns = 0;
    else if (*since_ns == 0)
        *since_ns = now;
    return is_suspect && now - *since_ns >= FALSE_ZERO_PATIENCE;
}
