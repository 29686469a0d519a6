/* The GPUs that CUDA would give this process, worked out without it wherever that can be done. */
#include <stdlib.h>
#include <string.h>

#include "drivers/nvml/cuda_order.h"
#include "drivers/nvml/mig.h"
#include "os/error.h"
#include "os/text.h"

/* From this driver on, a process can have a compute instance in each of several GPU instances. */
#define FIRST_WITH_SEVERAL_INSTANCES NVML_DRIVER(570, 0, 0)

static struct nvml_gpu *gpu_of(const struct gpugauge_device *device)
{
    return device->driver_data;
}

static int list_usable(struct nvml_session *session, struct device_list *gpus)
{
    int status = GPUGAUGE_OK;

    FOR_EACH_GPU(gpu, session->gpus)
    {
        if (!status && gpu->device && !gpu->forbidden)
            status = device_list_add(gpus, gpu->device);
    }
    device_list_sort(gpus);
    return status;
}

/* CUDA puts the fastest first unless told otherwise, and only it knows which that is. */
static bool is_in_bus_order(const struct device_list *gpus)
{
    const char *order = environment_get("CUDA_DEVICE_ORDER");
    const char *model = NULL;

    if (order && strcmp(order, "PCI_BUS_ID") == 0)
        return true;
    for (size_t i = 0; i < gpus->count; i++) {
        if (!gpus->items[i]->uuid[0]) /* It was silent, and its name is not the driver's. */
            continue;
        if (model && strcmp(model, gpus->items[i]->name) != 0)
            return false;
        model = gpus->items[i]->name;
    }
    return true;
}

static bool has_uuid(const struct gpugauge_device *device, const char *start)
{
    return text_starts_like(device->uuid, start, strlen(start));
}

/* Drivers before 470 call an instance "MIG-GPU-uuid/3/0", which later ones still take. */
static bool has_old_name(const struct nvml_gpu *partition, const char *entry)
{
    char name[2 * NVML_TEXT_SIZE];

    text_format(name, sizeof(name), "MIG-%s/%u/%u", partition->parent->device->uuid,
                partition->instance.gpu_instance, partition->instance.compute_instance);
    return text_is_like(name, entry);
}

/* NULL unless it names exactly one. */
static struct gpugauge_device *find_by_uuid(const struct device_list *gpus, const char *entry)
{
    struct gpugauge_device *match = NULL;
    size_t matches = 0;

    for (size_t i = 0; i < gpus->count; i++) {
        if (text_after(entry, "GPU-") && has_uuid(gpus->items[i], entry)) {
            match = gpus->items[i];
            matches++;
        }
        FOR_EACH_GPU(partition, gpu_of(gpus->items[i])->partitions)
        {
            if (text_after(entry, "MIG-") && nvml_mig_is_live(partition) &&
                (has_uuid(partition->device, entry) || has_old_name(partition, entry))) {
                match = partition->device;
                matches++;
            }
        }
    }
    return matches == 1 ? match : NULL;
}

static int add_all(struct device_list *list, const struct device_list *more)
{
    int status = GPUGAUGE_OK;

    for (size_t i = 0; !status && i < more->count; i++)
        status = device_list_add(list, more->items[i]);
    return status;
}

/* Replace a guess by CUDA's word. Without that, measuring all is better than measuring another. */
static int ask_cuda(const struct nvml_session *session, const struct device_list *gpus,
                    struct device_list *chosen)
{
    const struct machine *machine = session->machine;
    struct cuda_order order;
    int status = cuda_order_read(
        machine, machine->is_own_process && !nvml_session_has_sleeper(session), &order);

    if (order.count > 0)
        chosen->count = 0;
    for (size_t i = 0; i < order.count; i++) {
        for (size_t k = 0; !status && k < gpus->count; k++) {
            if (strcmp(gpus->items[k]->pci, order.addresses[i]) == 0)
                status = device_list_add(chosen, gpus->items[k]);
        }
    }
    return status || (order.count > 0 && chosen->count > 0) ? status : add_all(chosen, gpus);
}

/* The list ends at its first bad entry, and a repeat voids all of it. */
static int apply_mask(const struct nvml_session *session, const struct device_list *gpus,
                      char *mask, struct device_list *chosen)
{
    bool by_number = false;
    int status = GPUGAUGE_OK;

    while (!status && mask) {
        const char *entry = text_trim(strsep(&mask, ","));
        uint64_t ordinal;
        bool is_number = text_scan_u64(&entry, 10, &ordinal);

        if (is_number && ordinal >= gpus->count)
            break;

        struct gpugauge_device *device =
            is_number ? gpus->items[ordinal] : find_by_uuid(gpus, entry);

        if (!device)
            break;
        if (device_list_has(chosen, device)) {
            chosen->count = 0;
            return GPUGAUGE_OK;
        }
        by_number = by_number || is_number;
        status = device_list_add(chosen, device);
    }
    if (status || !by_number || chosen->count == gpus->count || is_in_bus_order(gpus))
        return status;
    return ask_cuda(session, gpus, chosen);
}

static bool may_join(const struct nvml_gpu *partition, const struct device_list *instances)
{
    for (size_t i = 0; i < instances->count; i++) {
        const struct nvml_gpu *other = gpu_of(instances->items[i]);

        if (partition->session->driver_number < FIRST_WITH_SEVERAL_INSTANCES ||
            (other->parent == partition->parent &&
             other->instance.gpu_instance == partition->instance.gpu_instance))
            return false;
    }
    return true;
}

static int pick_instances(const struct device_list *chosen, struct device_list *instances)
{
    int status = GPUGAUGE_OK;

    for (size_t i = 0; i < chosen->count; i++) {
        struct nvml_gpu *named = gpu_of(chosen->items[i]);

        FOR_EACH_GPU(partition, nvml_gpu_physical(named)->partitions)
        {
            if (!status && nvml_mig_is_live(partition) && (!named->parent || named == partition) &&
                may_join(partition, instances))
                status = device_list_add(instances, partition->device);
        }
    }
    return status;
}

int nvml_list_visible(void *state, struct device_list *visible)
{
    const char *setting = secure_getenv("CUDA_VISIBLE_DEVICES"); /* Empty is not unset. */
    char *mask = setting ? strdup(setting) : NULL;
    struct device_list gpus = { 0 };
    struct device_list chosen = { 0 };
    struct device_list instances = { 0 };
    int status = setting && !mask ? fail_no_memory() : list_usable(state, &gpus);

    if (!status)
        status = mask ? apply_mask(state, &gpus, mask, &chosen) : add_all(&chosen, &gpus);
    if (!status)
        status = pick_instances(&chosen, &instances);
    if (!status) /* A process that has a MIG instance gets no whole GPU. */
        status = add_all(visible, instances.count > 0 ? &instances : &chosen);
    device_list_clear(&instances);
    device_list_clear(&chosen);
    device_list_clear(&gpus);
    free(mask);
    return status;
}
