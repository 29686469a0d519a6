/*
 * The changes that make up one lock, from the side of the process that makes them: the guardian,
 * or in a simulation the owner itself. A driver that hangs holds up its own GPU alone.
 */
#pragma once

#include "clocks/journal.h"
#include "model/device_list.h"

struct hold {
    struct gpugauge_device *gpu;
    struct journal journal;
    struct task *overdue; /* A step that we gave up on. The undo waits for it. */
    struct task *undoing;
};

/* Start from all zeros. Whatever fails, end with holds_undo(). */
struct holds {
    struct hold *items;
    size_t count;
    bool undo_begun;
};

/* Claim every GPU, undo the stale locks on them, and find what would have to be put back. */
int holds_prepare(struct holds *holds, const struct device_list *gpus, uint32_t mhz,
                  uint32_t owner_pid);

int holds_apply(struct holds *holds);

/* GPUGAUGE_E_LOST if a driver shows that something else has changed a setting. */
int holds_check(struct holds *holds);

/* Frees the holds. After GPUGAUGE_E_PENDING, which means that `deadline` passed, call it again. */
int holds_undo(struct holds *holds, int64_t deadline);
