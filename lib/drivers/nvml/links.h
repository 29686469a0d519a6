/* NVLink and IXLink. */
#pragma once

#include "drivers/nvml/gpu.h"

/* Of the links that the chip has, whether or not anything is at their ends. */
int nvml_links_count(struct nvml_gpu *gpu, unsigned *count);

/* A link that was never connected is unsupported, so that only one that went down reads as down. */
int nvml_links_read_states(struct nvml_gpu *gpu, struct channel *const *channels, size_t count);
int nvml_links_read_fields(struct nvml_gpu *gpu, struct channel *const *channels, size_t count);

void nvml_links_describe(struct nvml_gpu *gpu, struct gpugauge_attributes *attributes);

/* Iluvatar's: a bit for each of a GPU's ports that leads to `peer`. */
uint64_t nvml_links_find_ports(struct nvml_gpu *gpu, struct nvml_gpu *peer);
