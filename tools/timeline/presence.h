/* Finds the spells in which a device gave no readings, for a timeline to show. */
#pragma once

#include <gpugauge.h>

#include "analysis/period.h"

/* It said nothing at all: it hung, or nobody asked. The other states are a reading's statuses. */
enum { ABSENCE_SILENT = GPUGAUGE_E_TIMEOUT + 1 };

struct absence {
    struct period period;
    int state; /* GPUGAUGE_OK if there is none. */
};

/* Start from all zeros. */
struct presence {
    struct absence current; /* It ends where the device was last heard. */

    /* The first series to have had a value sets the pace. */
    uint32_t pacer;
    int64_t paced_ns; /* 0 until there is one. */
    int64_t pace_ns;
};

/* Take in one of the device's readings, and return the absence that it ends, if any. */
struct absence presence_follow(struct presence *presence, const struct gpugauge_reading *reading);

const char *absence_name(int state);
