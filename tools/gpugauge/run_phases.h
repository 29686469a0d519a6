/* The regions of a run: the whole of it, and then those that its command marks. */
#pragma once

#include <gpugauge.h>

#include "gpugauge/run_lock.h"
#include "regions/marks.h"

struct phase {
    char *name;
    uint64_t thread; /* That marked its begin. */
    int64_t begin_ns;
    int64_t end_ns;                 /* 0 while it is open. */
    struct gpugauge_region *region; /* NULL if there is nothing to measure, and then... */
    struct gpugauge_result *result; /* ...it has a result of its own. */
    struct lock_span *span;
    struct phase *next_open;
};

/* Start from all zeros, with the lock, and a meter if there is one. */
struct phases {
    struct gpugauge_meter *meter;
    struct run_lock *lock;
    struct phase **items; /* In the order of their begins. */
    size_t count;
    size_t capacity;
    struct phase *open; /* The marked ones, the latest first. */
    uint64_t left_out;  /* For being too many. */
    uint64_t stray_ends;
    char *first_stray_end;
};

void phases_begin(struct phases *phases, const char *name, int64_t time);
void phases_take_mark(struct phases *phases, const struct mark *mark);

/* `reasons` are for the whole run, as region_end_at() takes them. Warns of marks that were bad. */
void phases_end(struct phases *phases, int64_t time, const struct gpugauge_reason *const *reasons);

/* Wait for a result for each phase. Free the array. Returns a status. */
int phases_get_results(struct phases *phases, const struct gpugauge_result ***out);

void phases_clear(struct phases *phases);
