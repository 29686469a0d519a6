/*
 * Letting a laptop's GPU sleep. An open library keeps it awake, and so does each call, so a thread
 * shuts the library down once the GPU has idled, and keeps readers off until it has dozed off.
 */
#pragma once

#include "drivers/nvml/gpu.h"

struct nvml_rest;

/* For a machine's only GPU. `*out` stays NULL unless its runtime power management is on. */
int nvml_rest_start(struct nvml_gpu *gpu, struct nvml_rest **out);

/* Waits for any call that the thread is in. NULL is allowed. */
void nvml_rest_stop(struct nvml_rest *rest);
