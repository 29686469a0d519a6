#include "topology/place.h"

#include <fnmatch.h>
#include <limits.h>
#include <string.h>

#include "drivers/pci_sysfs.h"
#include "model/attributes.h"
#include "os/text.h"

const char *place_get_attribute(const struct place *place, const char *key)
{
    return place->attributes ? gpugauge_attributes_get(place->attributes, key) : NULL;
}

size_t place_count_attributes(const struct place *place, const char *pattern, const char *value)
{
    size_t count = 0;

    for (size_t i = 0; place->attributes && i < place->attributes->count; i++) {
        const struct attribute *attribute = &place->attributes->items[i];

        count += strcmp(attribute->value, value) == 0 && fnmatch(pattern, attribute->key, 0) == 0;
    }
    return count;
}

static void read_pci_path(struct place *place, int root)
{
    char target[PATH_MAX];
    const char *host_bridge = NULL;

    place->path_failed = pci_read_path(root, place->device->pci, target) == GPUGAUGE_E_INVALID;
    for (const char *next = target; (next = strstr(next, "/pci")); next++)
        host_bridge = next + 1;
    if (host_bridge && strlen(host_bridge) < sizeof(place->pci_path))
        text_copy(place->pci_path, sizeof(place->pci_path), host_bridge);
}

void place_locate(struct place *place, int root)
{
    const char *text = place_get_attribute(place, "numa_node");
    uint64_t node;

    place->numa_node = text && text_to_u64(text, 10, &node) && node <= INT_MAX ? (int)node : -1;
    if (root < 0 || !place->device->pci[0])
        return;
    read_pci_path(place, root);
    if (place->numa_node < 0)
        place->numa_node = pci_read_numa_node(root, place->device->pci);
}

static unsigned count_slashes(const char *path, size_t length)
{
    unsigned count = 0;

    for (size_t i = 0; i < length && path[i]; i++)
        count += path[i] == '/';
    return count;
}

/* How many bridges, the host's included, are above both. */
static unsigned count_shared_bridges(const struct place *from, const struct place *to)
{
    size_t same = 0;

    while (from->pci_path[same] && from->pci_path[same] == to->pci_path[same])
        same++;
    return count_slashes(from->pci_path, same);
}

unsigned place_count_hops(const struct place *from, const struct place *to)
{
    unsigned shared = count_shared_bridges(from, to);

    if (shared == 0)
        return 0;
    return count_slashes(from->pci_path, SIZE_MAX) + count_slashes(to->pci_path, SIZE_MAX) -
           2 * shared;
}

static enum gpugauge_pcie_path find_pcie_path(const struct place *from, const struct place *to)
{
    enum { PORTS_OF_ONE_SWITCH = 2 };
    unsigned shared = count_shared_bridges(from, to);

    if (from == to)
        return GPUGAUGE_PATH_SELF;
    if (from->path_failed || to->path_failed)
        return GPUGAUGE_PATH_UNKNOWN;
    if (shared > 1)
        return place_count_hops(from, to) <= PORTS_OF_ONE_SWITCH ? GPUGAUGE_PATH_SWITCH
                                                                 : GPUGAUGE_PATH_SWITCHES;
    if (shared == 1)
        return GPUGAUGE_PATH_HOST_BRIDGE;
    if (from->numa_node < 0 || to->numa_node < 0)
        return GPUGAUGE_PATH_UNKNOWN;
    return from->numa_node == to->numa_node ? GPUGAUGE_PATH_NUMA_NODE : GPUGAUGE_PATH_SYSTEM;
}

static uint32_t count_links(const struct place *place, const char *peer)
{
    return (uint32_t)place_count_attributes(place, "link.*.peer", peer);
}

struct gpugauge_route place_find_route(const struct place *from, const struct place *to)
{
    struct gpugauge_route route = { .pcie = find_pcie_path(from, to) };
    const char *type = place_get_attribute(from, "link.type");
    const char *other_type = place_get_attribute(to, "link.type");
    const char *peers = place_get_attribute(from, "link.peers");
    const char *address = to->device->pci;

    if (from == to || !type || !*address)
        return route;
    route.link_count = count_links(from, address);
    if (route.link_count == 0 && other_type && strcmp(type, other_type) == 0) {
        route.link_count = MIN(count_links(from, "switch"), count_links(to, "switch"));
        route.through_switch = route.link_count > 0;
    }
    if (route.link_count > 0 || (peers && strstr(peers, address)))
        route.link_type = type;
    return route;
}
