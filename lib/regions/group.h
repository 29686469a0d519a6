/* The regions of one name. */
#pragma once

#include "analysis/repeats.h"

#include <stdatomic.h>

enum { CACHE_LINE = 64 };

/* What the program's threads write, and what the meter's does, each have a cache line. */
struct group {
    const char *name;
    _Alignas(CACHE_LINE) _Atomic uint64_t ended;

    /* Under the meter's results lock. */
    _Alignas(CACHE_LINE) uint64_t settled; /* Of the ended, with a result or without. */
    struct repeats *repeats;
};

/* `groups` is a tree that starts as NULL. The caller locks. */
struct group *groups_find(void *const *groups, const char *name);
int groups_get(void **groups, const char *name, struct group **out);
void groups_free(void *groups);

/* A copy of the summary so far, for gpugauge_summary_free(). */
int group_summarize(const struct group *group, struct gpugauge_summary **out);
