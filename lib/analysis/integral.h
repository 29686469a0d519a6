/*
 * A region's energy from mean powers over known stretches of time, whichever sensor they are from.
 *
 * Work starts and stops at a region's edges, so a sample that straddles one describes other work
 * too. Only those that are wholly inside are summed, and the first and the last of them are carried
 * out to the edges. The others say how wrong that can be.
 */
#pragma once

#include "analysis/creep.h"
#include "analysis/moments.h"
#include "analysis/period.h"

struct sample {
    struct period over;
    int64_t jitter_ns; /* Either end may be this far out. */
    double watts;
    bool after_failure; /* Reads have failed since the sample before. */
};

struct range {
    double min;
    double max;
};

/* Start from all zeros. */
struct integral {
    uint64_t seen;
    uint64_t inside;
    struct sample latest;
    struct sample nearest; /* To the region's middle. */
    struct sample ending;  /* The last to end inside it. */
    double before_watts;   /* Of the last to end before it, or 0. */
    int64_t spacing_ns;    /* Between the latest two. */
    bool closed;           /* One has come from wholly after the region. */

    struct sample first; /* Inside, as is the next. */
    struct sample last;
    struct range head; /* The powers around each edge. */
    struct range tail;

    int64_t summed_until_ns;
    double joules;
    struct moments powers;
    double blind_squares;   /* Each stretch between samples, in seconds, squared. */
    double jitter_variance; /* In joules squared. */
    int64_t bridged_ns;     /* Long silences, filled in from both sides. */
    double bridged_joules;
    int64_t missing_ns; /* Sleeps, long failures, and longer silences, left out. */
    bool began_asleep;  /* It slept in the region before the first sample inside. */
    bool has_slept;     /* It has since the last. */
    int64_t slept_ns;   /* From when, if so. */
};

/* Energy before the sensor's gain error is allowed for. */
struct estimate {
    double joules;
    double below; /* Margins, in joules, that repeats would not narrow... */
    double above;
    double noise; /* ...and one that they would. */
    int64_t missing_ns;
};

/* What an estimate needs to know of its sensor. */
struct sensor_model {
    double ceiling_watts;     /* The most that the board can draw. */
    struct creep_curve creep; /* As much as is known of it, and zeros for the rest. */
    bool may_creep;           /* Whether it does is only a guess, from its readings. */
    bool counts;              /* It adds energy up, so an error in time is an error in energy. */
};

/* Samples come in order of time. */
void integral_add(struct integral *integral, const struct period *region,
                  const struct sample *sample);

/* The GPU was found asleep, which is no time to fill in from the samples around it. */
void integral_add_sleep(struct integral *integral, const struct period *region, int64_t time_ns);

/* Whether samples that have shown their pace would not pause for this long. */
bool integral_has_stalled(const struct integral *integral, int64_t pause_ns);

/* False if no sample is near enough to say anything. */
bool integral_estimate(const struct integral *integral, struct period region,
                       const struct sensor_model *sensor, struct estimate *estimate);
