/* What this process holds. */
#pragma once

#include <stddef.h>

struct footprint {
    size_t heap_bytes;
    size_t descriptors;
    size_t threads;
};

struct footprint footprint_take(void);
