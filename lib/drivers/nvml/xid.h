/* XIDs, which have no getter: they reach only those who were listening. */
#pragma once

#include "drivers/nvml/gpu.h"

struct nvml_xids;

int nvml_xids_offers(struct nvml_gpu *gpu, const struct nvml_row *row, unsigned argument);
int nvml_xids_read_last(struct nvml_gpu *gpu, struct channel *const *channels, size_t count);
int nvml_xids_read_event(struct nvml_gpu *gpu, struct channel *const *channels, size_t count);

/* The next read subscribes anew, if the GPU has been attached again. */
void nvml_xids_unsubscribe(const struct nvml_api *api, struct nvml_xids *xids);
void nvml_xids_free(struct nvml_xids *xids); /* Unsubscribe first. */
