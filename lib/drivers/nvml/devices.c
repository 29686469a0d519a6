#include "drivers/nvml/devices.h"

#include <string.h>

#include "drivers/clock_ops.h"
#include "drivers/nvml/fabric.h"
#include "drivers/nvml/links.h"
#include "drivers/nvml/processes.h"
#include "drivers/pci_names.h"
#include "os/error.h"
#include "os/text.h"

/* The PCI device id, which the kernel knows when the GPU does not say. 0 if neither does. */
static uint16_t find_pci_device(struct nvml_gpu *gpu, const char *address)
{
    uint64_t id = nvml_gpu_copy_identity(gpu).pci_id >> 16;

    if (id == 0 && *address)
        pci_read_id(gpu->session->machine->root, address, "device", &id);
    return (uint16_t)id;
}

static void describe_without_asking(struct nvml_gpu *gpu, struct gpugauge_attributes *attributes)
{
    const struct nvml_session *session = gpu->session;
    const char *(*name_chip)(uint32_t) = session->vendor->name_chip;
    const char *address = gpu->device->pci;
    uint16_t pci_device = find_pci_device(gpu, address);
    int numa_node = pci_read_numa_node(session->machine->root, address);

    if (name_chip && name_chip(pci_device))
        attributes_add(attributes, "chip", "%s", name_chip(pci_device));
    if (pci_device)
        attributes_add(attributes, "pci_id", "%04x:%04x", session->vendor->pci_vendor, pci_device);
    if (session->started) {
        attributes_add(attributes, "driver_version", "%s", session->driver_version);
        attributes_add(attributes, "library_version", "%s", session->library_version);
    }
    if (numa_node >= 0)
        attributes_add(attributes, "numa_node", "%d", numa_node);
}

enum spelling { AS_TEXT, AS_NUMBER, AS_VERSION, AS_SWITCH, AS_BRAND };

static const char *const brands[] = {
    [NV_BRAND_QUADRO] = "Quadro",
    [NV_BRAND_TESLA] = "Tesla",
    [NV_BRAND_GRID] = "Grid",
    [NV_BRAND_GEFORCE] = "GeForce",
    [NV_BRAND_TITAN] = "Titan",
    [NV_BRAND_QUADRO_RTX] = "Quadro RTX",
    [NV_BRAND_NVIDIA_RTX] = "NVIDIA RTX",
    [NV_BRAND_NVIDIA] = "NVIDIA",
};

static const struct fact {
    const char *key;
    enum nvml_call call;
    enum spelling spelling;
} facts[] = {
    { "index", CALL_INDEX, AS_NUMBER },
    { "minor", CALL_MINOR, AS_NUMBER },
    { "brand", CALL_BRAND, AS_BRAND },
    { "serial", CALL_SERIAL, AS_TEXT },
    { "part_number", CALL_PART_NUMBER, AS_TEXT },
    { "vbios", CALL_VBIOS, AS_TEXT },
    { "compute_capability", CALL_COMPUTE_CAPABILITY, AS_VERSION },
    { "board_position", CALL_BOARD_POSITION, AS_NUMBER },
    { "ecc", CALL_ECC_MODE, AS_SWITCH },
    { "persistence", CALL_PERSISTENCE_MODE, AS_SWITCH },
    { "mig.mode", CALL_MIG_MODE, AS_SWITCH },
};

static int describe_fact(struct nvml_gpu *gpu, const struct fact *fact,
                         struct gpugauge_attributes *attributes)
{
    union nvml_output output;
    int status = nvml_gpu_get(gpu, fact->call, 0, &output);

    if (status || output.u32[0] == UINT32_MAX)
        return status;
    if (fact->spelling == AS_TEXT)
        attributes_add(attributes, fact->key, "%s", output.text);
    else if (fact->spelling == AS_NUMBER)
        attributes_add(attributes, fact->key, "%u", output.u32[0]);
    else if (fact->spelling == AS_VERSION)
        attributes_add(attributes, fact->key, "%u.%u", output.u32[0], output.u32[1]);
    else if (fact->spelling == AS_SWITCH)
        attributes_add(attributes, fact->key, "%s", output.u32[0] ? "enabled" : "disabled");
    else if (output.u32[0] < ARRAY_LEN(brands) && brands[output.u32[0]])
        attributes_add(attributes, fact->key, "%s", brands[output.u32[0]]);
    return GPUGAUGE_OK;
}

static void describe_by_asking(struct nvml_gpu *gpu, struct gpugauge_attributes *attributes)
{
    bool licensed;

    if (!gpu->device->uuid[0]) /* It was silent when it was found, and a device cannot change. */
        attributes_add(attributes, "uuid", "%s", gpu->identity.uuid);
    if (gpu->identity.has_unified_memory)
        attributes_add(attributes, "memory", "unified");
    for (size_t i = 0; i < ARRAY_LEN(facts); i++) {
        if (status_is_device_state(describe_fact(gpu, &facts[i], attributes)))
            return;
    }
    if (nvml_get_licence(&gpu->session->api, gpu->handle, &licensed) == NV_SUCCESS)
        attributes_add(attributes, "vgpu.licensed", "%d", licensed);
    nvml_links_describe(gpu, attributes);
    nvml_fabric_describe(gpu, attributes);
}

