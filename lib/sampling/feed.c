#include "sampling/feed.h"

#include <stdlib.h>

#include "os/clock.h"
#include "sampling/context.h"
#include "sampling/watch.h"
#include "sampling/worker.h"

#define RETRY_WHILE_DOWN (250 * MILLISECOND)
#define RETRY_WHILE_REFUSED (10 * SECOND)

enum { MOST_EVENTS_AT_ONCE = 256 }; /* A storm must not starve the worker's other sources. */

void feed_free(struct feed *feed)
{
    plan_clear(&feed->unstarted);
    free(feed->batch.channels);
    free(feed);
}

/* With the watch's lock held. On success the feed owns the batch's channels. */
static int start(struct gpugauge_watch *watch, struct batch batch, struct metric_set unbound)
{
    struct feed *feed = malloc(sizeof(*feed));

    if (!feed)
        return fail_no_memory();
    *feed = (struct feed){ .watch = watch, .batch = batch, .unbound = unbound };

    int status = worker_post(batch.device, batch.source ? batch.source->lane : LANE_FAST, feed);

    if (status)
        free(feed);
    else
        watch_add_feed(watch, feed);
    return status;
}

int feed_start_device(struct gpugauge_watch *watch, struct gpugauge_device *device)
{
    struct metric_set wanted = selection_get_metrics(&watch->selection, device);
    int status = GPUGAUGE_OK;

    FOR_EACH_METRIC (id, &wanted) {
        if (!status && catalogue[id].kind != GPUGAUGE_METRIC_EVENT)
            status = watch_expect(watch, &device->bindings[id]);
    }
    return status ? status : start(watch, (struct batch){ .device = device }, wanted);
}

/* With the watch's lock held. What cannot start stays in the plan, and is invalid until `retry`. */
static void start_batches(struct gpugauge_watch *watch, struct plan *plan, int64_t now,
                          int64_t retry)
{
    size_t left = 0;

    for (size_t i = 0; i < plan->count; i++) {
        struct batch batch = plan->batches[i];

        if (batch.count == 0)
            free(batch.channels);
        if (batch.count == 0 || !start(watch, batch, (struct metric_set){ 0 }))
            continue;
        plan->batches[left++] = batch;
        for (size_t k = 0; !batch.is_of_events && k < batch.count; k++) {
            struct gpugauge_reading reading =
                plan_unread_reading(batch.channels[k], GPUGAUGE_E_INVALID, now);

            watch_deliver(watch, &reading, retry);
        }
    }
    plan->count = left;
}

static int64_t run_binder(struct feed *feed)
{
    struct gpugauge_watch *watch = feed->watch;
    struct gpugauge_device *device = feed->batch.device;
    struct metric_set tried = feed->unbound;
    int statuses[METRIC_COUNT];
    int64_t pause = RETRY_WHILE_REFUSED;
    int status = GPUGAUGE_OK;

    FOR_EACH_METRIC (id, &tried) {
        if (!status_is_device_state(status))
            status = plan_bind(device, id);
        if (!status && plan_add(&feed->unstarted, &device->bindings[id]))
            status = GPUGAUGE_E_INVALID;
        if (!status)
            metric_set_remove(&feed->unbound, id);
        if (status && !status_is_refusal(status))
            pause = RETRY_WHILE_DOWN;
        statuses[id] = status;
    }

    int64_t now = gpugauge_now();
    bool done = metric_set_next(&feed->unbound, 0) == METRIC_COUNT;
    int64_t soon = watch_next_due(watch, now, RETRY_WHILE_DOWN);
    int64_t due = done ? NEVER : watch_next_due(watch, now, pause);

    pthread_mutex_lock(&watch->lock);
    FOR_EACH_METRIC (id, &tried) {
        struct binding *binding = &device->bindings[id];

        if (statuses[id] || binding->count == 0) {
            int absence = statuses[id] ? statuses[id] : GPUGAUGE_E_UNSUPPORTED;
            struct gpugauge_reading reading = plan_absent_reading(binding, absence, now);

            if (catalogue[id].kind != GPUGAUGE_METRIC_EVENT)
                watch_deliver(watch, &reading, statuses[id] ? due : NEVER);
        }
    }
    start_batches(watch, &feed->unstarted, now, soon);
    watch_reschedule(watch, feed, feed->unstarted.count > 0 ? soon : due);
    pthread_mutex_unlock(&watch->lock);
    return now;
}

