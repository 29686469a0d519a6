/* One AMD GPU, and its compute partitions. */
#pragma once

#include "drivers/amdgpu/fabric_telemetry.h"
#include "drivers/amdgpu/kfd_events.h"
#include "drivers/amdgpu/kfd_processes.h"
#include "drivers/amdgpu/ras.h"
#include "drivers/amdgpu/sensors.h"
#include "drivers/driver.h"

/* What a GPU and a partition have alike. It is their `driver_data`. */
struct amd_unit {
    struct gpugauge_device *device;
    struct amd_gpu *gpu;
    struct amd_unit *next_partition; /* Retired ones too. Discovery's. */

    /*
     * Of its first node; negative if it has none. Discovery renews it, since partitioning one GPU
     * renumbers the nodes of the others.
     */
    atomic_int kfd_number;

    struct kfd_processes processes;
    struct amd_sensors sensors;
};

/* Where the die of an MI250 that reports no power finds that of the card. */
struct amd_sibling {
    struct amd_gate gate;
    struct amd_sensors sensors;
};

struct amd_gpu {
    struct amd_unit unit;
    struct amd_gpu *next;
    const struct machine *machine;
    struct amd_card card; /* As first found. A gate's copy follows it when it is renumbered. */
    atomic_bool partitioned;
    struct kfd_ids kfd_ids;
    struct kfd_roster roster;
    struct amd_gate gates[LANE_COUNT];
    struct amd_sibling *sibling;
    struct amd_ras ras;
    struct kfd_events events;
    struct fabric_telemetry *telemetry;
};

/*
 * Each of these adds a new device to `found`, and touches no hardware.
 * `node` is the GPU's first, or NULL.
 */
int amd_gpu_add(const struct machine *machine, const struct amd_card *card,
                const struct kfd_node *node, struct device_list *found, struct amd_gpu **out);
int amd_gpu_add_partition(struct amd_gpu *gpu, const struct kfd_node *node,
                          struct device_list *found);

/* Before they are handed over: make two dies one power domain. */
int amd_gpus_share_power(struct amd_gpu *first, struct amd_gpu *second);

/* With its partitions. The devices are the context's to free. */
void amd_gpu_free(struct amd_gpu *gpu);

/* The GPU behind a device or its partition, or NULL if that is another driver's. */
struct amd_gpu *amd_gpu_of(const struct gpugauge_device *device);
