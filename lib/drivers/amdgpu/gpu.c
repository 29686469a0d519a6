#include "drivers/amdgpu/gpu.h"

#include <stdlib.h>

#include "drivers/amdgpu/chip.h"
#include "drivers/amdgpu/describe.h"
#include "drivers/clock_ops.h"
#include "os/error.h"
#include "os/text.h"

static bool is_of_power_domain(enum metric_id metric)
{
    switch (metric) {
    case METRIC_POWER:
    case METRIC_POWER_AVERAGE:
    case METRIC_POWER_LIMIT:
    case METRIC_POWER_LIMIT_DEFAULT:
    case METRIC_POWER_LIMIT_MIN:
    case METRIC_POWER_LIMIT_MAX:
    case METRIC_ENERGY:
        return true;
    default:
        return false;
    }
}

/* One die has the figures of the card, and the other has hard zeros. */
static int bind_shared_power(struct amd_gpu *gpu, struct binding *binding)
{
    struct amd_sensors *candidates[] = { &gpu->unit.sensors,
                                         gpu->sibling ? &gpu->sibling->sensors : NULL };

    for (size_t i = 0; i < ARRAY_LEN(candidates) && candidates[i]; i++) {
        double watts;
        int status = amd_sensors_probe(candidates[i], METRIC_POWER, &watts);

        if (status || watts > 0)
            return status ? status : amd_sensors_bind(candidates[i], binding);
    }
    return GPUGAUGE_E_UNSUPPORTED;
}

static int bind_gpu(struct gpugauge_device *device, struct binding *binding)
{
    struct amd_gpu *gpu = amd_gpu_of(device);
    enum metric_id metric = binding->metric;

    if (metric == METRIC_SDMA_TIME)
        return kfd_processes_bind(&gpu->unit.processes, binding);
    if (metric == METRIC_PAGE_FAULT_EVENT || metric == METRIC_RESET_EVENT)
        return kfd_events_bind(&gpu->events, binding);
    if ((gpu->unit.sensors.traits & CHIP_TWO_DIES) && is_of_power_domain(metric))
        return bind_shared_power(gpu, binding);

    int status = amd_sensors_bind(&gpu->unit.sensors, binding);

    if (status == GPUGAUGE_E_UNSUPPORTED)
        status = amd_ras_bind(&gpu->ras, &gpu->gates[LANE_FAST], binding);
    if (status == GPUGAUGE_E_UNSUPPORTED)
        status = fabric_telemetry_bind(&gpu->telemetry, gpu->machine, gpu->gates, binding);
    return status;
}

static int bind_partition(struct gpugauge_device *device, struct binding *binding)
{
    struct amd_unit *unit = device->driver_data;

    if (binding->metric == METRIC_SDMA_TIME || binding->metric == METRIC_MEMORY_USED)
        return kfd_processes_bind(&unit->processes, binding);
    return amd_sensors_bind(&unit->sensors, binding);
}

static int list_processes(struct gpugauge_device *device, struct usage_list *usages)
{
    const struct amd_unit *unit = device->driver_data;

    if (!device->parent && unit->gpu->partitioned)
        return GPUGAUGE_OK; /* They are on its partitions. */
    return kfd_processes_list(&unit->processes, device, usages);
}

static const struct device_ops gpu_ops = { bind_gpu, amd_describe_gpu, list_processes,
                                           &amd_clock_ops };
static const struct device_ops partition_ops = { bind_partition, amd_describe_partition,
                                                 list_processes };

struct amd_gpu *amd_gpu_of(const struct gpugauge_device *device)
{
    const struct amd_unit *unit = device->driver_data;

    return device->ops == &gpu_ops || device->ops == &partition_ops ? unit->gpu : NULL;
}

static int add_device(struct amd_unit *unit, struct amd_gpu *gpu, struct device_list *found)
{
    bool is_whole = unit == &gpu->unit;
    struct gpugauge_device *device =
        is_whole ? device_new(GPUGAUGE_DEVICE_GPU, &gpu_ops, unit)
                 : device_new(GPUGAUGE_DEVICE_PARTITION, &partition_ops, unit);

    if (device_list_add_new(found, device))
        return GPUGAUGE_E_SYSTEM;
    text_copy(device->vendor, sizeof(device->vendor), "amd");
    text_copy(device->pci, sizeof(device->pci), gpu->card.address);
    unit->device = device;
    unit->gpu = gpu;
    unit->kfd_number = -1;
    return GPUGAUGE_OK;
}

