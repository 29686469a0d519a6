#include "drivers/amdgpu/kfd_events.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "drivers/kernel_log.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/shortage.h"
#include "os/text.h"

/* From <linux/kfd_ioctl.h>, which does not compile without libdrm's headers. */
struct stream_request {
    uint32_t gpu_id;
    uint32_t fd;
};

#define OPEN_STREAM _IOWR('K', 0x1f, struct stream_request)
#define BIT_OF(id) (UINT64_C(1) << ((id)-1))

enum {
    ID_PAGE_FAULT = 1,
    ID_RESET_BEGINS = 3,
    ID_ALL_PROCESSES = 64, /* Granted with CAP_SYS_ADMIN, and else ignored. */
};

static void close_stream(struct kfd_stream *stream)
{
    if (stream->gpu_id)
        file_close(&stream->fd);
    *stream = (struct kfd_stream){ 0 };
}

static int open_stream(int root, uint32_t gpu_id, bool with_resets, struct kfd_stream *stream)
{
    struct stream_request request = { .gpu_id = gpu_id };
    uint64_t mask = BIT_OF(ID_ALL_PROCESSES) | BIT_OF(ID_PAGE_FAULT) |
                    (with_resets ? BIT_OF(ID_RESET_BEGINS) : 0);
    int kfd;
    int status = file_open(root, "dev/kfd", &kfd);

    if (!status && ioctl(kfd, OPEN_STREAM, &request) != 0)
        status = errno == ENOTTY ? GPUGAUGE_E_UNSUPPORTED : file_status_from_errno(errno);
    file_close(&kfd);
    if (status)
        return status;
    *stream = (struct kfd_stream){ .gpu_id = gpu_id, .fd = (int)request.fd };
    if (fcntl(stream->fd, F_SETFD, FD_CLOEXEC) == 0 && write(stream->fd, &mask, sizeof(mask)) > 0)
        return GPUGAUGE_OK;
    close_stream(stream);
    return GPUGAUGE_E_INVALID;
}

/* A line is an event's id in hex, a space, and details. */
static void take_character(struct kfd_events *events, struct kfd_stream *stream, char character)
{
    const char text[] = { character, '\0' };
    uint64_t digit;

    if (character == '\n') {
        events->waiting[KFD_EVENT_PAGE_FAULT] += stream->id == ID_PAGE_FAULT;
        events->waiting[KFD_EVENT_RESET] += stream->id == ID_RESET_BEGINS;
        stream->id = 0;
        stream->past_id = false;
    } else if (!stream->past_id && text_to_u64(text, 16, &digit)) {
        stream->id = stream->id * 16 + digit;
    } else {
        stream->past_id = true;
    }
}

/* Follow a node, which changes when the GPU is partitioned anew. The read never blocks. */
static int drain(struct kfd_events *events, size_t index)
{
    struct kfd_stream *stream = &events->streams[index];
    uint32_t gpu_id = events->ids->items[index];
    char text[1024];
    int status = GPUGAUGE_OK;

    if (stream->gpu_id != gpu_id) {
        close_stream(stream);
        if (gpu_id) /* A reset reaches every partition, and counts once. */
            status = open_stream(events->gate->root, gpu_id, index == 0, stream);
    }

    ssize_t length = stream->gpu_id ? read(stream->fd, text, sizeof(text)) : 0;

    for (ssize_t i = 0; i < length; i++)
        take_character(events, stream, text[i]);
    return status;
}

/*
 * Opening /dev/kfd makes us a compute process until we exit, and while there is one the GPUs
 * cannot be partitioned anew nor their driver unloaded. So we are never the first.
 */
static int drain_streams(struct kfd_events *events, int64_t now)
{
    /* A stream that is open is drained whatever the GPU's state: it may say why that is. */
    if (!events->streams[0].gpu_id) {
        int state = amd_gate_check(events->gate, now);

        if (state || !kfd_has_processes(events->gate->root))
            return state;
    }

    int status = drain(events, 0);

    for (size_t i = 1; !status && i < ARRAY_LEN(events->streams); i++)
        drain(events, i);
    return status;
}

