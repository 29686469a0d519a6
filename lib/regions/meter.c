#include "regions/meter.h"

#include <stdio.h>
#include <stdlib.h>

#include "os/clock.h"
#include "os/text.h"
#include "os/thread.h"
#include "regions/progress.h"
#include "sampling/context.h"
#include "sampling/selection.h"

#define LONGEST_PERIOD (10 * SECOND)
#define PATIENCE_AT_OPEN (200 * MILLISECOND)
#define PATIENCE_AT_CLOSE (500 * MILLISECOND)
#define NIC_METRICS "rdma_*_bytes"

/* So many new regions wake the thread early, to have their memory used again while it is warm. */
enum { REGIONS_PER_WAKE = 4096 };

static void meter_free(struct gpugauge_meter *meter)
{
    for (struct gpugauge_region *spare; (spare = STAILQ_FIRST(&meter->spare_regions));) {
        STAILQ_REMOVE_HEAD(&meter->spare_regions, link);
        free(spare);
    }
    groups_free(meter->groups);
    device_list_clear(&meter->devices);
    pthread_cond_destroy(&meter->settled);
    pthread_cond_destroy(&meter->wake);
    pthread_mutex_destroy(&meter->results_lock);
    pthread_mutex_destroy(&meter->poll_lock);
    pthread_mutex_destroy(&meter->lock);
    context_release(meter->context);
    free(meter);
}

void meter_release(struct gpugauge_meter *meter, size_t references)
{
    pthread_mutex_lock(&meter->lock);

    bool was_last = (meter->references -= references) == 0;

    pthread_mutex_unlock(&meter->lock);
    if (was_last)
        meter_free(meter);
}

static int choose_devices(struct gpugauge_meter *meter, const char *devices, const char *metrics)
{
    struct selection selection;
    int status = selection_parse(&selection, meter->context, devices, metrics);

    if (!status && selection.devices.count == 0)
        status = selection_fail_empty(meter->context, devices);
    for (size_t i = 0; !status && i < selection.devices.count; i++) {
        status = device_list_add(&meter->devices, device_physical(selection.devices.items[i]));
        if (!status)
            status = device_list_add(&meter->devices, selection.devices.items[i]);
    }
    selection_clear(&selection);
    return status;
}

static int open_watch(struct gpugauge_meter *meter, const char *more_metrics)
{
    size_t size = meter->devices.count * (sizeof(meter->devices.items[0]->id) + 1) + 1;
    char *ids = calloc(1, size);
    char *metrics;

    if (!ids || asprintf(&metrics, ANALYSIS_METRICS "," NIC_METRICS ",%s", more_metrics) < 0) {
        free(ids);
        return fail_no_memory();
    }
    for (size_t i = 0; i < meter->devices.count; i++)
        text_append(ids, size, "%s,", meter->devices.items[i]->id);

    int status = gpugauge_watch_open(meter->context, ids, metrics, meter->period_ns, &meter->watch);

    free(metrics);
    free(ids);
    return status;
}

static int start(struct gpugauge_meter *meter, const char *devices, const char *metrics)
{
    int status = choose_devices(meter, devices ? devices : "visible", metrics);

    if (!status)
        status = open_watch(meter, metrics ? metrics : "");
    if (!status)
        status =
            tape_init(&meter->tape, meter->watch, meter->devices.count, progress_get_reach(meter));
    if (status)
        return status;

    /* A region needs a sample from before its begin, but not at the price of a sick GPU's delay. */
    gpugauge_watch_wait(meter->watch, PATIENCE_AT_OPEN);
    return thread_start(&meter->thread, meter_main, meter);
}

int gpugauge_meter_open(struct gpugauge_context *context, const char *devices, const char *metrics,
                        int64_t period_ns, struct gpugauge_meter **out)
{
    if (period_ns < 0 || period_ns > LONGEST_PERIOD)
        return fail(GPUGAUGE_E_ARGUMENT, "a meter's period must be from 0 to 10 seconds");

    struct gpugauge_meter *meter = calloc(1, sizeof(*meter));

    if (!meter)
        return fail_no_memory();
    meter->context = context_retain(context);
    meter->period_ns = period_ns;
    meter->references = 2;
    STAILQ_INIT(&meter->new_regions);
    STAILQ_INIT(&meter->spare_regions);
    STAILQ_INIT(&meter->new_edges);
    pthread_mutex_init(&meter->lock, NULL);
    pthread_mutex_init(&meter->poll_lock, NULL);
    pthread_mutex_init(&meter->results_lock, NULL);
    condition_init(&meter->wake);
    condition_init(&meter->settled);

    int status = start(meter, devices, metrics);

    if (status) {
        gpugauge_watch_close(meter->watch);
        meter_free(meter);
    } else {
        *out = meter;
    }
    return status;
}

/* With the lock held. */
static void unlock_and_wake(struct gpugauge_meter *meter)
{
    meter->woken = true;
    pthread_mutex_unlock(&meter->lock);
    pthread_cond_signal(&meter->wake);
}

