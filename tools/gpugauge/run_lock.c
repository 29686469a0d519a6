#include "gpugauge/run_lock.h"

#include <string.h>
#include <strings.h>

#include "cli/command.h"
#include "clocks/adherence.h"
#include "clocks/lock.h"
#include "gpugauge/clocks_unlock.h"
#include "os/clock.h"
#include "os/text.h"
#include "output/memory.h"

enum { MOST_MHZ = 100000 };

struct followed_gpu {
    struct gpugauge_watch *watch;
    struct gpugauge_cursor cursor;
    struct adherence adherence;
    struct adherence_reason verdict;
};

struct lock_span {
    const struct gpugauge_reason **reasons;
    struct {
        struct adherence_count at_begin;
        struct adherence_reason failure;
    } gpus[];
};

static bool wanted;
static double wanted_hertz = GPUGAUGE_LOCK_RATED;

void run_lock_parse(struct argp_state *state, const char *text)
{
    const char *unit = text;
    uint64_t mhz = 0;

    if (text && (!text_scan_u64(&unit, 10, &mhz) || mhz == 0 || mhz > MOST_MHZ ||
                 (*unit && strcasecmp(unit + (*unit == ' '), "MHz") != 0)))
        argp_error(state, "--lock-clocks takes a whole number of MHz, such as 1410, and not '%s'",
                   text);
    if (!text && state->next < state->argc && text_to_u64(state->argv[state->next], 10, &mhz))
        argp_error(state, "join the frequency to its option: --lock-clocks=%s",
                   state->argv[state->next]);
    wanted = true;
    wanted_hertz = (double)mhz * 1e6;
}

int run_lock_acquire(struct run_lock *lock, const struct session *session)
{
    if (!wanted)
        return EXIT_SUCCESS;

    int status = lock_acquire(session->context, shared.devices, wanted_hertz, false, &lock->lock);

    if (status)
        return clocks_fail(session, status);
    while (gpugauge_lock_get(lock->lock, lock->count))
        lock->count++;
    lock->gpus = must(calloc(lock->count + 1, sizeof(*lock->gpus)));
    for (size_t i = 0; i < lock->count; i++) {
        const struct gpugauge_locked_gpu *gpu = gpugauge_lock_get(lock->lock, i);

        adherence_init(&lock->gpus[i].adherence, gpu);
        if (gpugauge_watch_open(session->context, gpugauge_device_get_id(gpu->device),
                                ADHERENCE_METRICS, GPUGAUGE_PERIOD_DEFAULT, &lock->gpus[i].watch))
            return command_fail();
    }
    return EXIT_SUCCESS;
}

static void follow_gpu(struct followed_gpu *gpu, int64_t until)
{
    struct gpugauge_cursor next = gpu->cursor;
    struct gpugauge_reading reading;
    size_t count;

    while (!gpugauge_watch_read(gpu->watch, &next, &reading, 1, &count) && count > 0 &&
           reading.time_ns <= until) {
        adherence_feed(&gpu->adherence, &reading);
        gpu->cursor = next;
    }
    adherence_aim(&gpu->adherence);
}

void run_lock_follow(struct run_lock *lock, int64_t until)
{
    for (size_t i = 0; i < lock->count; i++)
        follow_gpu(&lock->gpus[i], until);
}

struct lock_span *lock_span_begin(struct run_lock *lock, int64_t time)
{
    if (!lock->lock)
        return NULL;

    struct lock_span *span = must(calloc(1, sizeof(*span) + lock->count * sizeof(span->gpus[0])));

    run_lock_follow(lock, time);
    for (size_t i = 0; i < lock->count; i++)
        span->gpus[i].at_begin = lock->gpus[i].adherence.so_far;
    return span;
}

const struct gpugauge_reason *const *lock_span_end(struct lock_span *span, struct run_lock *lock,
                                                   int64_t time)
{
    if (!span)
        return NULL;
    run_lock_follow(lock, time);
    span->reasons = must(calloc(lock->count + 1, sizeof(*span->reasons)));
    for (size_t i = 0, failures = 0; i < lock->count; i++) {
        if (adherence_judge_since(&lock->gpus[i].adherence, span->gpus[i].at_begin,
                                  &span->gpus[i].failure))
            span->reasons[failures++] = &span->gpus[i].failure.reason;
    }
    return span->reasons;
}

void lock_span_free(struct lock_span *span)
{
    if (span)
        free(span->reasons);
    free(span);
}

const struct gpugauge_reason *const *run_lock_judge(struct run_lock *lock)
{
    if (!lock->lock)
        return NULL;
    run_lock_follow(lock, NEVER);
    lock->reasons = must(calloc(lock->count + 2, sizeof(*lock->reasons)));
    for (size_t i = 0; i < lock->count; i++) {
        adherence_judge(&lock->gpus[i].adherence, &lock->gpus[i].verdict);
        lock->reasons[i] = &lock->gpus[i].verdict.reason;
        lock->failed = lock->failed || lock->reasons[i]->effect == GPUGAUGE_EFFECT_DISTURBED;
    }
    if (gpugauge_lock_check(lock->lock) == GPUGAUGE_E_LOST) {
        text_format(lock->lost_text, sizeof(lock->lost_text), "the lock may have ended early: %s",
                    gpugauge_error_message());
        lock->lost = (struct gpugauge_reason){ "clock_lock_lost", lock->lost_text,
                                               "find what else acts on this GPU, and run again",
                                               .effect = GPUGAUGE_EFFECT_DISTURBED };
        lock->reasons[lock->count] = &lock->lost;
        lock->failed = true;
    }
    return lock->reasons;
}

int run_lock_release(struct run_lock *lock)
{
    int status = gpugauge_lock_release(lock->lock);

    lock->lock = NULL;
    return status ? command_fail() : EXIT_SUCCESS;
}

void run_lock_clear(struct run_lock *lock)
{
    run_lock_release(lock);
    for (size_t i = 0; i < lock->count; i++)
        gpugauge_watch_close(lock->gpus[i].watch);
    free(lock->gpus);
    free(lock->reasons);
    *lock = (struct run_lock){ 0 };
}
