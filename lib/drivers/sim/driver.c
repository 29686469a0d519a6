/* The simulated node: its devices, as its scenario has them. */
#include "drivers/driver.h"

#include <stdlib.h>
#include <unistd.h>

#include "drivers/clock_ops.h"
#include "drivers/sim/device.h"
#include "os/clock.h"
#include "os/error.h"
#include "os/text.h"

enum {
    FIRST_GPU_BUS = 0x10,
    FIRST_NIC_BUS = 0xe0,
    NEIGHBOR_PID = 4200000, /* Beyond the kernel's limit, so that it is nobody's. */
};

struct node {
    struct sim_scenario scenario;
    struct sim_model *models; /* The GPUs', and then the NICs'. */
    struct sim_device *devices;
    size_t device_count;
    bool discovered;
};

static enum sim_vendor get_vendor(const struct sim_scenario *scenario, unsigned gpu)
{
    return scenario->vendors[gpu % scenario->vendor_count];
}

static void format_gpu_address(unsigned gpu, char text[PCI_TEXT_SIZE])
{
    pci_format((struct pci_address){ .bus = (uint8_t)(FIRST_GPU_BUS + 3 * gpu) }, text);
}

static void add_peer(struct gpugauge_attributes *attributes, unsigned link, const char *peer)
{
    char key[32];

    text_format(key, sizeof(key), "link.%u.peer", link);
    attributes_add(attributes, key, "%s", peer);
}

/* NVIDIA's GPUs meet at a switch, and AMD's are wired to each other in boards of eight. */
static void describe_links(const struct sim_device *sim, struct gpugauge_attributes *attributes)
{
    unsigned first = sim->index - sim->index % (SIM_XGMI_LINKS + 1);
    char address[PCI_TEXT_SIZE];

    if (sim->vendor == SIM_ILUVATAR)
        return;
    attributes_add(attributes, "link.type", sim->vendor == SIM_AMD ? "xgmi" : "nvlink");
    for (unsigned link = 0; sim->vendor == SIM_NVIDIA && link < SIM_NVLINKS; link++)
        add_peer(attributes, link, "switch");
    for (unsigned link = 0; sim->vendor == SIM_AMD && link < SIM_XGMI_LINKS; link++) {
        unsigned peer = first + link + (first + link >= sim->index);

        format_gpu_address(peer, address);
        if (peer < sim->scenario->gpus && get_vendor(sim->scenario, peer) == SIM_AMD)
            add_peer(attributes, link, address);
    }
}

static void describe_port(const struct sim_device *sim, struct gpugauge_attributes *attributes)
{
    attributes_add(attributes, "interface", "ib%u", sim->index);
    attributes_add(attributes, "port.1.interface", "ib%u", sim->index);
    attributes_add(attributes, "port.1.state", "ACTIVE");
    attributes_add(attributes, "port.1.link_layer", "InfiniBand");
}

static int describe(struct gpugauge_device *device, struct gpugauge_attributes *attributes)
{
    const struct sim_device *sim = device->driver_data;
    int status = sim_device_reach(sim, gpugauge_now());

    if (status)
        return fail(status, "%s is %s", device->id, gpugauge_status_name(status));
    attributes_add(attributes, "driver_version", "simulated");
    attributes_add(attributes, "numa_node", "%u", sim->index % 2);
    if (device->kind == GPUGAUGE_DEVICE_NIC) {
        describe_port(sim, attributes);
        return GPUGAUGE_OK;
    }
    if (device->kind == GPUGAUGE_DEVICE_GPU)
        describe_links(sim, attributes);
    attributes_add(attributes, "chip", "%s", sim->model->board.chip);
    attributes_add(attributes, "serial", "SIM%07u", sim->index);
    return GPUGAUGE_OK;
}

static int add_process(const struct sim_device *sim, struct usage_list *usages, pid_t pid,
                       double share, int64_t now)
{
    struct usage *usage = usage_list_get(usages, sim->device, (uint32_t)pid);

    if (!usage)
        return GPUGAUGE_E_SYSTEM;
    usage->memory_bytes = (int64_t)(share * sim_device_used_bytes(sim));
    usage->utilization_ratio = share * sim_sense(sim->model, SIM_BUSY, now);
    if (sim->vendor == SIM_AMD) {
        usage->engine_ns = (int64_t)(share * sim_sense(sim->model, SIM_WORK, now) * (double)SECOND);
        usage->sdma_ns = usage->engine_ns / 20;
    }
    return GPUGAUGE_OK;
}

