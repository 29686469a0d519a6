/* What the kernel says of a vendor's GPUs. Asking never blocks, and never wakes one. */
#pragma once

#include "drivers/nvml/session.h"
#include "os/file.h"

struct nvml_bus {
    struct listing functions; /* Without those that another driver, such as vfio-pci, has. */
    size_t asleep;
};

void nvml_bus_read(const struct nvml_session *session, struct nvml_bus *bus);

/* A bit for each function that the kernel driver has started, which takes it seconds. */
uint64_t nvml_bus_find_running(const struct nvml_session *session, const struct nvml_bus *bus);

/* Give the GPUs that could not say where they are the addresses that are left, if those tally. */
void nvml_bus_place_silent_gpus(struct nvml_session *session, const struct nvml_bus *bus);

/* The GPU at an address, or NULL. */
struct nvml_gpu *nvml_find_at(struct nvml_session *session, const char *address);
