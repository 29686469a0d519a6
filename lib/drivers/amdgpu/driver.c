/* AMD GPUs, straight from the kernel: finding them, and following their partitions. */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "drivers/amdgpu/capture.h"
#include "drivers/amdgpu/chip.h"
#include "drivers/amdgpu/gpu.h"
#include "drivers/amdgpu/visible.h"
#include "os/error.h"
#include "os/text.h"

struct amdgpu {
    const struct machine *machine;
    struct amd_gpu *gpus;         /* In the order found. */
    struct kfd_topology topology; /* As of the latest discovery. */
    unsigned shortage_mark;       /* From its start. */
};

static struct amd_gpu *find_gpu(const struct amdgpu *amdgpu, const char *address)
{
    struct amd_gpu *gpu = amdgpu->gpus;

    while (gpu && strcmp(gpu->card.address, address) != 0)
        gpu = gpu->next;
    return gpu;
}

/* A GPU's nodes, of which it has several if it is partitioned. */
struct node_set {
    const struct kfd_node *items[GPU_METRICS_MAX_PARTITIONS];
    size_t count;
};

static struct node_set find_nodes(const struct amdgpu *amdgpu, const char *address)
{
    struct node_set nodes = { 0 };

    for (size_t i = 0; i < amdgpu->topology.count && nodes.count < ARRAY_LEN(nodes.items); i++) {
        if (strcmp(amdgpu->topology.nodes[i].address, address) == 0)
            nodes.items[nodes.count++] = &amdgpu->topology.nodes[i];
    }
    return nodes;
}

/* A node whose address is no card's has a partition's number in place of a function. */
static void resolve_addresses(struct kfd_topology *topology, const struct amd_card_list *cards)
{
    for (size_t i = 0; i < topology->count; i++) {
        if (!amd_cards_find(cards, topology->nodes[i].address))
            kfd_node_split_address(&topology->nodes[i]);
    }
}

/* What was read during a shortage looks like what is not there, and must not be kept. */
static int check_shortage(const struct amdgpu *amdgpu)
{
    int shortage = shortage_since(amdgpu->shortage_mark);

    return shortage ? fail_shortage(shortage, "cannot look for AMD GPUs") : GPUGAUGE_OK;
}

static struct amd_gpu **find_end(struct amdgpu *amdgpu)
{
    struct amd_gpu **end = &amdgpu->gpus;

    while (*end)
        end = &(*end)->next;
    return end;
}

static int add_gpu(struct amdgpu *amdgpu, const struct amd_card *card, struct device_list *found)
{
    struct node_set nodes = find_nodes(amdgpu, card->address);
    struct amd_gpu **end = find_end(amdgpu);

    if (find_gpu(amdgpu, card->address))
        return GPUGAUGE_OK;

    int status = amd_gpu_add(amdgpu->machine, card, nodes.items[0], found, end);

    if (status)
        return status;

    struct amd_unit *unit = &(*end)->unit;

    if (!card->path[0] && nodes.count == 1)
        kfd_node_read_memory(amdgpu->machine->root, &unit->sensors.node);
    unit->device->has_unlisted_clients = !amd_chip_is_instinct(amdgpu->machine->root, card);
    return GPUGAUGE_OK;
}

/*
 * Some sandboxes show the compute driver's files and no others. Elsewhere, a node outlasts a GPU
 * that has left the bus. That one gets a path to nowhere, and so is lost until its card is back.
 */
static int add_cards_of_nodes(const struct amdgpu *amdgpu, bool shows_cards,
                              struct amd_card_list *cards)
{
    int status = GPUGAUGE_OK;

    for (size_t i = 0; !status && i < amdgpu->topology.count; i++) {
        const struct kfd_node *node = &amdgpu->topology.nodes[i];
        struct amd_card card = { .device_id = node->device_id };

        if (amd_cards_find(cards, node->address) ||
            (shows_cards && !pci_is_gone(amdgpu->machine->root, node->address)))
            continue;
        text_copy(card.address, sizeof(card.address), node->address);
        text_copy(card.path, sizeof(card.path), shows_cards ? DRM_CLASS "/none" : "");
        status = amd_cards_add(cards, &card);
    }
    return status;
}

