/* Whether someone else computes on the GPUs that are about to be locked. */
#pragma once

#include "model/device_list.h"

/*
 * GPUGAUGE_E_BUSY if so, and another error if a driver that could say does not. `devices` is what
 * chose `gpus`. `we_may_compute` is false if this process is sure to have no work on a GPU.
 */
int neighbours_check(const char *devices, const struct device_list *gpus, bool we_may_compute);