static void identify(struct amd_gpu *gpu)
{
    struct gpugauge_device *device = gpu->unit.device;
    const struct amd_sensors *sensors = &gpu->unit.sensors;
    int root = gpu->machine->root;
    uint64_t unique_id = sensors->node.unique_id;

    if (!unique_id)
        amd_card_read_hex(root, &gpu->card, "unique_id", &unique_id);
    amd_format_uuid(unique_id, device->uuid, sizeof(device->uuid));
    amd_chip_find_name(root, &gpu->card, device->name, sizeof(device->name));
    device->unified_memory = sensors->traits & CHIP_HOST_MEMORY;

    /* Their firmware works in milliseconds, so the driver's cache sets the pace. */
    if (sensors->traits & CHIP_ENERGY)
        device->power_timing.update_ns = device->energy_timing.update_ns = GPU_METRICS_PERIOD;
}

int amd_gpu_add(const struct machine *machine, const struct amd_card *card,
                const struct kfd_node *node, struct device_list *found, struct amd_gpu **out)
{
    struct amd_gpu *gpu = calloc(1, sizeof(*gpu));

    if (!gpu)
        return fail_no_memory();
    gpu->machine = machine;
    gpu->card = *card;
    if (add_device(&gpu->unit, gpu, found)) {
        free(gpu);
        return GPUGAUGE_E_SYSTEM;
    }
    for (enum lane lane = 0; lane < LANE_COUNT; lane++)
        amd_gate_init(&gpu->gates[lane], machine->root, card);
    amd_sensors_init(&gpu->unit.sensors, &gpu->gates[LANE_FAST],
                     amd_chip_find_traits(machine->root, card), node);
    amd_ras_init(&gpu->ras, &gpu->gates[LANE_SLOW]);
    kfd_events_init(&gpu->events, &gpu->gates[LANE_SLOW], &gpu->kfd_ids);
    identify(gpu);
    kfd_roster_init(&gpu->roster, &gpu->gates[LANE_SLOW], &gpu->kfd_ids,
                    gpu->unit.device->unified_memory);
    kfd_processes_init(&gpu->unit.processes, &gpu->roster, 0);
    *out = gpu;
    return GPUGAUGE_OK;
}

int amd_gpu_add_partition(struct amd_gpu *gpu, const struct kfd_node *node,
                          struct device_list *found)
{
    struct amd_unit *unit = calloc(1, sizeof(*unit));

    if (!unit)
        return fail_no_memory();
    if (add_device(unit, gpu, found)) {
        free(unit);
        return GPUGAUGE_E_SYSTEM;
    }

    struct gpugauge_device *device = unit->device;

    device->parent = gpu->unit.device;
    device->partition_index = node->partition;
    device->unified_memory = device->parent->unified_memory;
    text_copy(device->name, sizeof(device->name), device->parent->name);
    amd_format_uuid(node->unique_id, device->uuid, sizeof(device->uuid));
    amd_sensors_init_partition(&unit->sensors, &gpu->unit.sensors, node);
    kfd_processes_init(&unit->processes, &gpu->roster, node->gpu_id);
    unit->kfd_number = (int)node->number;
    unit->next_partition = gpu->unit.next_partition;
    gpu->unit.next_partition = unit;
    return GPUGAUGE_OK;
}

static int borrow_power(struct amd_gpu *gpu, const struct amd_gpu *other, const char *domain)
{
    struct amd_sibling *sibling = calloc(1, sizeof(*sibling));

    if (!sibling)
        return fail_no_memory();
    amd_gate_init(&sibling->gate, gpu->machine->root, &other->card);
    amd_sensors_init(&sibling->sensors, &sibling->gate, other->unit.sensors.traits, NULL);
    sibling->sensors.borrowed = true;
    gpu->sibling = sibling;
    text_copy(gpu->unit.device->power_domain, sizeof(gpu->unit.device->power_domain), domain);
    return GPUGAUGE_OK;
}

int amd_gpus_share_power(struct amd_gpu *first, struct amd_gpu *second)
{
    int status = borrow_power(first, second, first->card.address);

    return status ? status : borrow_power(second, first, first->card.address);
}

static void close_unit(struct amd_unit *unit)
{
    amd_sensors_close(&unit->sensors);
    kfd_processes_close(&unit->processes);
}

void amd_gpu_free(struct amd_gpu *gpu)
{
    for (struct amd_unit *unit = gpu->unit.next_partition, *next; unit; unit = next) {
        next = unit->next_partition;
        close_unit(unit);
        free(unit);
    }
    if (gpu->sibling) {
        amd_sensors_close(&gpu->sibling->sensors);
        amd_gate_close(&gpu->sibling->gate);
        free(gpu->sibling);
    }
    fabric_telemetry_free(gpu->telemetry);
    kfd_events_close(&gpu->events);
    kfd_roster_close(&gpu->roster);
    amd_ras_close(&gpu->ras);
    close_unit(&gpu->unit);
    for (enum lane lane = 0; lane < LANE_COUNT; lane++)
        amd_gate_close(&gpu->gates[lane]);
    free(gpu);
}