/* The dies of a card are neighbours on the bus. If one is missing, no pair is certain. */
static int pair_dies(struct amdgpu *amdgpu, const struct device_list *found)
{
    struct amd_gpu *first = NULL;
    size_t dies = 0;
    int status = GPUGAUGE_OK;

    for (const struct amd_gpu *gpu = amdgpu->gpus; gpu; gpu = gpu->next)
        dies += (gpu->unit.sensors.traits & CHIP_TWO_DIES) != 0;
    for (struct amd_gpu *gpu = amdgpu->gpus; !status && dies % 2 == 0 && gpu; gpu = gpu->next) {
        if (!(gpu->unit.sensors.traits & CHIP_TWO_DIES))
            continue;
        if (first && device_list_has(found, first->unit.device))
            status = amd_gpus_share_power(first, gpu);
        first = first ? NULL : gpu;
    }
    return status;
}

static void free_gpus(struct amd_gpu **list)
{
    while (*list) {
        struct amd_gpu *gpu = *list;

        *list = gpu->next;
        amd_gpu_free(gpu);
    }
}

/* All the new ones or none, since numbers and pairs of dies are for good. */
static int add_gpus(struct amdgpu *amdgpu, const struct amd_card_list *cards,
                    struct device_list *found)
{
    struct amd_gpu **new_gpus = find_end(amdgpu);
    size_t earlier = found->count;
    int status = GPUGAUGE_OK;

    for (size_t i = 0; !status && i < cards->count; i++)
        status = add_gpu(amdgpu, &cards->items[i], found);
    if (!status && !(status = pair_dies(amdgpu, found)))
        status = check_shortage(amdgpu);
    if (status) {
        free_gpus(new_gpus);
        while (found->count > earlier)
            device_free(found->items[--found->count]);
    }
    return status;
}

static bool is_partitioned(const struct amdgpu *amdgpu, const struct amd_gpu *gpu,
                           const struct node_set *nodes)
{
    char mode[16];

    if (nodes->count != 1 || nodes->items[0]->partition > 0)
        return nodes->count > 0;

    /* A container that was given the first partition alone sees what looks like a whole GPU. */
    return amdgpu->topology.any_denied &&
           !amd_card_read_fact(amdgpu->machine->root, &gpu->card, "current_compute_partition", mode,
                               sizeof(mode)) &&
           strcmp(mode, "SPX") != 0;
}

static bool is_partition_of(const struct amd_unit *unit, const struct kfd_node *node)
{
    const struct kfd_node *own = &unit->sensors.node;

    return !unit->device->retired && own->partition == node->partition &&
           own->gpu_id == node->gpu_id && own->xcd_count == node->xcd_count;
}

static struct amd_unit *find_partition(const struct amd_gpu *gpu, const struct kfd_node *node)
{
    struct amd_unit *unit = gpu->unit.next_partition;

    while (unit && !is_partition_of(unit, node))
        unit = unit->next_partition;
    return unit;
}

static int add_partition(const struct amdgpu *amdgpu, struct amd_gpu *gpu, struct kfd_node node,
                         struct device_list *found)
{
    kfd_node_read_memory(amdgpu->machine->root, &node);

    int status = check_shortage(amdgpu);

    return status ? status : amd_gpu_add_partition(gpu, &node, found);
}

static int follow_partitions(struct amdgpu *amdgpu, struct amd_gpu *gpu, struct device_list *found)
{
    struct node_set nodes = find_nodes(amdgpu, gpu->card.address);
    bool partitioned = is_partitioned(amdgpu, gpu, &nodes);
    int status = check_shortage(amdgpu);

    if (status)
        return status;
    gpu->partitioned = partitioned;
    gpu->unit.kfd_number = nodes.count > 0 ? (int)nodes.items[0]->number : -1;
    for (size_t i = 0; i < ARRAY_LEN(nodes.items); i++)
        gpu->kfd_ids.items[i] = i < nodes.count ? nodes.items[i]->gpu_id : 0;
    if (!gpu->partitioned)
        nodes.count = 0;
    for (struct amd_unit *unit = gpu->unit.next_partition; unit; unit = unit->next_partition) {
        size_t i = 0;

        while (i < nodes.count && !is_partition_of(unit, nodes.items[i]))
            i++;
        if (i < nodes.count)
            unit->kfd_number = (int)nodes.items[i]->number;
        else
            unit->device->retired = true;
    }
    for (size_t i = 0; !status && i < nodes.count; i++) {
        if (!find_partition(gpu, nodes.items[i]))
            status = add_partition(amdgpu, gpu, *nodes.items[i], found);
    }
    return status;
}

