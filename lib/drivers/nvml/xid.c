#include "drivers/nvml/xid.h"

#include <stdlib.h>
#include <unistd.h>

#include "drivers/kernel_log.h"
#include "os/clock.h"

/* Silence means "no XID" only once it has lasted this long. */
#define SHORTEST_SILENCE SECOND

/* The log's copy of an XID and the library's are no further apart. */
#define ECHO_DELAY SECOND

enum { KEPT_XIDS = 256 };

enum origin { FROM_LIBRARY, FROM_LOG };

struct xid {
    uint64_t code;
    int64_t time_ns;
    enum origin origin;
    bool echoed;
};

/* Each GPU of each context has its own event set, so that no reader takes another's events. */
struct nvml_xids {
    void *set;
    unsigned generation; /* Of the GPU, when the set was made. */
    int set_status;
    struct kernel_log log;      /* It has XIDs that NVML never reports, but few may read it. */
    int64_t listening_since_ns; /* 0 while nothing listens. */
    int64_t collected_ns;

    uint64_t count; /* Of all that were heard, of which the latest are kept. */
    uint64_t given; /* Of those, as events. */
    bool has_event_reader;
    struct xid kept[KEPT_XIDS];
};

int nvml_xids_offers(struct nvml_gpu *gpu, const struct nvml_row *row, unsigned argument)
{
    (void)row;
    (void)argument;
    return gpu->session->api.event_wait || kernel_log_has_xids_of(gpu->device)
               ? GPUGAUGE_OK
               : GPUGAUGE_E_UNSUPPORTED;
}

void nvml_xids_unsubscribe(const struct nvml_api *api, struct nvml_xids *xids)
{
    if (xids->set && api->event_set_free)
        api->event_set_free(xids->set);
    xids->set = NULL;
}

void nvml_xids_free(struct nvml_xids *xids)
{
    if (xids)
        kernel_log_close(&xids->log);
    free(xids);
}

static void subscribe(struct nvml_gpu *gpu, struct nvml_xids *xids)
{
    const struct nvml_api *api = &gpu->session->api;

    nvml_xids_unsubscribe(api, xids);
    xids->generation = gpu->generation;

    int result =
        api->event_wait ? NVML_TRY(api->event_set_create, &xids->set) : NV_ERROR_FUNCTION_NOT_FOUND;

    if (result)
        xids->set = NULL;
    else
        result =
            NVML_TRY(api->event_register, gpu->handle, NV_EVENT_TYPE_XID_CRITICAL_ERROR, xids->set);
    if (result)
        nvml_xids_unsubscribe(api, xids);
    xids->set_status = nvml_gpu_check(gpu, result);
}

static uint64_t oldest_kept(const struct nvml_xids *xids)
{
    return xids->count - MIN(xids->count, KEPT_XIDS);
}

static void hear(struct nvml_xids *xids, uint64_t code, enum origin origin)
{
    for (uint64_t i = oldest_kept(xids); i < xids->count; i++) {
        struct xid *earlier = &xids->kept[i % KEPT_XIDS];

        if (earlier->code == code && earlier->origin != origin && !earlier->echoed &&
            earlier->time_ns >= xids->collected_ns - ECHO_DELAY) {
            earlier->echoed = true;
            return;
        }
    }
    xids->kept[xids->count++ % KEPT_XIDS] =
        (struct xid){ .code = code, .time_ns = gpugauge_now(), .origin = origin };
}

static void drain_log(const struct nvml_gpu *gpu, struct nvml_xids *xids)
{
    struct log_entry entry;

    for (int i = 0; i < KEPT_XIDS / 2 && !kernel_log_next(&xids->log, &entry); i++) {
        if (entry.kind == LOG_XID && log_entry_is_about(&entry, gpu->device))
            hear(xids, entry.xid, FROM_LOG);
    }
}

static void drain_set(struct nvml_gpu *gpu, struct nvml_xids *xids)
{
    int result = NV_SUCCESS;

    for (int i = 0; !result && i < KEPT_XIDS / 2; i++) {
        struct nvml_event_data event = { 0 };

        result = gpu->session->api.event_wait(xids->set, &event, 0);
        if (!result && event.event_type == NV_EVENT_TYPE_XID_CRITICAL_ERROR)
            hear(xids, event.event_data, FROM_LIBRARY);
    }
    xids->set_status = result == NV_ERROR_TIMEOUT ? GPUGAUGE_OK : nvml_gpu_check(gpu, result);
}

static struct nvml_xids *prepare(struct nvml_gpu *gpu)
{
    if (gpu->xids || !(gpu->xids = calloc(1, sizeof(*gpu->xids))))
        return gpu->xids;

    struct kernel_log *log = &gpu->xids->log;

    log->fd = -1;
    if (kernel_log_has_xids_of(gpu->device) && !kernel_log_open(log, gpu->session->machine->root))
        lseek(log->fd, 0, SEEK_END);
    return gpu->xids;
}

/* Take in what has come, also from a GPU that is lost: its last XID is the one that says why. */
static int collect(struct nvml_gpu *gpu, struct nvml_xids *xids)
{
    if (xids->log.fd >= 0)
        drain_log(gpu, xids);
    if (xids->set && !nvml_gpu_is_asleep(gpu))
        drain_set(gpu, xids);
    xids->collected_ns = gpugauge_now();

    int status = nvml_gpu_reach(gpu);

    if (status)
        return status;
    if (xids->generation != gpu->generation || xids->set_status == GPUGAUGE_E_INVALID)
        subscribe(gpu, xids);
    if (xids->set_status && (xids->log.fd < 0 || status_is_device_state(xids->set_status))) {
        xids->listening_since_ns = 0;
        return xids->set_status;
    }
    if (xids->listening_since_ns == 0)
        xids->listening_since_ns = xids->collected_ns;
    return GPUGAUGE_OK;
}

int nvml_xids_read_last(struct nvml_gpu *gpu, struct channel *const *channels, size_t count)
{
    struct nvml_xids *xids = prepare(gpu);
    int status = xids ? collect(gpu, xids) : GPUGAUGE_E_SYSTEM;

    (void)count;
    if (status)
        return status;
    if (xids->count == 0 && xids->collected_ns - xids->listening_since_ns < SHORTEST_SILENCE)
        return GPUGAUGE_E_PENDING;
    channel_set_integer(channels[0],
                        xids->count ? xids->kept[(xids->count - 1) % KEPT_XIDS].code : 0);
    return GPUGAUGE_OK;
}

int nvml_xids_read_event(struct nvml_gpu *gpu, struct channel *const *channels, size_t count)
{
    struct nvml_xids *xids = prepare(gpu);

    (void)count;
    if (!xids)
        return GPUGAUGE_E_SYSTEM;
    if (!xids->has_event_reader) /* What came before is no news to it. */
        xids->given = xids->count;
    xids->has_event_reader = true;

    int status = xids->given == xids->count ? collect(gpu, xids) : GPUGAUGE_OK;

    if (xids->given == xids->count)
        return status ? status : GPUGAUGE_E_PENDING;
    xids->given = MAX(xids->given, oldest_kept(xids));

    const struct xid *xid = &xids->kept[xids->given++ % KEPT_XIDS];

    channel_set_integer(channels[0], xid->code);
    channels[0]->reading.time_ns = xid->time_ns;
    return GPUGAUGE_OK;
}
