/* Asking CUDA which GPUs it gives this process, for when nothing else can tell. */
#pragma once

#include "model/pci.h"
#include "os/machine.h"

enum { CUDA_MOST_GPUS = 64 };

struct cuda_order {
    size_t count; /* 0 if CUDA does not say. */
    char addresses[CUDA_MOST_GPUS][PCI_TEXT_SIZE];
};

/*
 * It creates no context. Starting CUDA wakes every GPU and denies CUDA to a child of fork(), so
 * unless `may_start`, it answers only where the program has done that.
 */
int cuda_order_read(const struct machine *machine, bool may_start, struct cuda_order *order);
