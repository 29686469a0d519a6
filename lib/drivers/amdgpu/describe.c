#include "drivers/amdgpu/describe.h"

#include "drivers/amdgpu/gpu.h"
#include "os/text.h"

static const struct {
    const char *key;
    const char *file;
    bool wakes; /* Reading it reaches the hardware. */
} facts[] = {
    { "vbios", "vbios_version" },
    { "smc_firmware", "fw_version/smc_fw_version" },
    { "serial", "serial_number" },
    { "part_number", "product_number" },
    { "memory_vendor", "mem_info_vram_vendor" },
    { "performance_level", "power_dpm_force_performance_level", .wakes = true },
    { "compute_partition", "current_compute_partition", .wakes = true },
    { "memory_partition", "current_memory_partition", .wakes = true },
};

static void describe_driver(int root, const struct amd_card *card,
                            struct gpugauge_attributes *attributes)
{
    char version[96];

    /* Only AMD's own build of the driver has a version. The kernel's goes by the kernel's. */
    if (card->on_radeon ||
        file_read_text(root, "sys/module/amdgpu/version", version, sizeof(version)))
        file_read_text(root, "proc/sys/kernel/osrelease", version, sizeof(version));
    attributes_add(attributes, "driver", "%s", card->on_radeon ? "radeon" : "amdgpu");
    attributes_add(attributes, "driver_version", "%s", version);
}

static void describe_place(int root, const struct amd_card *card,
                           struct gpugauge_attributes *attributes)
{
    int numa_node = pci_read_numa_node(root, card->address);

    attributes_add(attributes, "socket", "%.*s", (int)strcspn(card->address, "."), card->address);
    if (numa_node >= 0)
        attributes_add(attributes, "numa_node", "%d", numa_node);
}

static void describe_node(const struct amd_unit *unit, struct gpugauge_attributes *attributes)
{
    int number = unit->kfd_number;
    struct kfd_node node;

    if (number < 0 || kfd_node_read(unit->gpu->machine->root, (unsigned)number, &node))
        return;
    if (node.gfx_version)
        attributes_add(attributes, "chip", "gfx%u%x%x", node.gfx_version / 10000,
                       node.gfx_version / 100 % 100, node.gfx_version % 100);
    if (!unit->device->parent && unit->gpu->partitioned)
        return; /* The rest is one partition's. */
    if (node.compute_units)
        attributes_add(attributes, "compute_units", "%u", node.compute_units);
    attributes_add(attributes, "kfd_node", "%u", node.number);
    attributes_add(attributes, "render_node", "/dev/dri/renderD%u", node.render_minor);
}

int amd_describe_gpu(struct gpugauge_device *device, struct gpugauge_attributes *attributes)
{
    struct amd_gpu *gpu = amd_gpu_of(device);
    struct amd_gate *gate = &gpu->gates[LANE_SLOW];
    int state = amd_gate_check(gate, gpugauge_now());

    attributes_add(attributes, "vendor_name", "Advanced Micro Devices, Inc.");
    attributes_add(attributes, "pci_id", "1002:%04x", gate->card.device_id);
    describe_driver(gate->root, &gate->card, attributes);
    describe_place(gate->root, &gate->card, attributes);
    if (state && state != GPUGAUGE_E_ASLEEP)
        return GPUGAUGE_OK; /* Its folder and its node may be another GPU's by now. */
    describe_node(&gpu->unit, attributes);
    for (size_t i = 0; i < ARRAY_LEN(facts); i++) {
        char text[128];

        if (!(state && facts[i].wakes) &&
            !amd_card_read_fact(gate->root, &gate->card, facts[i].file, text, sizeof(text)))
            attributes_add(attributes, facts[i].key, "%s", text);
    }
    amd_describe_xgmi(gate->root, &gate->card, gpu->unit.kfd_number, !state, attributes);
    if (!state)
        amd_describe_fabric(gate, attributes);
    return GPUGAUGE_OK;
}

int amd_describe_partition(struct gpugauge_device *device, struct gpugauge_attributes *attributes)
{
    const struct amd_unit *unit = device->driver_data;

    if (device->retired)
        return GPUGAUGE_E_LOST;
    describe_place(unit->gpu->machine->root, &unit->gpu->card, attributes);
    describe_node(unit, attributes);
    return GPUGAUGE_OK;
}
