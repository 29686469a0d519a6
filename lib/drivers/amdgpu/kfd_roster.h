/*
 * Which of the compute driver's processes use which of a GPU's nodes. Every process has files for
 * every node, so finding that out takes a read for each pair, and is done as seldom as it can be.
 */
#pragma once

#include "drivers/amdgpu/gate.h"
#include "drivers/amdgpu/gpu_metrics.h"
#include "drivers/amdgpu/kfd_topology.h"

#define KFD_PROCESSES KFD_CLASS "/proc"

/* The ids of a GPU's compute nodes, then zeros. Discovery rewrites them as partitions change. */
struct kfd_ids {
    _Atomic uint32_t items[GPU_METRICS_MAX_PARTITIONS];
};

/* Sets of nodes have a bit for each of the roster's `ids`. */
struct kfd_process {
    uint32_t pid;
    unsigned with_memory; /* Where it may have some. */
    unsigned with_queues;
    bool knows_queues;
};

/* All of it belongs to the slow lane. */
struct kfd_roster {
    struct amd_gate *gate;
    const struct kfd_ids *latest_ids;
    const char *used_file; /* The card's, that changes with every allocation. */

    /* As of the latest sweep, in which every pair was read. */
    int64_t swept_ns;
    uint32_t ids[GPU_METRICS_MAX_PARTITIONS];
    char used[24];

    struct kfd_process *processes; /* By pid. */
    size_t count;
};

void kfd_roster_init(struct kfd_roster *roster, struct amd_gate *gate, const struct kfd_ids *ids,
                     bool has_host_memory);
void kfd_roster_close(struct kfd_roster *roster);

int kfd_roster_renew(struct kfd_roster *roster, int64_t now);

/* The set of the node with this id, or for 0 of them all. */
unsigned kfd_roster_find_nodes(const struct kfd_roster *roster, uint32_t gpu_id);

bool kfd_roster_has_queue(const struct kfd_roster *roster, struct kfd_process *process,
                          unsigned nodes);

/* A process's "vram" or "sdma" on one node. _UNSUPPORTED if it has exited, or may not use that. */
int kfd_read_figure(int root, uint32_t pid, const char *name, uint32_t gpu_id, uint64_t *figure);

/* On any GPU. */
bool kfd_has_processes(int root);