/* The reader and its parent play the job, so that there are real names and users to look up. */
static int list_processes(struct gpugauge_device *device, struct usage_list *usages)
{
    const struct sim_device *sim = device->driver_data;
    int64_t now = gpugauge_now();
    int status = sim_device_reach(sim, now);

    if (status)
        return fail(status, "%s is %s", device->id, gpugauge_status_name(status));
    if (device->kind != GPUGAUGE_DEVICE_GPU)
        return GPUGAUGE_OK;
    status = add_process(sim, usages, getpid(), 0.875, now);
    if (!status && sim->index == 0 && getppid() > 0)
        status = add_process(sim, usages, getppid(), 0.0625, now);
    if (!status && sim_span_has(sim->faults[SIM_NEIGHBOR], now))
        status = add_process(sim, usages, NEIGHBOR_PID, 0.0625, now);
    return status;
}

static const struct device_ops device_ops = {
    .bind = sim_device_bind,
    .describe = describe,
    .list_processes = list_processes,
    .clocks = &sim_clock_ops,
};

/* Every fourth GPU trains so hard that it sits at its power cap. */
static void saturate(struct sim_model *model)
{
    struct sim_phase phases[SIM_MOST_PHASES];

    for (size_t i = 0; i < ARRAY_LEN(phases); i++)
        phases[i] =
            (struct sim_phase){ 310 * MILLISECOND, 0.96 + 0.012 * sim_random(model->seed, i) };
    sim_model_set_load(model, phases, ARRAY_LEN(phases));
}

static void hasten(struct sensor_timing *timing, uint64_t hertz)
{
    if (timing->update_ns > 0)
        timing->update_ns = SECOND / (int64_t)hertz;
    timing->window_ns = MIN(timing->window_ns, timing->update_ns);
}

static struct sim_model *make_model(struct node *node, unsigned number, enum sim_vendor vendor)
{
    const struct sim_scenario *scenario = &node->scenario;
    struct sim_model *model = &node->models[number];

    sim_model_init(model, &sim_boards[vendor], scenario->seed << 8 | number);
    if (scenario->load_percent != SIM_VARYING_LOAD)
        sim_model_set_load(model,
                           &(struct sim_phase){ SECOND, (double)scenario->load_percent / 100 }, 1);
    else if (number < scenario->gpus && number % 4 == 1)
        saturate(model);
    if (scenario->sensor_hertz > 0) {
        hasten(&model->board.power, scenario->sensor_hertz);
        hasten(&model->board.energy, scenario->sensor_hertz);
        hasten(&model->board.activity, scenario->sensor_hertz);
    }
    return model;
}

/* Returns NULL, with the error message set, if memory runs out. */
static struct gpugauge_device *add_device(struct node *node, enum gpugauge_device_kind kind,
                                          struct sim_device settings, struct device_list *found)
{
    struct sim_device *sim = &node->devices[node->device_count];
    struct gpugauge_device *device = device_new(kind, &device_ops, sim);

    if (device_list_add_new(found, device))
        return NULL;
    node->device_count++;
    *sim = settings;
    sim->device = device;
    sim->scenario = &node->scenario;
    sim_device_init_sources(sim);
    return device;
}

/* `part` is 0 for the GPU, and counts its partitions from 1. */
static void name_gpu(struct gpugauge_device *device, const struct sim_device *sim, unsigned part)
{
    const struct sim_board *board = &sim->model->board;

    text_copy(device->vendor, sizeof(device->vendor), board->vendor);
    text_copy(device->name, sizeof(device->name), board->name);
    format_gpu_address(sim->index, device->pci);
    if (sim->vendor == SIM_AMD)
        text_format(device->uuid, sizeof(device->uuid), "GPU-%02x51300000000000", sim->index);
    else
        text_format(device->uuid, sizeof(device->uuid), "%s-%02x5130%02x-0000-4000-8000-%012x",
                    part > 0 ? "MIG" : "GPU", sim->index, part, 0);
}

