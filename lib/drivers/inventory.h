/* The GPUs on the PCI bus, whether or not a driver has taken them up. */
#pragma once

#include "drivers/driver.h"

enum custody {
    CUSTODY_NONE,     /* No kernel driver has it. */
    CUSTODY_VENDOR,   /* Its vendor's has. */
    CUSTODY_WITHHELD, /* Likewise, but this process is kept from its device node. */
    CUSTODY_OTHER,    /* Another has, such as vfio-pci for a guest. */
};

struct inventory_item {
    const char *address;
    enum custody custody;
};

/* Visit those that this driver should find. */
void inventory_walk(int root, const struct driver *driver,
                    void (*visit)(const struct inventory_item *item, void *argument),
                    void *argument);
