/* The clock lock of `run --lock-clocks`. Without that option, none of these does anything. */
#pragma once

#include <argp.h>
#include <gpugauge.h>

#include "cli/session.h"

/* Start from all zeros. */
struct run_lock {
    struct gpugauge_lock *lock;
    struct followed_gpu *gpus;
    size_t count;
    const struct gpugauge_reason **reasons;
    struct gpugauge_reason lost;
    char lost_text[256];
    bool failed; /* It did not hold. Known after run_lock_judge(). */
};

/* Take the option, whose argument may be NULL. */
void run_lock_parse(struct argp_state *state, const char *text);

/* Before the meter opens, so that it sees no earlier clock. Returns an exit status. */
int run_lock_acquire(struct run_lock *lock, const struct session *session);

/* Take in what the clocks did up to a time. Call it at least every few seconds. */
void run_lock_follow(struct run_lock *lock, int64_t until);

/* How the lock holds during a marked region. NULL without a lock, which the others take too. */
struct lock_span *lock_span_begin(struct run_lock *lock, int64_t time);

/* A reason for each GPU that was off its lock. They last until the span is freed. */
const struct gpugauge_reason *const *lock_span_end(struct lock_span *span, struct run_lock *lock,
                                                   int64_t time);
void lock_span_free(struct lock_span *span);

/* When the command has ended: reasons for phases_end(), which last until run_lock_clear(). */
const struct gpugauge_reason *const *run_lock_judge(struct run_lock *lock);

/* Returns an exit status. */
int run_lock_release(struct run_lock *lock);

/* Releases it too, if need be. */
void run_lock_clear(struct run_lock *lock);
