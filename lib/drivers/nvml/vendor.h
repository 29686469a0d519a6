/* How one vendor's library differs from the other's, besides the entry points in calls.def. */
#pragma once

#include "drivers/nvml/calls.h"
#include "drivers/nvml/rows.h"
#include "os/machine.h"

enum { PCI_VENDOR_NVIDIA = 0x10de, PCI_VENDOR_ILUVATAR = 0x1e3e };

struct nvml_identity;

struct nvml_vendor {
    enum nvml_vendors id;
    const char *name; /* Of its devices' vendor, and of its kernel driver. */
    const char *title;
    uint16_t pci_vendor;

    const char *library_name;  /* Of a capture's answers. */
    const char *variable;      /* Names the library's file. */
    const char *const *files;  /* Where it is otherwise. Ends with NULL. */
    const char *home_variable; /* Names a folder that has it in lib64/ or lib/. May be NULL. */

    /* The other vendor's library has the same symbols. These give it away. */
    const char *rival_symbol;
    uint16_t rival_pci_vendor;

    struct nvml_table differences; /* A metric with rows here takes none from nvml_metrics. */
    const char *link_type;
    unsigned link_count; /* 0 to ask the GPU. */

    /* Both may be NULL. */
    const char *(*name_chip)(uint32_t pci_device);
    void (*fill_timing)(const struct nvml_identity *identity, struct gpugauge_device *device);
};
