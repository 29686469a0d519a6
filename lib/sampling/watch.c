#include "sampling/watch.h"

#include <stdlib.h>
#include <sys/eventfd.h>

#include "os/clock.h"
#include "os/file.h"
#include "os/thread.h"
#include "sampling/context.h"
#include "sampling/worker.h"

#define DEFAULT_HISTORY_AGE (60 * SECOND)
#define DEFAULT_HISTORY_COUNT 65536
#define TIME_TO_CATCH_UP (250 * MILLISECOND)
#define LONGEST_PERIOD (SECOND * 60 * 60 * 24 * 365)

static void release(struct gpugauge_watch *watch)
{
    if (--watch->references > 0)
        return;
    while (watch->feeds) {
        struct feed *feed = watch->feeds;

        watch->feeds = feed->next_of_watch;
        feed_free(feed);
    }
    free(watch->latest);
    history_clear(&watch->history);
    snapshot_clear(&watch->snapshot);
    device_list_clear(&watch->started);
    selection_clear(&watch->selection);
    pthread_cond_destroy(&watch->round_complete);
    pthread_mutex_destroy(&watch->lock);
    context_release(watch->context);
    free(watch);
}

static int start_new_devices(struct gpugauge_watch *watch)
{
    pthread_mutex_lock(&watch->lock);

    int status = selection_update(&watch->selection, watch->context);

    for (size_t i = 0; !status && i < watch->selection.devices.count; i++) {
        struct gpugauge_device *device = watch->selection.devices.items[i];

        if (device_list_has(&watch->started, device))
            continue;
        watch->started_ns = gpugauge_now();
        status = device_list_add(&watch->started, device);
        if (!status && (status = feed_start_device(watch, device)))
            watch->started.count--;
    }
    pthread_mutex_unlock(&watch->lock);
    return status;
}

int watches_follow_discovery(struct gpugauge_context *context)
{
    int status = GPUGAUGE_OK;

    pthread_mutex_lock(&context->watches_lock);
    for (struct gpugauge_watch *watch = context->watches; watch && !status; watch = watch->next)
        status = start_new_devices(watch);
    pthread_mutex_unlock(&context->watches_lock);
    return status;
}

static int enlist(struct gpugauge_watch *watch)
{
    struct gpugauge_context *context = watch->context;

    pthread_mutex_lock(&context->watches_lock);
    if (!context->watches) /* The first watch sets the beat, so its rounds are evenly spaced. */
        context->grid_origin_ns = gpugauge_now();
    watch->next = context->watches;
    context->watches = watch;

    int status = start_new_devices(watch);

    pthread_mutex_unlock(&context->watches_lock);
    return status;
}

int gpugauge_watch_open(struct gpugauge_context *context, const char *devices, const char *metrics,
                        int64_t period_ns, struct gpugauge_watch **out)
{
    int status = context_check_process(context);

    if (status)
        return status;
    if (period_ns < 0 || period_ns > LONGEST_PERIOD)
        return fail(GPUGAUGE_E_ARGUMENT, "a watch's period must be from 0 to a year");

    struct gpugauge_watch *watch = calloc(1, sizeof(*watch));

    if (!watch)
        return fail_no_memory();
    watch->context = context_retain(context);
    watch->references = 1;
    watch->period_ns = period_ns;
    watch->event_fd = -1;
    pthread_mutex_init(&watch->lock, NULL);
    condition_init(&watch->round_complete);
    status = selection_parse(&watch->selection, context, devices, metrics);
    if (!status && watch->selection.devices.count == 0 && watch->selection.device_kinds == 0)
        status = selection_fail_empty(context, devices);
    if (!status)
        status = history_set_bounds(&watch->history, DEFAULT_HISTORY_AGE, DEFAULT_HISTORY_COUNT);
    if (!status)
        status = enlist(watch);
    if (status)
        gpugauge_watch_close(watch);
    else
        *out = watch;
    return status;
}

void gpugauge_watch_close(struct gpugauge_watch *watch)
{
    if (!watch || fork_guard_in_child(&watch->context->fork_guard))
        return;

    struct gpugauge_context *context = watch->context;
    struct gpugauge_watch **link = &context->watches;

    pthread_mutex_lock(&context->watches_lock);
    while (*link && *link != watch)
        link = &(*link)->next;
    if (*link)
        *link = watch->next;
    pthread_mutex_unlock(&context->watches_lock);

    pthread_mutex_lock(&watch->lock);
    watch->closed = true;
    file_close(&watch->event_fd);
    pthread_mutex_unlock(&watch->lock);
    workers_wake(context);
    release(watch);
}

