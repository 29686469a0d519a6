/* Where one device sits, and the route between two such places. */
#pragma once

#include <gpugauge.h>

#include "model/device.h"

struct place {
    const struct gpugauge_device *device;
    struct gpugauge_attributes *attributes; /* NULL if its driver did not answer. */
    int numa_node;
    char pci_path[256]; /* "pci0000:00/0000:00:01.0/0000:01:00.0", or "". */
    bool path_failed;   /* It has one, which could not be read. */
    const struct gpugauge_device *nearest_nic;
};

/* Fill in the path and the NUMA node. `root` is negative for devices that sysfs does not have. */
void place_locate(struct place *place, int root);

/* NULL if it has none. */
const char *place_get_attribute(const struct place *place, const char *key);

/* How many attributes have this value and a key that matches a pattern such as "link.*.peer". */
size_t place_count_attributes(const struct place *place, const char *pattern, const char *value);

struct gpugauge_route place_find_route(const struct place *from, const struct place *to);

/* The bridges between two places under one host bridge, or 0. It tells apart paths of one kind. */
unsigned place_count_hops(const struct place *from, const struct place *to);
