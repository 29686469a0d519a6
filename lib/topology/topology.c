#include "topology/topology.h"

#include <stdlib.h>

#include "sampling/context.h"
#include "sampling/errand.h"

struct gpugauge_topology {
    struct gpugauge_context *context;
    struct gpugauge_route *routes; /* A row for each place. */
    size_t count;
    struct place places[];
};

static int describe(struct gpugauge_device *device, void *attributes)
{
    return device->ops->describe ? device->ops->describe(device, attributes) : GPUGAUGE_OK;
}

static void discard(void *attributes)
{
    gpugauge_attributes_free(attributes);
}

/* All at once, so that many sick devices cost no more time than one. */
static int ask_drivers(struct gpugauge_topology *topology)
{
    struct errand **errands = calloc(topology->count + 1, sizeof(*errands));
    int64_t deadline = gpugauge_now() + DRIVER_DEADLINE;
    int status = errands ? GPUGAUGE_OK : fail_no_memory();

    for (size_t i = 0; !status && i < topology->count; i++) {
        struct place *place = &topology->places[i];

        if (!(place->attributes = calloc(1, sizeof(*place->attributes))))
            status = fail_no_memory();
        else if (errand_start(place->device, describe, place->attributes, discard, &errands[i]))
            place->attributes = NULL;
    }
    for (size_t i = 0; errands && i < topology->count; i++) {
        if (errands[i] && errand_finish(errands[i], deadline))
            topology->places[i].attributes = NULL;
    }
    free(errands);
    return status;
}

static const struct gpugauge_route *route_between(const struct gpugauge_topology *topology,
                                                  const struct place *from, const struct place *to)
{
    return &topology->routes[(size_t)(from - topology->places) * topology->count +
                             (size_t)(to - topology->places)];
}

/* Lower is better. Each byte breaks the ties of the one before it. */
static uint64_t rank_nic(const struct gpugauge_topology *topology, const struct place *gpu,
                         const struct place *nic)
{
    uint64_t path = route_between(topology, gpu, nic)->pcie;
    uint64_t idle = place_count_attributes(nic, "port.*.state", "ACTIVE") == 0;
    uint64_t hops = place_count_hops(gpu, nic);
    uint64_t users = 0;

    for (const struct place *earlier = topology->places; earlier < gpu; earlier++)
        users += earlier->nearest_nic == nic->device;
    return path == GPUGAUGE_PATH_UNKNOWN ? UINT64_MAX
                                         : path << 48 | idle << 40 | hops << 32 | users;
}

static void choose_nic(const struct gpugauge_topology *topology, struct place *gpu)
{
    uint64_t best = UINT64_MAX;

    for (size_t i = 0; i < topology->count; i++) {
        const struct place *nic = &topology->places[i];
        uint64_t rank =
            nic->device->kind == GPUGAUGE_DEVICE_NIC ? rank_nic(topology, gpu, nic) : UINT64_MAX;

        if (rank < best) {
            best = rank;
            gpu->nearest_nic = nic->device;
        }
    }
}

static int survey(struct gpugauge_topology *topology)
{
    struct place *places = topology->places;
    size_t count = topology->count;
    /* The address of a simulated or replayed device says nothing about this machine's bus. */
    int root = topology->context->is_hardware ? topology->context->machine.root : -1;
    int status = ask_drivers(topology);

    if (status)
        return status;
    if (!(topology->routes = calloc(count * count + 1, sizeof(*topology->routes))))
        return fail_no_memory();
    for (size_t i = 0; i < count; i++)
        place_locate(&places[i], root);
    for (size_t i = 0; i < count * count; i++)
        topology->routes[i] = place_find_route(&places[i / count], &places[i % count]);
    for (size_t i = 0; i < count; i++) {
        if (places[i].device->kind == GPUGAUGE_DEVICE_GPU)
            choose_nic(topology, &places[i]);
    }
    return GPUGAUGE_OK;
}

static void destroy(struct gpugauge_topology *topology)
{
    for (size_t i = 0; i < topology->count; i++)
        gpugauge_attributes_free(topology->places[i].attributes);
    context_release(topology->context);
    free(topology->routes);
    free(topology);
}

static int build(struct gpugauge_context *context, const struct device_list *devices,
                 struct gpugauge_topology **out)
{
    struct gpugauge_topology *topology =
        calloc(1, sizeof(*topology) + devices->count * sizeof(topology->places[0]));

    if (!topology)
        return fail_no_memory();
    topology->context = context_retain(context);
    for (size_t i = 0; i < devices->count; i++) {
        if (!devices->items[i]->parent)
            topology->places[topology->count++].device = devices->items[i];
    }

    unsigned mark = shortage_mark();
    int status = survey(topology);

    /* A GPU that could not be asked would look like one without links. */
    if (!status && shortage_since(mark))
        status = fail_shortage(shortage_since(mark), "cannot survey the devices");
    if (status)
        destroy(topology);
    else
        *out = topology;
    return status;
}

int gpugauge_topology_read(struct gpugauge_context *context, struct gpugauge_topology **out)
{
    struct device_list devices = { 0 };
    int status = context_list_devices(context, &devices);

    if (!status)
        status = build(context, &devices, out);
    device_list_clear(&devices);
    return status;
}

void gpugauge_topology_free(struct gpugauge_topology *topology)
{
    if (topology && !fork_guard_in_child(&topology->context->fork_guard))
        destroy(topology);
}

const struct place *topology_find_place(const struct gpugauge_topology *topology,
                                        const struct gpugauge_device *device)
{
    for (size_t i = 0; i < topology->count; i++) {
        if (topology->places[i].device == device_physical(device))
            return &topology->places[i];
    }
    return NULL;
}

const struct gpugauge_route *gpugauge_topology_get_route(const struct gpugauge_topology *topology,
                                                         const struct gpugauge_device *from,
                                                         const struct gpugauge_device *to)
{
    const struct place *start = topology_find_place(topology, from);
    const struct place *end = topology_find_place(topology, to);

    return start && end ? route_between(topology, start, end) : NULL;
}

int gpugauge_topology_get_numa_node(const struct gpugauge_topology *topology,
                                    const struct gpugauge_device *device)
{
    const struct place *place = topology_find_place(topology, device);

    return place ? place->numa_node : -1;
}

const struct gpugauge_device *
gpugauge_topology_get_nearest_nic(const struct gpugauge_topology *topology,
                                  const struct gpugauge_device *gpu)
{
    const struct place *place = topology_find_place(topology, gpu);

    return place ? place->nearest_nic : NULL;
}