static int add_gpu(struct node *node, unsigned index, struct device_list *found)
{
    const struct sim_scenario *scenario = &node->scenario;
    enum sim_vendor vendor = get_vendor(scenario, index);
    struct sim_device sim = { .model = make_model(node, index, vendor),
                              .faults = scenario->faults[index],
                              .vendor = vendor,
                              .index = index,
                              .sharers = 1 };
    struct gpugauge_device *gpu = add_device(node, GPUGAUGE_DEVICE_GPU, sim, found);

    if (!gpu)
        return GPUGAUGE_E_SYSTEM;
    name_gpu(gpu, &sim, 0);
    gpu->power_timing = sim.model->board.power;
    gpu->energy_timing = sim.model->board.energy;
    sim.model->asleep = sim.faults[SIM_ASLEEP];
    if (sim.faults[SIM_HOT].until_ns > 0) {
        sim.model->throttling = sim.faults[SIM_HOT];
        sim.model->throttling_cause = SIM_CAUSE_THERMAL;
    }

    sim.sharers = MIN((unsigned)scenario->partitions, sim.model->board.most_partitions);
    for (unsigned i = 0; i < sim.sharers; i++) {
        struct gpugauge_device *partition = add_device(node, GPUGAUGE_DEVICE_PARTITION, sim, found);

        if (!partition)
            return GPUGAUGE_E_SYSTEM;
        name_gpu(partition, &sim, i + 1);
        partition->parent = gpu;
        partition->partition_index = i;
    }
    return GPUGAUGE_OK;
}

static int add_nic(struct node *node, unsigned index, struct device_list *found)
{
    static const struct sim_span no_faults[SIM_FAULT_COUNT];
    struct sim_device sim = {
        .model = make_model(node, (unsigned)node->scenario.gpus + index, SIM_NVIDIA),
        .faults = no_faults,
        .index = index,
    };
    struct gpugauge_device *nic = add_device(node, GPUGAUGE_DEVICE_NIC, sim, found);

    if (!nic)
        return GPUGAUGE_E_SYSTEM;
    text_format(nic->id, sizeof(nic->id), "mlx5_%u", index);
    text_copy(nic->vendor, sizeof(nic->vendor), "mellanox");
    text_copy(nic->name, sizeof(nic->name), "ConnectX-7");
    pci_format((struct pci_address){ .bus = (uint8_t)(FIRST_NIC_BUS + index) }, nic->pci);
    return GPUGAUGE_OK;
}

static int discover(void *state, struct device_list *found)
{
    struct node *node = state;
    int status = GPUGAUGE_OK;

    for (unsigned i = 0; !node->discovered && !status && i < node->scenario.gpus; i++)
        status = add_gpu(node, i, found);
    for (unsigned i = 0; !node->discovered && !status && i < node->scenario.nics; i++)
        status = add_nic(node, i, found);
    node->discovered = true;
    if (!status && node->scenario.gpus == 0)
        return fail(GPUGAUGE_E_NOT_FOUND, "GPUGAUGE_SCENARIO asks for none");
    return status;
}

/* A runtime sees a GPU's partitions in its place. */
static int list_visible(void *state, struct device_list *visible)
{
    struct node *node = state;
    int status = GPUGAUGE_OK;

    for (size_t i = 0; !status && i < node->device_count; i++) {
        const struct sim_device *sim = &node->devices[i];
        bool divided = i + 1 < node->device_count && sim[1].device->parent == sim->device;

        if (sim->device->kind != GPUGAUGE_DEVICE_NIC && !divided &&
            sim->index < node->scenario.visible)
            status = device_list_add(visible, sim->device);
    }
    return status;
}

static void close_node(void *state)
{
    struct node *node = state;

    free(node->models);
    free(node->devices);
    free(node);
}

static int open_node(const struct machine *machine, void *argument, void **state)
{
    struct node *node = calloc(1, sizeof(*node));

    (void)machine;
    (void)argument;
    if (!node)
        return fail_no_memory();

    const struct sim_scenario *scenario = &node->scenario;
    const char *text = environment_get("GPUGAUGE_SCENARIO");
    int status = sim_scenario_parse(&node->scenario, text, gpugauge_now());

    if (!status) {
        size_t boards = MAX(scenario->gpus + scenario->nics, 1);

        node->models = calloc(boards, sizeof(*node->models));
        node->devices = calloc(boards * (1 + scenario->partitions), sizeof(*node->devices));
        if (!node->models || !node->devices)
            status = fail_no_memory();
    }
    if (status)
        close_node(node);
    else
        *state = node;
    return status;
}

const struct driver sim_driver = {
    .name = "sim",
    .open = open_node,
    .discover = discover,
    .list_visible = list_visible,
    .close = close_node,
};