int64_t watch_next_due(const struct gpugauge_watch *watch, int64_t now, int64_t pause)
{
    int64_t period = watch->period_ns;
    int64_t step = period > 0 ? (pause + period - 1) / period * period : pause;

    return now + step - (now - watch->context->grid_origin_ns) % step;
}

int watch_expect(struct gpugauge_watch *watch, struct binding *binding)
{
    uint32_t series = plan_get_series(binding);
    int status = ARRAY_RESERVE(watch->latest, watch->latest_capacity, series + 1);

    if (!status)
        watch->latest[series].next_due_ns = watch->started_ns;
    return status;
}

void watch_add_feed(struct gpugauge_watch *watch, struct feed *feed)
{
    feed->next_of_watch = watch->feeds;
    watch->feeds = feed;
    if (watch->waiting)
        watch->round_feeds_left++;
}

void watch_reschedule(struct gpugauge_watch *watch, struct feed *feed, int64_t due)
{
    bool finished_round =
        watch->waiting && feed->due_ns <= watch->round_ns && due > watch->round_ns;

    feed->due_ns = due;
    if (finished_round && --watch->round_feeds_left == 0)
        pthread_cond_broadcast(&watch->round_complete);
}

void watch_drop_feed(struct feed *feed)
{
    struct gpugauge_watch *watch = feed->watch;

    pthread_mutex_lock(&watch->lock);
    watch_reschedule(watch, feed, NEVER);
    pthread_mutex_unlock(&watch->lock);
    release(watch);
}

static void set_signal(struct gpugauge_watch *watch, bool signalled)
{
    eventfd_t ignored;

    if (watch->event_fd >= 0 && signalled && !watch->signalled)
        eventfd_write(watch->event_fd, 1);
    if (watch->event_fd >= 0 && !signalled && watch->signalled)
        eventfd_read(watch->event_fd, &ignored);
    watch->signalled = signalled;
}

void watch_append(struct gpugauge_watch *watch, const struct gpugauge_reading *reading)
{
    history_add(&watch->history, reading);
    set_signal(watch, true);
}

void watch_deliver(struct gpugauge_watch *watch, const struct gpugauge_reading *reading,
                   int64_t next_due)
{
    if (reading->series < watch->latest_capacity ||
        !ARRAY_RESERVE(watch->latest, watch->latest_capacity, reading->series + 1)) {
        struct latest *latest = &watch->latest[reading->series];
        bool repeat = latest->reading.device && latest->reading.time_ns == reading->time_ns &&
                      latest->reading.status == reading->status;

        *latest = (struct latest){ .reading = *reading, .next_due_ns = next_due };
        if (repeat)
            return;
    }
    watch_append(watch, reading);
}

/* Take the lock, unless this is a forked child. */
static int enter(struct gpugauge_watch *watch)
{
    int status = context_check_process(watch->context);

    if (!status)
        pthread_mutex_lock(&watch->lock);
    return status;
}

static int leave(struct gpugauge_watch *watch, int status)
{
    pthread_mutex_unlock(&watch->lock);
    return status;
}

int gpugauge_watch_set_history(struct gpugauge_watch *watch, int64_t max_age_ns, size_t max_count)
{
    if (max_age_ns < 0)
        return fail(GPUGAUGE_E_ARGUMENT, "a history's age cannot be negative");

    int status = enter(watch);

    return status ? status
                  : leave(watch, history_set_bounds(&watch->history, max_age_ns, max_count));
}

/* Pick the round to wait for. Returns when to stop waiting for its stragglers. */
static int64_t choose_round(struct gpugauge_watch *watch, int64_t now)
{
    int64_t period = watch->period_ns > 0 ? watch->period_ns : GPUGAUGE_PERIOD_DEFAULT;

    if (watch->rounds_ended == 0) {
        watch->round_ns = watch->started_ns;
        return watch->started_ns + DRIVER_DEADLINE + 1;
    }
    watch->round_ns = watch_next_due(watch, now, period);
    return watch->round_ns + MIN(period / 2, DRIVER_DEADLINE);
}

