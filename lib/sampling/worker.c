#include "sampling/worker.h"

#include <semaphore.h>
#include <stdlib.h>

#include "os/clock.h"
#include "os/thread.h"
#include "sampling/context.h"
#include "sampling/watch.h"

#define PATIENCE_AT_CLOSE (500 * MILLISECOND)

struct worker {
    struct gpugauge_context *context;
    struct worker *next;
    pthread_t thread;
    struct feed *feeds; /* Only its own thread touches these. */
    atomic_bool stopping;

    /* A semaphore's timed wait is one system call, where a condition variable's is two. */
    sem_t news;
    struct feed *_Atomic inbox; /* Newest first. */
};

/* Sleep until `due`. True if news came first. */
static bool rest(struct worker *worker, int64_t due)
{
    struct timespec until = clock_convert(due, CLOCK_MONOTONIC);

    if (sem_clockwait(&worker->news, CLOCK_MONOTONIC, &until) != 0)
        return false;
    while (sem_trywait(&worker->news) == 0)
        continue;
    return true;
}

static void take_in_feeds(struct worker *worker)
{
    struct feed **end = &worker->feeds;

    while (*end)
        end = &(*end)->next_of_worker;
    for (struct feed *feed = atomic_exchange(&worker->inbox, NULL), *older; feed; feed = older) {
        older = feed->next_of_worker;
        feed->next_of_worker = *end;
        *end = feed;
    }
}

static bool is_over(const struct worker *worker, const struct feed *feed)
{
    return worker->stopping || feed->due_ns == NEVER || feed->watch->closed ||
           feed->batch.device->retired;
}

/*
 * Run the feeds that are due, and drop those that are over. Returns when the next is due.
 * Caches are cold after each sleep, so without news it looks into no feed that is not due.
 */
static int64_t work(struct worker *worker, bool has_news)
{
    int64_t now = gpugauge_now();
    int64_t next_due = NEVER;

    if (has_news)
        take_in_feeds(worker);
    for (struct feed **link = &worker->feeds; *link;) {
        struct feed *feed = *link;

        if ((has_news || feed->due_ns <= now || feed->due_ns == NEVER) && is_over(worker, feed)) {
            *link = feed->next_of_worker;
            watch_drop_feed(feed);
            continue;
        }
        if (feed->due_ns <= now)
            now = feed_run(feed, worker->feeds, now);
        next_due = MIN(next_due, feed->due_ns);
        link = &feed->next_of_worker;
    }
    return next_due;
}

static void *worker_main(void *argument)
{
    struct worker *worker = argument;
    int64_t due = NEVER;

    pthread_setname_np(pthread_self(), "gpugauge");
    while (!worker->stopping)
        due = work(worker, rest(worker, due));
    work(worker, true); /* Nothing is posted once it is stopping, so this leaves it with no feed. */
    context_release(worker->context);
    return NULL;
}

static void worker_free(struct worker *worker)
{
    sem_destroy(&worker->news);
    free(worker);
}

static int worker_start(struct gpugauge_context *context, struct worker **out)
{
    struct worker *worker = calloc(1, sizeof(*worker));

    if (!worker)
        return fail_no_memory();
    worker->context = context_retain(context);
    sem_init(&worker->news, 0, 0);

    int status = thread_start(&worker->thread, worker_main, worker);

    if (status) {
        context->references--; /* Not the last: the caller has one. */
        worker_free(worker);
        return status;
    }
    worker->next = context->workers;
    context->workers = worker;
    *out = worker;
    return GPUGAUGE_OK;
}

static void post(struct worker *worker, struct feed *feed)
{
    feed->next_of_worker = worker->inbox;
    while (!atomic_compare_exchange_weak(&worker->inbox, &feed->next_of_worker, feed))
        continue;
    sem_post(&worker->news);
}

int worker_post(struct gpugauge_device *device, enum lane lane, struct feed *feed)
{
    struct gpugauge_context *context = device->context;
    struct worker **worker = &device_physical(device)->workers[lane];
    int status = GPUGAUGE_OK;

    pthread_mutex_lock(&context->lock);
    if (context->closed)
        status = fail(GPUGAUGE_E_ARGUMENT, "the context has been closed");
    else if (!*worker)
        status = worker_start(context, worker);
    if (!status) {
        feed->watch->references++;
        post(*worker, feed);
    }
    pthread_mutex_unlock(&context->lock);
    return status;
}

void workers_wake(struct gpugauge_context *context)
{
    pthread_mutex_lock(&context->lock);
    for (struct worker *worker = context->workers; worker; worker = worker->next)
        sem_post(&worker->news);
    pthread_mutex_unlock(&context->lock);
}

void workers_stop(struct gpugauge_context *context)
{
    int64_t deadline = gpugauge_now() + PATIENCE_AT_CLOSE;

    pthread_mutex_lock(&context->lock);
    context->closed = true;
    pthread_mutex_unlock(&context->lock);

    for (struct worker *worker = context->workers; worker; worker = worker->next) {
        worker->stopping = true;
        sem_post(&worker->news);
    }
    for (struct worker *worker = context->workers; worker; worker = worker->next)
        thread_join_or_abandon(worker->thread, deadline);
}

void workers_free(struct gpugauge_context *context)
{
    while (context->workers) {
        struct worker *worker = context->workers;

        context->workers = worker->next;
        worker_free(worker);
    }
}
