/* Which of the devices and metrics in some files -d and -m ask for. */
#pragma once

#include "recording/roster.h"

/* Start from all zeros. */
struct choice {
    const char *devices;
    const char *metric_names; /* NULL for all. */
    struct metric_set metrics;
    struct metric_set recorded;
    bool *chosen; /* By member. */
    size_t capacity;
    size_t joins_seen;
};

/* Only a live machine can tell what "visible" means. `devices` may be NULL. */
int choice_refuse_visible(const char *devices);

/* Either list may be NULL, for all. */
int choice_init(struct choice *choice, const char *devices, const char *metrics);
void choice_clear(struct choice *choice);

/* Judge those that have joined since the last call. A partition brings its GPU, for its energy. */
void choice_follow(struct choice *choice, const struct roster *roster);

/* Give it every reading. */
void choice_note_metrics(struct choice *choice, const struct gpugauge_reading *readings,
                         size_t count);

/* GPUGAUGE_E_ARGUMENT if a name, of a device or a metric, matches nothing that the files had. */
int choice_check(const struct choice *choice, const struct roster *roster);

static inline bool choice_has(const struct choice *choice, const struct gpugauge_reading *reading)
{
    return choice->chosen[member_of(reading->device)->number] &&
           metric_set_has(&choice->metrics, reading->metric->id);
}
