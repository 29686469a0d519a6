/* Error counts by hardware block, and bad memory pages. Each read asks the hardware. */
#pragma once

#include "drivers/amdgpu/gate.h"
#include "model/channel.h"

struct ras_block;

struct amd_ras {
    struct source counts;
    struct source pages;
    struct amd_gate *gate; /* The slow lane's. */
    struct kept_file pages_file;

    /* Listed by the first binding, and fixed from then on. */
    bool listed;
    bool has_pages;
    struct ras_block *blocks;
    size_t count;
    size_t capacity;
};

void amd_ras_init(struct amd_ras *ras, struct amd_gate *gate);
void amd_ras_close(struct amd_ras *ras);

/* As a device's bind(), which has the fast lane's gate. */
int amd_ras_bind(struct amd_ras *ras, struct amd_gate *fast_gate, struct binding *binding);