void gpugauge_meter_close(struct gpugauge_meter *meter)
{
    if (!meter || fork_guard_in_child(&meter->context->fork_guard))
        return;
    pthread_mutex_lock(&meter->lock);
    meter->closed = true;
    unlock_and_wake(meter);
    thread_join_or_abandon(meter->thread, gpugauge_now() + PATIENCE_AT_CLOSE);
    meter_release(meter, 1);
}

/* With the lock held. */
static struct gpugauge_region *allocate_region(struct gpugauge_meter *meter)
{
    struct gpugauge_region *region = STAILQ_FIRST(&meter->spare_regions);

    if (!region)
        return malloc(sizeof(*region));
    STAILQ_REMOVE_HEAD(&meter->spare_regions, link);
    meter->spare_region_count--;

    /* The meter's thread had the next one last, so it is in another core's cache. */
    const struct gpugauge_region *next = STAILQ_FIRST(&meter->spare_regions);

    if (next) {
        __builtin_prefetch(&next->link, 1);
        __builtin_prefetch(&next->end_ns, 1);
        __builtin_prefetch(&next->error, 1);
    }
    return region;
}

int meter_add_region(struct gpugauge_meter *meter, const char *name, int64_t time,
                     struct edge *edge, const struct gpugauge_device *gpu,
                     struct gpugauge_region **out)
{
    struct gpugauge_region *region = NULL;
    struct group *group;

    pthread_mutex_lock(&meter->lock);
    if (groups_get(&meter->groups, name, &group) || !(region = allocate_region(meter))) {
        pthread_mutex_unlock(&meter->lock);
        return fail_no_memory();
    }
    *region = (struct gpugauge_region){
        .meter = meter, .group = group, .gpu = gpu, .begin_edge = edge, .begin_ns = time
    };
    meter->references++;
    STAILQ_INSERT_TAIL(&meter->new_regions, region, link);
    if (edge)
        STAILQ_INSERT_TAIL(&meter->new_edges, edge, link);
    if (++meter->new_region_count == REGIONS_PER_WAKE || edge)
        unlock_and_wake(meter);
    else
        pthread_mutex_unlock(&meter->lock);
    *out = region;
    return GPUGAUGE_OK;
}

void meter_add_edge(struct gpugauge_meter *meter, struct edge *edge)
{
    pthread_mutex_lock(&meter->lock);
    STAILQ_INSERT_TAIL(&meter->new_edges, edge, link);
    unlock_and_wake(meter);
}

int meter_get_runtime(struct gpugauge_meter *meter, enum gpugauge_runtime which,
                      const struct runtime **out)
{
    int status = runtime_check_known(which);

    if (status)
        return status;
    pthread_mutex_lock(&meter->lock);
    if (!meter->runtimes[which].name)
        status = runtime_attach(which, &meter->runtimes[which]);
    pthread_mutex_unlock(&meter->lock);
    *out = &meter->runtimes[which];
    return status;
}

static bool wait_until(struct gpugauge_meter *meter, bool (*is_met)(const void *),
                       const void *argument, int64_t deadline)
{
    bool met;

    pthread_mutex_lock(&meter->results_lock);
    while (!(met = is_met(argument)) && gpugauge_now() < deadline)
        condition_wait_until(&meter->settled, &meter->results_lock, deadline);
    pthread_mutex_unlock(&meter->results_lock);
    return met;
}

bool meter_wait(struct gpugauge_meter *meter, bool (*is_met)(const void *), const void *argument,
                int64_t timeout_ns)
{
    int64_t deadline = clock_add(gpugauge_now(), MAX(timeout_ns, 0));

    if (wait_until(meter, is_met, argument, 0))
        return true;
    pthread_mutex_lock(&meter->lock);
    meter->waiters++;
    unlock_and_wake(meter);

    bool met = wait_until(meter, is_met, argument, deadline);

    pthread_mutex_lock(&meter->lock);
    meter->waiters--;
    pthread_mutex_unlock(&meter->lock);
    return met;
}

struct backlog {
    const struct group *group;
    uint64_t ended;
};

static bool is_cleared(const void *argument)
{
    const struct backlog *backlog = argument;

    return backlog->group->settled >= backlog->ended;
}

int gpugauge_meter_summarize(struct gpugauge_meter *meter, const char *name, int64_t timeout_ns,
                             struct gpugauge_summary **out)
{
    int status = context_check_process(meter->context);

    if (status)
        return status;
    if (!name)
        return fail(GPUGAUGE_E_ARGUMENT, "a summary needs a name");
    pthread_mutex_lock(&meter->lock);

    const struct group *group = groups_find(&meter->groups, name);

    pthread_mutex_unlock(&meter->lock);
    if (group &&
        !meter_wait(meter, is_cleared, &(struct backlog){ group, group->ended }, timeout_ns))
        return fail(GPUGAUGE_E_TIMEOUT, "not every region '%s' has its result yet", name);

    pthread_mutex_lock(&meter->results_lock);
    if (group && repeats_get_summary(group->repeats)->repeats > 0)
        status = group_summarize(group, out);
    else
        status = fail(GPUGAUGE_E_NOT_FOUND, "no region '%s' has been measured", name);
    pthread_mutex_unlock(&meter->results_lock);
    return status;
}