/* For every thread that is waiting for it. */
static void end_round(struct gpugauge_watch *watch)
{
    watch->waiting = false;
    watch->rounds_ended++;
    pthread_cond_broadcast(&watch->round_complete);
}

int gpugauge_watch_wait(struct gpugauge_watch *watch, int64_t timeout_ns)
{
    int64_t now = gpugauge_now();
    int64_t limit = clock_add(now, timeout_ns);
    int status = enter(watch);

    if (status)
        return status;

    /* A round that an earlier call ran out of time for is still the next one. */
    if (!watch->waiting)
        watch->give_up_ns = choose_round(watch, now);
    watch->waiting = true;
    watch->round_feeds_left = 0;
    for (const struct feed *feed = watch->feeds; feed; feed = feed->next_of_watch)
        watch->round_feeds_left += feed->due_ns <= watch->round_ns;

    for (uint64_t round = watch->rounds_ended; round == watch->rounds_ended; now = gpugauge_now()) {
        /* If this thread is so late, the process was stopped, and its workers with it. */
        if (now - watch->give_up_ns > TIME_TO_CATCH_UP)
            watch->give_up_ns = now + TIME_TO_CATCH_UP;

        int64_t until = watch->round_feeds_left > 0 ? watch->give_up_ns : watch->round_ns;

        if (now >= until)
            end_round(watch);
        else if (now >= limit)
            return leave(watch, fail(GPUGAUGE_E_TIMEOUT, "the next samples are not in yet"));
        else
            condition_wait_until(&watch->round_complete, &watch->lock, MIN(until, limit));
    }
    return leave(watch, GPUGAUGE_OK);
}

static void fill_in(const struct gpugauge_watch *watch, struct gpugauge_reading *reading,
                    int64_t now)
{
    uint32_t series = reading->series;

    if (reading->status == GPUGAUGE_E_UNSUPPORTED)
        return;
    if (series < watch->latest_capacity && watch->latest[series].reading.device)
        *reading = watch->latest[series].reading;
    else /* An instance's first reading is due when its metric was to be bound. */
        series = reading->device->bindings[reading->metric->id].series;

    /* A device that there was no memory to start stays pending until the next refresh. */
    if (series < watch->latest_capacity && watch->latest[series].next_due_ns &&
        now - watch->latest[series].next_due_ns > DRIVER_DEADLINE)
        reading_fail(reading, GPUGAUGE_E_TIMEOUT);
}

int gpugauge_watch_get_latest(struct gpugauge_watch *watch,
                              const struct gpugauge_snapshot **snapshot)
{
    int64_t now = gpugauge_now();
    int status = enter(watch);

    if (status)
        return status;
    if ((status = snapshot_lay_out(&watch->snapshot, &watch->selection, now)))
        return leave(watch, status);
    for (size_t i = 0; i < watch->snapshot.count; i++)
        fill_in(watch, &watch->snapshot.readings[i], now);
    snapshot_settle(&watch->snapshot);
    set_signal(watch, false);
    *snapshot = &watch->snapshot;
    return leave(watch, GPUGAUGE_OK);
}

int gpugauge_watch_read(struct gpugauge_watch *watch, struct gpugauge_cursor *cursor,
                        struct gpugauge_reading *readings, size_t capacity, size_t *count)
{
    int64_t now = gpugauge_now();
    int status = enter(watch);

    if (status)
        return status;
    *count = history_take(&watch->history, now, cursor, readings, capacity);
    if (cursor->position >= watch->history.next)
        set_signal(watch, false);
    return leave(watch, GPUGAUGE_OK);
}

int gpugauge_watch_get_fd(struct gpugauge_watch *watch, int *fd)
{
    int status = enter(watch);

    if (status)
        return status;
    if (watch->event_fd < 0)
        watch->event_fd = eventfd(watch->signalled, EFD_CLOEXEC | EFD_NONBLOCK);
    if (watch->event_fd < 0)
        return leave(watch, fail_errno(GPUGAUGE_E_SYSTEM, "cannot make a watch's descriptor"));
    *fd = watch->event_fd;
    return leave(watch, GPUGAUGE_OK);
}
