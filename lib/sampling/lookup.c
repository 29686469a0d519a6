/* From what a person calls a device to the device. */
#include "os/text.h"
#include "sampling/context.h"

static int fail_unknown(struct gpugauge_context *context, const struct device_list *devices,
                        const char *name)
{
    struct suggestion nearest = { .word = name };

    if (devices->count == 0)
        return context_fail_no_devices(context);
    for (size_t i = 0; i < devices->count; i++) {
        suggestion_consider(&nearest, devices->items[i]->id);
        suggestion_consider(&nearest, devices->items[i]->pci);
        suggestion_consider(&nearest, devices->items[i]->uuid);
    }
    if (nearest.best)
        return fail(GPUGAUGE_E_NOT_FOUND, "no device '%s'; did you mean '%s'?", name, nearest.best);
    return fail(GPUGAUGE_E_NOT_FOUND, "no device '%s'; 'gpugauge status' lists them", name);
}

static int find_among(struct gpugauge_context *context, const struct device_list *devices,
                      const char *name, const struct gpugauge_device **out)
{
    const struct gpugauge_device *match = NULL;

    for (size_t i = 0; i < devices->count; i++) {
        const struct gpugauge_device *device = devices->items[i];

        if (!device_answers_to(device, name))
            continue;
        if (!match)
            match = device;
        else if (device->parent != match) /* AMD's partitions share their GPU's UUID. */
            return fail(GPUGAUGE_E_ARGUMENT, "'%s' could mean %s or %s; give more of it", name,
                        match->id, device->id);
    }
    if (!match)
        return fail_unknown(context, devices, name);
    *out = match;
    return GPUGAUGE_OK;
}

int gpugauge_context_find_device(struct gpugauge_context *context, const char *name,
                                 const struct gpugauge_device **out)
{
    struct device_list devices = { 0 };
    int status = context_list_devices(context, &devices);

    if (!status)
        status = find_among(context, &devices, name, out);
    device_list_clear(&devices);
    return status;
}
