/* Page faults and resets: from the kernel's log, or else from the compute driver's stream. */
#pragma once

#include "drivers/amdgpu/kfd_roster.h"
#include "model/channel.h"

struct kernel_log;

enum kfd_event { KFD_EVENT_PAGE_FAULT, KFD_EVENT_RESET, KFD_EVENT_COUNT };

struct kfd_stream {
    uint32_t gpu_id; /* 0 while it is closed. */
    int fd;
    uint64_t id; /* Of the event on the line being read, which may span reads. */
    bool past_id;
};

struct kfd_events {
    struct source source;
    struct amd_gate *gate; /* The slow lane's. */
    const struct kfd_ids *ids;
    bool tried_log;
    struct kernel_log *log; /* NULL unless it may be read. */
    struct kfd_stream streams[GPU_METRICS_MAX_PARTITIONS];
    int64_t drained_ns;
    unsigned waiting[KFD_EVENT_COUNT];
    int64_t waiting_since_ns[KFD_EVENT_COUNT];
};

void kfd_events_init(struct kfd_events *events, struct amd_gate *gate, const struct kfd_ids *ids);
void kfd_events_close(struct kfd_events *events);

/* METRIC_PAGE_FAULT_EVENT or METRIC_RESET_EVENT. */
int kfd_events_bind(struct kfd_events *events, struct binding *binding);
