/* How NVIDIA's DCGM and Iluvatar's differ. */
#pragma once

#include "os/machine.h"
#include <stdint.h>

enum { FLAVOUR_NVIDIA, FLAVOUR_ILUVATAR, FLAVOUR_COUNT };

struct flavour {
    const char *vendor;       /* Of the devices that it serves. */
    const char *library_name; /* Of a capture's answers. */
    struct library_search library;
    const char *engine_variable; /* An address, "embedded" or "off". */
    const char *default_host;
    unsigned default_port;

    /* The profiling fields that it has, ending in 0. NULL if the engine lists each GPU's. */
    const uint16_t *profiling_fields;
    uint16_t witness_field; /* A profiling field that is above 0 whenever a kernel runs. */

    /* Whether it alone gives memory temperature and link errors. NVML has NVIDIA's. */
    bool has_sensors;
    bool has_partitions;
};

extern const struct flavour flavours[FLAVOUR_COUNT];
