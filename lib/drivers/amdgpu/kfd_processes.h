/* What the compute driver's processes take of a GPU or a partition. */
#pragma once

#include "drivers/amdgpu/kfd_roster.h"
#include "model/channel.h"
#include "model/usage.h"

/* All of it belongs to the slow lane. */
struct kfd_processes {
    struct source totals;      /* Sums over them. */
    struct kfd_roster *roster; /* The GPU's. */
    uint32_t gpu_id;           /* A partition's node; 0 for a GPU, which has them all. */
    struct usage_list earlier;
    struct usage_list latest;
    uint64_t sdma_ns;
};

void kfd_processes_init(struct kfd_processes *processes, struct kfd_roster *roster,
                        uint32_t gpu_id);
void kfd_processes_close(struct kfd_processes *processes);

int kfd_processes_list(const struct kfd_processes *processes, const struct gpugauge_device *device,
                       struct usage_list *usages);

/* METRIC_SDMA_TIME or METRIC_MEMORY_USED. */
int kfd_processes_bind(struct kfd_processes *processes, struct binding *binding);
