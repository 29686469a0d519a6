#include "clocks/choice.h"

#include <gpugauge.h>

#include "drivers/clock_ops.h"
#include "sampling/context.h"
#include "sampling/selection.h"

int choice_fail_lock(const struct gpugauge_device *gpu, int status)
{
    return fail(status, "cannot lock the clocks of %s: %s", gpu->id, gpugauge_error_message());
}

int choice_check_writable(const struct gpugauge_context *context)
{
    if (context->machine.read_only)
        return fail(GPUGAUGE_E_PERMISSION,
                    "GPUGAUGE_READ_ONLY is set, which refuses every change to a GPU's clocks");
    return context_check_process(context);
}

static int list_gpus(struct gpugauge_context *context, const char *devices, bool whole_only,
                     struct device_list *gpus)
{
    struct selection selection;
    int status = selection_parse(&selection, context, devices, NULL);

    for (size_t i = 0; !status && i < selection.devices.count; i++) {
        const struct gpugauge_device *device = selection.devices.items[i];

        if (whole_only && device->parent && !device_list_has(gpus, device->parent))
            status = fail(GPUGAUGE_E_ARGUMENT,
                          "%s shares its clocks with the other partitions of %s; if all of that "
                          "GPU is yours, name it as the device: '%s'",
                          device->id, device->parent->id, device->parent->id);
        else if (device->kind != GPUGAUGE_DEVICE_NIC)
            status = device_list_add(gpus, device_physical(device));
    }
    if (!status && gpus->count == 0)
        status = selection.devices.count > 0
                     ? fail(GPUGAUGE_E_NOT_FOUND, "only GPUs have clocks to show or lock")
                     : selection_fail_empty(context, devices);
    selection_clear(&selection);
    return status;
}

int choice_list_gpus(struct gpugauge_context *context, const char *devices,
                     struct device_list *gpus)
{
    return list_gpus(context, devices ? devices : "gpus", false, gpus);
}

/* The most devices that this vendor's variables can have chosen: 0 if none is set. */
static size_t count_chosen(const struct clock_ops *ops)
{
    size_t fewest = 0;

    for (const char *const *name = ops ? ops->visibility_variables : NULL; name && *name; name++) {
        const char *mask = environment_get(*name);
        size_t entries = 1;

        if (!mask)
            continue;
        for (; *mask; mask++)
            entries += *mask == ',';
        fewest = fewest > 0 ? MIN(fewest, entries) : entries;
    }
    return fewest;
}

/* A variable that names fewer GPUs than are visible has left it open which ones it means. */
int choice_list_own_gpus(struct gpugauge_context *context, const char *devices,
                         struct device_list *gpus)
{
    int status = list_gpus(context, devices ? devices : "visible", true, gpus);

    for (size_t i = 0; !status && !devices && gpus->count > 1 && i < gpus->count; i++) {
        if (count_chosen(gpus->items[i]->ops->clocks) < gpus->count)
            status =
                fail(GPUGAUGE_E_ARGUMENT,
                     "%zu GPUs are visible, and some may be a neighbour's; name the devices whose "
                     "clocks are to change, such as '%s', or 'gpus' for all",
                     gpus->count, gpus->items[0]->id);
    }
    return status;
}