static void close_log(struct kfd_events *events)
{
    if (events->log)
        kernel_log_close(events->log);
    free(events->log);
    events->log = NULL;
}

/* A shortage is no reason to fall back on the stream, so then it is tried again. */
static void open_log(struct kfd_events *events)
{
    unsigned mark = shortage_mark();

    if (!(events->log = malloc(sizeof(*events->log))))
        return;
    if (kernel_log_open(events->log, events->gate->root) || lseek(events->log->fd, 0, SEEK_END) < 0)
        close_log(events);
    events->tried_log = !shortage_since(mark);
}

static int drain_log(struct kfd_events *events)
{
    struct log_entry entry;
    int status;

    while (!(status = kernel_log_next(events->log, &entry))) {
        if (strcmp(entry.pci, events->gate->card.address) != 0)
            continue;
        events->waiting[KFD_EVENT_PAGE_FAULT] += entry.kind == LOG_PAGE_FAULT;
        events->waiting[KFD_EVENT_RESET] += entry.kind == LOG_RESET;
    }
    return status == GPUGAUGE_E_PENDING ? GPUGAUGE_OK : status;
}

/* Events carry no time. Those that queued while nobody watched must not pass for new ones. */
static void date_arrivals(struct kfd_events *events, int64_t now)
{
    bool after_a_pause = events->drained_ns && now - events->drained_ns > SECOND;

    for (enum kfd_event event = 0; event < KFD_EVENT_COUNT; event++) {
        if (events->waiting[event] == 0)
            events->waiting_since_ns[event] = after_a_pause ? events->drained_ns : now;
    }
    events->drained_ns = now;
}

static int read_events(struct source *source, int64_t now, struct channel *const *channels,
                       size_t count)
{
    struct kfd_events *events = CONTAINER_OF(source, struct kfd_events, source);

    if (!events->tried_log)
        open_log(events);
    if (!events->tried_log)
        return GPUGAUGE_E_INVALID;
    date_arrivals(events, now);

    int status = events->log ? drain_log(events) : drain_streams(events, now);

    for (size_t i = 0; !status && i < count; i++) {
        unsigned *waiting = &events->waiting[channels[i]->key];

        if (*waiting == 0) {
            channel_fail(channels[i], GPUGAUGE_E_PENDING);
        } else {
            --*waiting;
            channel_set_integer(channels[i], 1);
            channels[i]->reading.time_ns = events->waiting_since_ns[channels[i]->key];
        }
    }
    return status;
}

int kfd_events_bind(struct kfd_events *events, struct binding *binding)
{
    enum kfd_event event =
        binding->metric == METRIC_RESET_EVENT ? KFD_EVENT_RESET : KFD_EVENT_PAGE_FAULT;
    int root = events->gate->root;
    bool has_stream = events->ids->items[0] && faccessat(root, "dev/kfd", F_OK, 0) == 0;

    if (!has_stream && faccessat(root, "dev/kmsg", R_OK, 0) != 0)
        return GPUGAUGE_E_UNSUPPORTED;
    return binding_add(binding, &events->source, NULL, NULL, event) ? GPUGAUGE_OK
                                                                    : GPUGAUGE_E_SYSTEM;
}

void kfd_events_init(struct kfd_events *events, struct amd_gate *gate, const struct kfd_ids *ids)
{
    *events = (struct kfd_events){
        .source = { "kfd events", 100 * MILLISECOND, LANE_SLOW, read_events },
        .gate = gate,
        .ids = ids,
    };
}

void kfd_events_close(struct kfd_events *events)
{
    for (size_t i = 0; i < ARRAY_LEN(events->streams); i++)
        close_stream(&events->streams[i]);
    close_log(events);
}
