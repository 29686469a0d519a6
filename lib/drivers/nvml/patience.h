/* How long discovery waits: a cold driver takes seconds for each GPU, and a sick one for ever. */
#pragma once

#include "drivers/nvml/bus.h"
#include "os/task.h"

enum nvml_warmth { WARMTH_UNKNOWN, WARMTH_COLD, WARMTH_WARM };

struct nvml_patience {
    const struct nvml_session *session;
    const struct nvml_bus *bus;
    enum nvml_warmth warmth;
    bool was_started;
    int64_t began_ns;
    uint64_t running; /* As nvml_bus_find_running() last gave it... */
    int64_t moved_ns; /* ...and when that changed. */
};

struct nvml_patience nvml_patience_begin(const struct nvml_session *session,
                                         const struct nvml_bus *bus);

/* These return when the task has, or is to be given up. The GPUs' tasks began at `began`. */
void nvml_patience_wait_for_library(struct nvml_patience *patience, struct task *task);
void nvml_patience_wait_for_gpu(struct nvml_patience *patience, struct task *task, int64_t began);
