/* An ordered set of devices. Start from all zeros. It does not own them. */
#pragma once

#include "model/device.h"

struct device_list {
    struct gpugauge_device **items;
    size_t count;
    size_t capacity;
};

bool device_list_has(const struct device_list *list, const struct gpugauge_device *device);

/* Append a device, unless it is there already. */
int device_list_add(struct device_list *list, struct gpugauge_device *device);

/* Append what device_new() gave, even NULL, to those that a driver found. A failure frees it. */
int device_list_add_new(struct device_list *found, struct gpugauge_device *device);

/* GPUs by PCI address, each before its partitions, and then NICs by name. */
void device_list_sort(struct device_list *list);

void device_list_clear(struct device_list *list);
