/* How a metric is had from NVML: the rows of the drivers' tables, and the sources they name. */
#pragma once

#include "drivers/nvml/calls.h"
#include "model/device.h"

struct nvml_gpu;

enum nvml_source_id {
    SOURCE_NONE, /* The row only says that this vendor lacks the metric. */
    SOURCE_POWER,
    SOURCE_QUICK,
    SOURCE_MEMORY,
    SOURCE_SETTINGS,
    SOURCE_ENERGY,
    SOURCE_LIMITS,
    SOURCE_HEALTH,
    SOURCE_PCIE_TRAFFIC,
    SOURCE_LINKS,
    SOURCE_LINK_STATE,
    SOURCE_FABRIC,
    SOURCE_GPM,
    SOURCE_XID_LAST,
    SOURCE_XID_EVENTS,
    SOURCE_COUNT
};

struct nvml_question {
    enum nvml_call call; /* CALL_NONE for a field. */
    unsigned field;      /* Its id; or, in another source, whatever that tells its rows apart by. */
    unsigned argument;   /* The getter's, or the field's scope. */
};

/* Of the rows for one metric and instance, the first that the GPU answers is used. */
struct nvml_row {
    enum metric_id metric;
    enum nvml_source_id source;
    struct nvml_question question;
    const char *instance;

    /* A getter for where the field is unsupported. Slow sources cannot try rows as they bind. */
    struct nvml_question otherwise;

    /* If set, the row stands for that many instances, whose number is the argument. */
    int (*count)(struct nvml_gpu *gpu, unsigned *count);
    bool (*applies)(const struct nvml_gpu *gpu);

    /* From the answer to the value. With none of these, it is the answer's first number. */
    struct nvml_member member;
    uint64_t bits; /* 1 if it has any of these. */
    double (*convert)(double number);
    bool zero_is_absent;
};

struct nvml_table {
    const struct nvml_row *rows;
    size_t count;
};

/* NVIDIA's, and Iluvatar's but for its differences. */
extern const struct nvml_table nvml_metrics;

#define GET(call_, ...) .question = { .call = CALL_##call_, __VA_ARGS__ }
#define FIELD(id, ...) .question = { .field = NV_FI_DEV_##id, __VA_ARGS__ }
#define GPM(id) SOURCE_GPM, .question = { .field = NV_GPM_METRIC_##id }
#define NVML_PCIE_TRAFFIC(way)                                                         \
    SOURCE_PCIE_TRAFFIC, GET(PCIE_THROUGHPUT, .argument = NV_PCIE_UTIL_##way##_BYTES), \
        .convert = from_kibi

/* Its rows for a metric, and perhaps others. */
const struct nvml_table *nvml_choose_table(const struct nvml_gpu *gpu, enum metric_id metric);

void nvml_sources_init(struct nvml_gpu *gpu);
int nvml_bind(struct gpugauge_device *device, struct binding *binding);

/* A channel's data is its row, and its key the argument. */
static inline const struct nvml_row *nvml_row_of(const struct channel *channel)
{
    return channel->data;
}
