/* What one process takes of one device, as a driver reports it. */
#pragma once

#include <gpugauge.h>

enum { USAGE_UNKNOWN = -1 };

struct usage {
    const struct gpugauge_device *device;
    uint32_t pid; /* In the host's namespace, which need not be ours. */

    /* Each may be USAGE_UNKNOWN. */
    int64_t memory_bytes;
    int64_t engine_ns; /* Cumulative, as is the next. */
    int64_t sdma_ns;
    double utilization_ratio;

    bool graphics_only; /* It draws, and has no compute context. */
};

struct usage_list {
    struct usage *items;
    size_t count;
    size_t capacity;
};

/* The entry for a pid on a device, added with all unknown if it is new. NULL if memory runs out. */
struct usage *usage_list_get(struct usage_list *list, const struct gpugauge_device *device,
                             uint32_t pid);
void usage_list_clear(struct usage_list *list);

/* Add to a total, where either may be USAGE_UNKNOWN. */
void usage_add(int64_t *total, int64_t amount);
