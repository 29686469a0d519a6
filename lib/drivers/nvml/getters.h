/* The rows that are one getter's answer, or one field's. */
#pragma once

#include "drivers/nvml/gpu.h"

/* Make each distinct call once, and ask for all the fields together. */
int nvml_getters_read(struct nvml_gpu *gpu, struct channel *const *channels, size_t count);

/* Ask a row's question for its status, and keep the answer for the first read. */
int nvml_getters_try(struct nvml_gpu *gpu, const struct nvml_row *row, unsigned argument);

/* Whether the library has the row's entry point, which is all that can be told without a call. */
int nvml_getters_look_for(struct nvml_gpu *gpu, const struct nvml_row *row, unsigned argument);
