/* What a locked clock then did, as a reason for a report. Memory does not grow with time. */
#pragma once

#include <gpugauge.h>

#define ADHERENCE_METRICS "clock_core_hertz,utilization_ratio"

enum { ADHERENCE_MOST_MHZ = 5000 };

struct adherence_count {
    uint64_t all;
    uint64_t judged; /* Busy, or else too fast. */
    uint64_t off;
};

struct adherence_reason {
    struct gpugauge_reason reason;
    char text[256];
};

struct adherence {
    struct gpugauge_locked_gpu lock;
    bool is_busy;
    struct {
        uint32_t busy;
        uint32_t idle;
    } samples[ADHERENCE_MOST_MHZ + 1]; /* By megahertz. */
    double target_mhz;             /* As of the latest adherence_aim(). NaN while it is unknown. */
    struct adherence_count so_far; /* Each sample against the target of its time. */
};

void adherence_init(struct adherence *adherence, const struct gpugauge_locked_gpu *lock);

/* Learn the rated level's frequency anew, from the samples so far. */
void adherence_aim(struct adherence *adherence);

/* The GPU's readings of ADHERENCE_METRICS, in order and at an even pace. */
void adherence_feed(struct adherence *adherence, const struct gpugauge_reading *reading);

void adherence_judge(struct adherence *adherence, struct adherence_reason *out);

/* Whether the lock has failed since `so_far` was `then`. If not, `out` is left alone. */
bool adherence_judge_since(const struct adherence *adherence, struct adherence_count then,
                           struct adherence_reason *out);
