/* The quick readings of a GPU or a partition, each by the best of its recipes that works. */
#pragma once

#include "drivers/amdgpu/gate.h"
#include "drivers/amdgpu/kfd_topology.h"
#include "drivers/amdgpu/residency.h"
#include "drivers/amdgpu/sensor_files.h"
#include "drivers/pci_sysfs.h"
#include "model/channel.h"

/* The driver renews its table no more often than this. */
#define GPU_METRICS_PERIOD (5 * GPUGAUGE_MILLISECOND)

/* Which source a recipe belongs to. */
enum origin { ORIGIN_TABLE, ORIGIN_FILE, ORIGIN_SETTING, ORIGIN_COUNT };

struct sensor_source {
    struct source source;
    struct amd_sensors *sensors;
};

/* Start from all zeros. All of it belongs to the fast lane. */
struct amd_sensors {
    struct amd_gate *gate;
    unsigned traits;
    struct kfd_node node;      /* All zeros if the compute driver has none. */
    struct amd_sensors *whole; /* A partition's GPU's. */
    bool borrowed;             /* They are another GPU's, whose state says nothing of ours. */
    struct sensor_source sources[ORIGIN_COUNT];

    /* Within a round, which is one source's read or one binding, nothing is read twice. */
    uint64_t round;
    int64_t now;
    bool is_binding;

    struct sensor_file files[FILE_COUNT];
    struct pci_link link;
    unsigned link_visit;
    struct residency residency;
    uint64_t residency_round;

    char table_name[64]; /* "" for a partition that takes its share of the whole's. */
    struct kept_file table_file;
    uint64_t table_round;
    int64_t table_ns;
    int table_status;
    struct gpu_metrics table;
    unsigned char table_bytes[GPU_METRICS_MAX_SIZE];
};

void amd_sensors_init(struct amd_sensors *sensors, struct amd_gate *gate, unsigned traits,
                      const struct kfd_node *node);
void amd_sensors_init_partition(struct amd_sensors *sensors, struct amd_sensors *whole,
                                const struct kfd_node *node);
void amd_sensors_close(struct amd_sensors *sensors);

/* As a device's bind(). A metric that has no recipe is unsupported. */
int amd_sensors_bind(struct amd_sensors *sensors, struct binding *binding);

/* Read a metric that has no instances, once. */
int amd_sensors_probe(struct amd_sensors *sensors, enum metric_id metric, double *value);

int amd_sensors_renew_table(struct amd_sensors *sensors);

/* Make `sensors->table` this round's. After a failure it has no fields. */
static inline int amd_sensors_fetch_table(struct amd_sensors *sensors)
{
    return sensors->table_round == sensors->round ? sensors->table_status
                                                  : amd_sensors_renew_table(sensors);
}