/* A GPU that is asleep or sick still has the attributes that need no call. */
static int describe_gpu(struct gpugauge_device *device, struct gpugauge_attributes *attributes)
{
    struct nvml_gpu *gpu = device->driver_data;

    describe_without_asking(gpu, attributes);
    nvml_session_enter(gpu->session);
    if (!nvml_gpu_reach(gpu))
        describe_by_asking(gpu, attributes);
    return nvml_session_leave(gpu->session, GPUGAUGE_OK);
}

static int describe_partition(struct gpugauge_device *device,
                              struct gpugauge_attributes *attributes)
{
    struct nvml_gpu *partition = device->driver_data;
    const char *marker = strstr(device->name, "MIG "); /* "NVIDIA H100 80GB HBM3 MIG 1g.10gb" */

    describe_without_asking(partition->parent, attributes);
    if (marker)
        attributes_add(attributes, "mig.profile", "%s", text_after(marker, "MIG "));
    attributes_add(attributes, "mig.gpu_instance", "%u", partition->instance.gpu_instance);
    attributes_add(attributes, "mig.compute_instance", "%u", partition->instance.compute_instance);
    return GPUGAUGE_OK;
}

static const struct device_ops gpu_ops = { nvml_bind, describe_gpu, nvml_list_processes,
                                           &nvml_clock_ops };
static const struct device_ops partition_ops = { nvml_bind, describe_partition,
                                                 nvml_list_processes };

static struct gpugauge_device *new_device(struct nvml_gpu *gpu, const char *name, const char *uuid,
                                          const char *address)
{
    struct gpugauge_device *device =
        gpu->parent ? device_new(GPUGAUGE_DEVICE_PARTITION, &partition_ops, gpu)
                    : device_new(GPUGAUGE_DEVICE_GPU, &gpu_ops, gpu);

    if (device) {
        text_copy(device->vendor, sizeof(device->vendor), gpu->session->vendor->name);
        text_copy(device->name, sizeof(device->name), name);
        text_copy(device->uuid, sizeof(device->uuid), uuid);
        text_copy(device->pci, sizeof(device->pci), address);
    }
    return device;
}

static int add(struct nvml_gpu *gpu, struct gpugauge_device *device, struct device_list *found)
{
    int status = device_list_add_new(found, device);

    if (!status)
        gpu->device = device;
    return status;
}

/* NVML counts GPUs in bus order, so one that is silent need not move the ids of those after it. */
static void find_neighbour(struct nvml_gpu *gpu, char address[PCI_TEXT_SIZE])
{
    pci_format((struct pci_address){ 0 }, address);
    for (struct nvml_gpu *earlier = gpu->session->gpus; earlier != gpu; earlier = earlier->next) {
        if (earlier->device && earlier->device->pci[0])
            text_copy(address, PCI_TEXT_SIZE, earlier->device->pci);
    }
}

int nvml_devices_add_gpu(struct nvml_gpu *gpu, struct device_list *found)
{
    const struct nvml_vendor *vendor = gpu->session->vendor;
    unsigned mark = shortage_mark();
    struct nvml_identity identity = nvml_gpu_copy_identity(gpu);
    struct gpugauge_device *device = new_device(gpu, identity.name, identity.uuid, identity.pci);

    if (!device)
        return GPUGAUGE_E_SYSTEM;
    if (!device->name[0]) {
        struct pci_names names;

        pci_names_find(vendor->pci_vendor, find_pci_device(gpu, device->pci), &names);
        text_copy(device->name, sizeof(device->name), names.product);
    }
    if (!device->pci[0])
        find_neighbour(gpu, device->sorts_after);
    device->unified_memory = identity.has_unified_memory;
    if (identity.shares_board)
        text_format(device->power_domain, sizeof(device->power_domain), "%s-board-%x", vendor->name,
                    identity.board_id);
    if (vendor->fill_timing)
        vendor->fill_timing(&identity, device);
    if (device->pci[0])
        pci_power_open(&gpu->power, gpu->session->machine->root, device->pci);
    if (!shortage_since(mark))
        return add(gpu, device, found);
    device_free(device); /* It cannot change later, so leave it to the next discovery. */
    return fail_shortage(shortage_since(mark), "cannot describe a GPU");
}

int nvml_devices_add_partition(struct nvml_gpu *partition, struct device_list *found)
{
    const struct nvml_instance *instance = &partition->instance;
    struct gpugauge_device *parent = partition->parent->device;
    struct gpugauge_device *device =
        new_device(partition, instance->name, instance->uuid, parent->pci);

    if (!device)
        return GPUGAUGE_E_SYSTEM;
    device->parent = parent;
    device->partition_index = instance->slot;
    return add(partition, device, found);
}
