/* Asking the drivers for devices, naming these, and explaining their absence. */
#include <stdlib.h>

#include "os/text.h"
#include "sampling/context.h"
#include "sampling/watch.h"

static void name_device(struct gpugauge_context *context, struct gpugauge_device *device)
{
    if (device->id[0])
        return;
    if (device->parent)
        text_format(device->id, sizeof(device->id), "%s.%u", device->parent->id,
                    device->partition_index);
    else
        text_format(device->id, sizeof(device->id), "gpu%u", context->gpu_count++);
}

/* Ids never change, so a GPU that appears later takes the next number wherever it sits. */
static int take_over(struct gpugauge_context *context)
{
    struct device_list *devices = &context->devices;
    struct device_list *found = &context->found;

    device_list_sort(found);
    for (size_t i = 0; i < found->count; i++) {
        if (!found->items[i]->context) {
            found->items[i]->context = context;
            name_device(context, found->items[i]);
        }
    }
    pthread_mutex_lock(&context->lock);

    int status = ARRAY_RESERVE(devices->items, devices->capacity, devices->count + found->count);

    while (!status && found->count > 0)
        devices->items[devices->count++] = found->items[--found->count];
    device_list_sort(devices);
    pthread_mutex_unlock(&context->lock);
    return status;
}

static int discover(struct gpugauge_context *context)
{
    unsigned mark = shortage_mark();

    for (size_t i = 0; i < context->driver_count; i++) {
        struct loaded_driver *driver = &context->drivers[i];

        driver->status = driver->ops->discover(driver->state, &context->found);
        text_copy(driver->message, sizeof(driver->message),
                  driver->status ? gpugauge_error_message() : "");
    }

    int shortage = shortage_since(mark);
    int status = take_over(context);

    if (!status)
        status = watches_follow_discovery(context);
    return shortage ? fail_shortage(shortage, "cannot look for devices") : status;
}

int gpugauge_context_refresh(struct gpugauge_context *context)
{
    int status = context_check_process(context);

    if (status)
        return status;
    pthread_mutex_lock(&context->discovery_lock);
    status = take_over(context); /* Drivers take all that is in the list to be new. */
    if (!status)
        status = discover(context);
    pthread_mutex_unlock(&context->discovery_lock);
    return status;
}

int context_list_visible(struct gpugauge_context *context, struct device_list *list)
{
    int status = GPUGAUGE_OK;

    pthread_mutex_lock(&context->discovery_lock);
    for (size_t i = 0; !status && i < context->driver_count; i++) {
        struct loaded_driver *driver = &context->drivers[i];

        if (driver->ops->list_visible)
            status = driver->ops->list_visible(driver->state, list);
    }
    pthread_mutex_unlock(&context->discovery_lock);
    return status;
}

/* A line for each driver that failed, or only for the broken ones. Returns the last such status. */
static int explain(struct gpugauge_context *context, const char *headline, bool only_broken)
{
    char text[ERROR_MESSAGE_SIZE];
    int status = GPUGAUGE_OK;

    text_copy(text, sizeof(text), headline);
    pthread_mutex_lock(&context->discovery_lock);
    for (size_t i = 0; i < context->driver_count; i++) {
        const struct loaded_driver *driver = &context->drivers[i];

        if (!driver->status || (only_broken && driver->status == GPUGAUGE_E_NOT_FOUND))
            continue;
        status = driver->status;
        text_append(text, sizeof(text), "\n  %s: %s", driver->ops->name, driver->message);
    }
    pthread_mutex_unlock(&context->discovery_lock);
    error_set("%s", text);
    return status;
}

int context_fail_no_devices(struct gpugauge_context *context)
{
    explain(context, "no GPU found (GPUGAUGE_SIMULATE=1 or --simulate gives a model node)", false);
    return GPUGAUGE_E_NOT_FOUND;
}

int gpugauge_context_check_drivers(struct gpugauge_context *context)
{
    int status = context_check_process(context);

    if (status)
        return status;
    if (!gpugauge_context_get_device(context, 0))
        return context_fail_no_devices(context);
    return explain(context, "a driver does not work, so devices may be missing", true);
}
