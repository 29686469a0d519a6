/* Which GPUs a call on clocks is about, and whether it may change them. */
#pragma once

#include "model/device_list.h"

/* The GPUs that `devices` names, or all. A partition stands for its GPU. Never empty. */
int choice_list_gpus(struct gpugauge_context *context, const char *devices,
                     struct device_list *gpus);

/* As gpugauge_lock_acquire() takes `devices`: no GPU that may be a neighbour's. Never empty. */
int choice_list_own_gpus(struct gpugauge_context *context, const char *devices,
                         struct device_list *gpus);

/* Fails in a forked child, and under GPUGAUGE_READ_ONLY. */
int choice_check_writable(const struct gpugauge_context *context);

/* Put "cannot lock the clocks of gpu0: " before the error message. Returns `status`. */
int choice_fail_lock(const struct gpugauge_device *gpu, int status);