static int explain_absence(int root)
{
    struct listing functions;
    size_t i = 0;
    int status;

    pci_list(root, AMD_VENDOR, PCI_CLASS_DISPLAY | PCI_CLASS_ACCELERATOR, &functions);
    while (i < functions.count &&
           pci_has_other_driver(root, functions.entries[i]->d_name, "amdgpu"))
        i++;
    if (i == functions.count)
        status =
            fail(GPUGAUGE_E_NOT_FOUND, "no AMD card in /" DRM_CLASS ", and none awaits a driver");
    else
        status = fail(GPUGAUGE_E_INVALID,
                      "%s is an AMD GPU, but /" DRM_CLASS " has no card for it; load the driver "
                      "with 'modprobe amdgpu', or see in 'dmesg' why it failed",
                      functions.entries[i]->d_name);
    listing_free(&functions);
    return status;
}

static int renew_topology(struct amdgpu *amdgpu, const struct amd_card_list *cards)
{
    struct kfd_topology topology;
    int status = kfd_topology_read(amdgpu->machine->root, &topology);

    if (status || (status = check_shortage(amdgpu))) {
        free(topology.nodes);
        return status;
    }
    resolve_addresses(&topology, cards);
    free(amdgpu->topology.nodes);
    amdgpu->topology = topology;
    return GPUGAUGE_OK;
}

static int discover(void *state, struct device_list *found)
{
    struct amdgpu *amdgpu = state;
    int root = amdgpu->machine->root;
    struct amd_card_list cards;

    amdgpu->shortage_mark = shortage_mark();

    int listed = amd_cards_list(root, &cards);
    int status = listed == GPUGAUGE_E_INVALID ? fail_errno(listed, "cannot list /" DRM_CLASS)
                                              : renew_topology(amdgpu, &cards);

    if (!status && !(status = add_cards_of_nodes(amdgpu, !listed, &cards)))
        status = add_gpus(amdgpu, &cards, found);
    free(cards.items);
    for (struct amd_gpu *gpu = amdgpu->gpus; !status && gpu; gpu = gpu->next)
        status = follow_partitions(amdgpu, gpu, found);
    return status || amdgpu->gpus ? status : explain_absence(root);
}

/* Asking honours the device cgroup, as opening does, but wakes nothing. */
static bool may_open(int root, const struct kfd_node *node)
{
    char path[48];

    text_format(path, sizeof(path), "dev/dri/renderD%u", node->render_minor);
    return faccessat(root, path, R_OK | W_OK, 0) == 0 || faccessat(root, "dev", F_OK, 0) != 0;
}

static int list_usable(const struct amdgpu *amdgpu, struct device_list *usable)
{
    const struct kfd_topology *topology = &amdgpu->topology;
    bool has_kfd = topology->count > 0 || topology->any_denied;
    int status = GPUGAUGE_OK;

    for (struct amd_gpu *gpu = amdgpu->gpus; !has_kfd && !status && gpu; gpu = gpu->next)
        status = device_list_add(usable, gpu->unit.device);
    for (size_t i = 0; !status && i < topology->count; i++) {
        const struct kfd_node *node = &topology->nodes[i];
        struct amd_gpu *gpu = find_gpu(amdgpu, node->address);
        const struct amd_unit *unit = !gpu               ? NULL
                                      : gpu->partitioned ? find_partition(gpu, node)
                                                         : &gpu->unit;

        if (unit && may_open(amdgpu->machine->root, node))
            status = device_list_add(usable, unit->device);
    }
    return status;
}

static int list_visible(void *state, struct device_list *visible)
{
    struct device_list ours = { 0 };
    int status = list_usable(state, &ours);

    if (!status)
        status = amd_apply_visibility(&ours);
    for (size_t i = 0; !status && i < ours.count; i++)
        status = device_list_add(visible, ours.items[i]);
    device_list_clear(&ours);
    return status;
}

static void capture(void *state, struct capture_sink *sink)
{
    const struct amdgpu *amdgpu = state;

    amd_capture(amdgpu->machine->root, sink);
}

static int open_driver(const struct machine *machine, void *argument, void **state)
{
    struct amdgpu *amdgpu = calloc(1, sizeof(*amdgpu));

    (void)argument;
    if (!amdgpu)
        return fail_no_memory();
    amdgpu->machine = machine;
    *state = amdgpu;
    return GPUGAUGE_OK;
}

static void close_driver(void *state)
{
    struct amdgpu *amdgpu = state;

    free_gpus(&amdgpu->gpus);
    free(amdgpu->topology.nodes);
    free(amdgpu);
}

const struct driver amdgpu_driver = {
    .name = "amdgpu",
    .pci_vendor = AMD_VENDOR,
    .open = open_driver,
    .discover = discover,
    .list_visible = list_visible,
    .capture = capture,
    .close = close_driver,
};
