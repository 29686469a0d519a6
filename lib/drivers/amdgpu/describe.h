/* Attributes. These run on the slow lane. */
#pragma once

#include "drivers/amdgpu/gate.h"
#include "drivers/driver.h"

int amd_describe_gpu(struct gpugauge_device *device, struct gpugauge_attributes *attributes);
int amd_describe_partition(struct gpugauge_device *device, struct gpugauge_attributes *attributes);

/* The "link." attributes. `kfd_number` is the card's first node, or negative. */
void amd_describe_xgmi(int root, const struct amd_card *card, int kfd_number, bool is_awake,
                       struct gpugauge_attributes *attributes);

/* The "fabric." attributes. */
void amd_describe_fabric(struct amd_gate *gate, struct gpugauge_attributes *attributes);
