#include "drivers/nvml/patience.h"

#include "os/clock.h"

/* Even with every GPU running, starting NVML takes a good part of a second on a large node. */
#define WARM_START (10 * SECOND)
#define COLD_START_OF_ONE (30 * SECOND)
#define COLD_START_OF_ALL (120 * SECOND)

/* Progress moves the deadlines, so look up now and then. */
#define GLANCE (DRIVER_DEADLINE / 20)

struct nvml_patience nvml_patience_begin(const struct nvml_session *session,
                                         const struct nvml_bus *bus)
{
    struct nvml_patience patience = { .session = session,
                                      .bus = bus,
                                      .warmth = WARMTH_WARM,
                                      .was_started = session->started,
                                      .began_ns = gpugauge_now() };

    if (session->gpus)
        return patience;
    patience.running = nvml_bus_find_running(session, bus);
    patience.moved_ns = patience.began_ns;
    if (patience.running == 0) /* It may just be that the kernel does not show it. */
        patience.warmth = WARMTH_UNKNOWN;
    else if ((size_t)__builtin_popcountll(patience.running) < bus->functions.count)
        patience.warmth = WARMTH_COLD;
    return patience;
}

/* A driver that starts one GPU after another is not stuck. Without sysfs, nobody can tell. */
static int64_t find_cold_deadline(struct nvml_patience *patience)
{
    int64_t latest = patience->began_ns + COLD_START_OF_ALL;
    uint64_t running = nvml_bus_find_running(patience->session, patience->bus);

    if (patience->bus->functions.count == 0)
        return latest;
    if (running != patience->running)
        patience->moved_ns = gpugauge_now();
    patience->running = running;
    return MIN(patience->moved_ns + COLD_START_OF_ONE, latest);
}

static int64_t find_library_deadline(struct nvml_patience *patience)
{
    if (patience->was_started)
        return patience->began_ns + DRIVER_DEADLINE;
    return patience->warmth == WARMTH_WARM ? patience->began_ns + WARM_START
                                           : find_cold_deadline(patience);
}

/* Once one GPU has come up at once, the driver is warm, and a silent one is sick. */
static int64_t find_gpu_deadline(struct nvml_patience *patience, int64_t began)
{
    const struct nvml_session *session = patience->session;
    int64_t first = session->first_attach_ns;
    int64_t warm = MAX(began, session->last_progress_ns) + DRIVER_DEADLINE;
    bool is_cold =
        patience->warmth == WARMTH_COLD ||
        (patience->warmth == WARMTH_UNKNOWN && (first == 0 || first - began > DRIVER_DEADLINE));
    int64_t cold = is_cold ? find_cold_deadline(patience) : 0;

    return MAX(warm, cold);
}

void nvml_patience_wait_for_library(struct nvml_patience *patience, struct task *task)
{
    while (!task_wait(task, gpugauge_now() + GLANCE) &&
           gpugauge_now() < find_library_deadline(patience))
        continue;
}

void nvml_patience_wait_for_gpu(struct nvml_patience *patience, struct task *task, int64_t began)
{
    while (!task_wait(task, gpugauge_now() + GLANCE) &&
           gpugauge_now() < find_gpu_deadline(patience, began))
        continue;
}
