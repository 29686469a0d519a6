/* What a recording says besides its devices and readings, for its writer and its reader. */
#pragma once

#include <gpugauge.h>

struct recording_facts {
    char host[256];
    char job[64]; /* The scheduler's, or "". */
    bool simulated;
    int64_t period_ns;
    int64_t unix_offset_ns; /* From CLOCK_BOOTTIME, as is the next. */
    int64_t monotonic_offset_ns;
};

enum { WHOLE_RUN = 0 }; /* The number of the region that the others lie in. */

struct recorded_region {
    uint64_t number;
    const char *name;
    int64_t begin_ns;
    int64_t end_ns; /* NEVER while it is open. */
    double seconds; /* As in struct region_label, as is the next. */
    uint64_t iterations;
};

/* One that the readings do not show. */
struct recorded_reason {
    uint64_t region;
    struct gpugauge_reason reason; /* Its device is set by enrolment, and not written. */
    const char *device;            /* Its id in the file, or NULL. */
};

/* Readings that were lost at some time between these two. */
struct recorded_drop {
    int64_t begin_ns;
    int64_t end_ns;
    uint64_t readings;
};

/* Start from all zeros. It owns copies of its strings. */
struct annotations {
    struct recorded_region *regions;
    size_t region_count;
    size_t region_capacity;
    struct recorded_reason *reasons;
    size_t reason_count;
    size_t reason_capacity;
    struct recorded_drop *drops;
    size_t drop_count;
    size_t drop_capacity;
};

/* These stop the program if memory runs out. */
void annotations_add_region(struct annotations *annotations, struct recorded_region region);
void annotations_add_reason(struct annotations *annotations, struct recorded_reason reason);
void annotations_add_drop(struct annotations *annotations, struct recorded_drop drop);
void annotations_clear(struct annotations *annotations);
