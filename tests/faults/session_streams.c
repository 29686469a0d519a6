/* A region on a stream of one GPU, from a thread that works on another. */
#include <dlfcn.h>
#include <err.h>
#include <string.h>

#include "model/device.h"
#include "os/clock.h"
#include "os/machine.h"
#include "os/util.h"
#include "session.h"
#include "standins/cuda/standin.h"

#define WORK (30 * MILLISECOND)

/* clang-format off */
#define CONTROLS(CONTROL) CONTROL(set_device) CONTROL(use_device) CONTROL(get_device) \
                          CONTROL(stream_new) CONTROL(event_record) CONTROL(launch) CONTROL(count_events)
/* clang-format on */
#define MEMBER(name) __typeof__(standin_##name) *(name);
#define SYMBOL(name) { "standin_" #name, offsetof(struct controls, name) },

enum { STREAMS_ORDINAL, THREADS_ORDINAL };

static struct controls {
    CONTROLS(MEMBER)
} standin;

static void load(const char *path)
{
    static const struct library_symbol symbols[] = { CONTROLS(SYMBOL) };
    void *library = dlopen(path, RTLD_NOW);

    if (!library)
        errx(2, "%s", dlerror());
    library_resolve(library, symbols, ARRAY_LEN(symbols), &standin);
    standin.use_device(THREADS_ORDINAL);
}

static void tell_region(const struct gpugauge_result *result)
{
    bool is_doubted = false;

    for (size_t i = 0; i < result->device_count; i++)
        tell(result->devices[i]->device, "is measured", NULL, "yes");
    for (size_t i = 0; i < result->reason_count; i++)
        is_doubted = is_doubted || strcmp(result->reasons[i]->code, "edges_uncertain") == 0;
    if (!is_doubted && result->seconds < 0.5 * (double)WORK / (double)SECOND)
        errx(1, "the region misses the work");
    tell_result(result);
}

static int measure_stream(struct gpugauge_meter *meter, enum gpugauge_runtime runtime)
{
    void *stream = standin.stream_new(STREAMS_ORDINAL);
    struct gpugauge_region *region = NULL;
    const struct gpugauge_result *result;
    int status = gpugauge_region_begin_on_stream(meter, "kernel", runtime, stream, &region);

    standin.launch(stream, WORK);
    if (!status)
        status = gpugauge_region_end(region, 1);
    if (!status && standin.get_device() != THREADS_ORDINAL)
        errx(1, "the thread is left on another GPU");
    if (!status && !(status = gpugauge_region_wait(region, NEVER, &result)))
        tell_region(result);
    gpugauge_region_free(region);
    return status;
}

static int measure_events(struct gpugauge_meter *meter, enum gpugauge_runtime runtime)
{
    void *stream = standin.stream_new(STREAMS_ORDINAL);
    struct gpugauge_region *region = NULL;
    const struct gpugauge_result *result;

    standin.use_device(STREAMS_ORDINAL);

    int status = gpugauge_region_begin_at_event(meter, "kernel", runtime,
                                                standin.event_record(stream, true), &region);

    standin.launch(stream, WORK);
    if (!status)
        status =
            gpugauge_region_end_at_event(region, 1, runtime, standin.event_record(stream, true));
    if (!status && !(status = gpugauge_region_wait(region, NEVER, &result)))
        tell_region(result);
    gpugauge_region_free(region);
    return status;
}

static int measure(struct gpugauge_context *context, enum gpugauge_runtime runtime)
{
    const struct gpugauge_device *device;
    struct gpugauge_meter *meter = NULL;
    int status = gpugauge_context_find_ordinal(context, runtime, STREAMS_ORDINAL, &device);

    if (!status) {
        tell(device, "has the stream", NULL, "yes");
        status = gpugauge_meter_open(context, "gpus,partitions", NULL, 0, &meter);
    }
    if (!status)
        status = measure_stream(meter, runtime);
    if (!status)
        status = measure_events(meter, runtime);
    gpugauge_meter_close(meter);
    for (int64_t give_up = gpugauge_now() + 10 * SECOND; standin.count_events() > 0;) {
        if (gpugauge_now() > give_up)
            errx(1, "an event is left behind");
        clock_sleep_until(gpugauge_now() + 10 * MILLISECOND);
    }
    return status;
}

/* The devices are those of mixed_machine(). The stream is on a MIG instance. */
int on_cuda_stream(struct gpugauge_context *context)
{
    load(STANDINS "/libcuda.so.1");
    standin.set_device(STREAMS_ORDINAL, "0000:28:00.0", "MIG-495e11aa-7c3b-4d2e-9f10-a1b2c3d4e548");
    standin.set_device(THREADS_ORDINAL, "0000:18:00.0", "GPU-015e11aa-7c3b-4d2e-9f10-a1b2c3d4e500");
    return measure(context, GPUGAUGE_RUNTIME_CUDA);
}

/* On an Instinct's second partition. */
int on_hip_stream(struct gpugauge_context *context)
{
    load(STANDINS "/libamdhip64.so.6");
    standin.set_device(STREAMS_ORDINAL, "0000:05:00.1", NULL);
    standin.set_device(THREADS_ORDINAL, "0000:15:00.0", NULL);
    return measure(context, GPUGAUGE_RUNTIME_HIP);
}