/* Whether another watch has read all this since the source last had anything new to give. */
static bool is_fresh(const struct feed *feed, int64_t now)
{
    const struct batch *batch = &feed->batch;
    int64_t origin = feed->watch->context->grid_origin_ns;
    int64_t refreshed = now - (now - origin) % batch->source->period_ns;

    for (size_t i = 0; i < batch->count; i++) {
        const struct channel *channel = batch->channels[i];

        if (channel->polled_ns < refreshed || status_is_device_state(channel->reading.status))
            return false;
    }
    return true;
}

static int64_t choose_pause(struct feed *feed)
{
    const struct batch *batch = &feed->batch;
    int64_t period = batch->source->period_ns;
    bool was_down = feed->was_down;
    bool refused = true;

    for (size_t i = 0; refused && i < batch->count; i++)
        refused = status_is_refusal(batch->channels[i]->reading.status);
    feed->was_down = status_is_device_state(batch->channels[0]->reading.status);
    if (feed->was_down) /* One failure costs one sample; only a second slows us. */
        return was_down ? RETRY_WHILE_DOWN : MIN(period, RETRY_WHILE_DOWN);
    return refused ? MAX(period, RETRY_WHILE_REFUSED) : period;
}

static bool wants(const struct feed *feed, const struct channel *channel)
{
    for (size_t i = 0; i < feed->batch.count; i++) {
        if (feed->batch.channels[i] == channel)
            return true;
    }
    return false;
}

/* A source gives each event once, so whoever reads it passes it to every watch that wants it. */
static bool share_events(const struct batch *batch, struct feed *neighbours)
{
    bool any = false;

    for (size_t i = 0; i < batch->count; i++) {
        const struct channel *channel = batch->channels[i];

        if (channel->reading.status)
            continue;
        any = true;
        for (struct feed *feed = neighbours; feed; feed = feed->next_of_worker) {
            if (!wants(feed, channel))
                continue;
            pthread_mutex_lock(&feed->watch->lock);
            watch_append(feed->watch, &channel->reading);
            pthread_mutex_unlock(&feed->watch->lock);
        }
    }
    return any;
}

static int64_t run_source(struct feed *feed, struct feed *neighbours, int64_t now)
{
    struct gpugauge_watch *watch = feed->watch;
    const struct batch *batch = &feed->batch;
    bool of_events = batch->is_of_events;
    pthread_mutex_t *lane_lock = batch_get_lock(batch);

    pthread_mutex_lock(lane_lock);
    for (int i = 0; of_events && i < MOST_EVENTS_AT_ONCE; i++) {
        now = batch_read(batch, now);
        if (!share_events(batch, neighbours))
            break;
    }
    if (!of_events && !is_fresh(feed, now))
        now = batch_read(batch, now);

    int64_t due = watch_next_due(watch, now, choose_pause(feed));

    pthread_mutex_lock(&watch->lock);
    for (size_t i = 0; !of_events && i < batch->count; i++)
        watch_deliver(watch, &batch->channels[i]->reading, due);
    watch_reschedule(watch, feed, due);
    pthread_mutex_unlock(&watch->lock);
    pthread_mutex_unlock(lane_lock);
    return now;
}

int64_t feed_run(struct feed *feed, struct feed *neighbours, int64_t now)
{
    return feed->batch.source ? run_source(feed, neighbours, now) : run_binder(feed);
}
