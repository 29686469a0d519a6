#include "model/device.h"

#include <stdlib.h>
#include <string.h>

#include "os/error.h"
#include "os/text.h"

struct gpugauge_device *device_new(enum gpugauge_device_kind kind, const struct device_ops *ops,
                                   void *driver_data)
{
    struct gpugauge_device *device = calloc(1, sizeof(*device));

    if (!device) {
        (void)fail_no_memory();
        return NULL;
    }
    device->kind = kind;
    device->ops = ops;
    device->driver_data = driver_data;
    for (enum metric_id id = 0; id < METRIC_COUNT; id++) {
        device->bindings[id].device = device;
        device->bindings[id].metric = id;
    }
    for (enum lane lane = 0; lane < LANE_COUNT; lane++)
        pthread_mutex_init(&device->lane_locks[lane], NULL);
    return device;
}

void device_free(struct gpugauge_device *device)
{
    if (!device)
        return;
    for (enum metric_id id = 0; id < METRIC_COUNT; id++)
        binding_clear(&device->bindings[id]);
    for (enum lane lane = 0; lane < LANE_COUNT; lane++)
        pthread_mutex_destroy(&device->lane_locks[lane]);
    free(device);
}

struct gpugauge_device *device_physical(const struct gpugauge_device *device)
{
    /* Devices are const to users alone. */
    return device->parent ? device->parent : (struct gpugauge_device *)device;
}

const char *device_kind_name(enum gpugauge_device_kind kind)
{
    static const char *const names[] = {
        [GPUGAUGE_DEVICE_GPU] = "gpu",
        [GPUGAUGE_DEVICE_PARTITION] = "partition",
        [GPUGAUGE_DEVICE_NIC] = "nic",
    };

    return names[kind];
}

enum { SHORTEST_UUID_PREFIX = 5 }; /* "GPU-" alone names nothing. */

static bool has_id(const struct gpugauge_device *device, const char *name)
{
    const char *number = text_after(device->id, "gpu");

    return text_is_like(device->id, name) || (number && strcmp(number, name) == 0);
}

static bool has_address(const struct gpugauge_device *device, const char *name)
{
    char pci[PCI_TEXT_SIZE];

    return !device->parent && pci_normalize(name, pci) && strcmp(device->pci, pci) == 0;
}

static bool has_uuid(const struct gpugauge_device *device, const char *name)
{
    size_t length = strlen(name);

    return length >= SHORTEST_UUID_PREFIX && text_starts_like(device->uuid, name, length);
}

bool device_answers_to(const struct gpugauge_device *device, const char *name)
{
    return has_id(device, name) || has_address(device, name) || has_uuid(device, name);
}

const struct channel *reading_find_channel(const struct gpugauge_reading *reading)
{
    const struct binding *binding = &reading->device->bindings[reading->metric->id];

    for (size_t i = 0; binding->settled && i < binding->count; i++) {
        if (binding->channels[i]->reading.instance == reading->instance)
            return binding->channels[i];
    }
    return NULL;
}

static const char *null_if_unknown(const char *text)
{
    return *text ? text : NULL;
}

enum gpugauge_device_kind gpugauge_device_get_kind(const struct gpugauge_device *device)
{
    return device->kind;
}

const char *gpugauge_device_get_id(const struct gpugauge_device *device)
{
    return device->id;
}

const char *gpugauge_device_get_vendor(const struct gpugauge_device *device)
{
    return null_if_unknown(device->vendor);
}

const char *gpugauge_device_get_name(const struct gpugauge_device *device)
{
    return null_if_unknown(device->name);
}

const char *gpugauge_device_get_uuid(const struct gpugauge_device *device)
{
    return null_if_unknown(device->uuid);
}

const char *gpugauge_device_get_pci_address(const struct gpugauge_device *device)
{
    return null_if_unknown(device->pci);
}

const struct gpugauge_device *gpugauge_device_get_parent(const struct gpugauge_device *device)
{
    return device->parent;
}
