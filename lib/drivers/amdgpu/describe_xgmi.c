/* Which GPUs a GPU's XGMI links lead to. Only gpu_metrics reaches the hardware. */
#include <stdlib.h>
#include <string.h>

#include "drivers/amdgpu/describe.h"
#include "drivers/amdgpu/kfd_topology.h"
#include "os/file.h"
#include "os/text.h"

enum { MOST_PEER_NODES = 128 };

struct peers {
    char list[MOST_PEER_NODES * PCI_TEXT_SIZE];
};

static void add_peer(struct peers *peers, const char *address)
{
    if (!strstr(peers->list, address))
        text_append(peers->list, sizeof(peers->list), "%s%s", *peers->list ? "," : "", address);
}

/* The compute driver links partitions, each to every other, and does not number the links. */
static void ask_compute_driver(int root, const struct amd_card *card, unsigned kfd_number,
                               struct peers *peers)
{
    unsigned numbers[MOST_PEER_NODES];
    size_t count = kfd_node_list_xgmi_peers(root, kfd_number, numbers, ARRAY_LEN(numbers));

    for (size_t i = 0; i < count; i++) {
        struct kfd_node peer;

        if (kfd_node_read(root, numbers[i], &peer))
            continue;
        kfd_node_split_address(&peer);
        if (strcmp(peer.address, card->address) != 0)
            add_peer(peers, peer.address);
    }
}

/* A line of xgmi_port_num, "01:02 ->  03:05": our place in the hive and our port, then theirs. */
struct wire {
    uint64_t member;
    uint64_t port;
    uint64_t peer;
};

static bool scan_wire(const char **text, struct wire *wire)
{
    const char *next = *text;

    if (!text_scan_u64(&next, 16, &wire->member) || *next++ != ':' ||
        !text_scan_u64(&next, 16, &wire->port))
        return false;
    next += strspn(next, " ->");
    if (!text_scan_u64(&next, 16, &wire->peer))
        return false;
    next += strcspn(next, "\n");
    *text = next + strspn(next, "\n");
    return true;
}

struct wiring {
    char hive[32];
    char wires[1024];
    unsigned revision; /* Of gpu_metrics, after the "1.". 0 if unknown. */
};

static unsigned read_revision(int root, const struct amd_card *card)
{
    unsigned char header[4]; /* Its size in two bytes, its format, and its revision. */
    char path[128];
    size_t length = 0;
    int fd;

    text_format(path, sizeof(path), "%s/gpu_metrics", card->path);
    if (!file_open(root, path, &fd))
        file_reread(fd, header, sizeof(header), &length);
    file_close(&fd);
    return length == sizeof(header) && header[2] == 1 ? header[3] : 0;
}

/*
 * Links are numbered as gpu_metrics lists them. That was the chip's inner order until some time in
 * revision 1.8, and has been the ports' since. A port that matches no link for sure goes by itself.
 */
static void name_wire(unsigned revision, unsigned port, char *key, size_t size)
{
    static const uint8_t inner_links[] = { 0, 2, 3, 1, 6, 7, 5, 4 };

    if (revision >= 9)
        text_format(key, size, "link.%u.peer", port);
    else if (revision >= 4 && revision <= 7 && port < ARRAY_LEN(inner_links))
        text_format(key, size, "link.%u.peer", inner_links[port]);
    else
        text_format(key, size, "link.port%u.peer", port);
}

static bool read_wiring(int root, const struct amd_card *card, struct wiring *wiring)
{
    amd_card_read_fact(root, card, "xgmi_hive_info/xgmi_hive_id", wiring->hive,
                       sizeof(wiring->hive));
    return !amd_card_read_fact(root, card, "xgmi_port_num", wiring->wires, sizeof(wiring->wires));
}

static void describe_wires_to(const struct wiring *ours, uint64_t member, const char *address,
                              struct peers *peers, struct gpugauge_attributes *attributes)
{
    struct wire wire;
    char key[48];

    for (const char *next = ours->wires; scan_wire(&next, &wire);) {
        if (wire.peer != member)
            continue;
        name_wire(ours->revision, (unsigned)wire.port, key, sizeof(key));
        attributes_add(attributes, key, "%s", address);
        add_peer(peers, address);
    }
}

static void describe_wires(int root, const struct wiring *ours, struct peers *peers,
                           struct gpugauge_attributes *attributes)
{
    struct amd_card_list cards;

    amd_cards_list(root, &cards);
    for (size_t i = 0; i < cards.count; i++) {
        struct wiring theirs;
        const char *first = theirs.wires;
        struct wire wire;

        if (read_wiring(root, &cards.items[i], &theirs) && strcmp(theirs.hive, ours->hive) == 0 &&
            scan_wire(&first, &wire))
            describe_wires_to(ours, wire.member, cards.items[i].address, peers, attributes);
    }
    free(cards.items);
}

void amd_describe_xgmi(int root, const struct amd_card *card, int kfd_number, bool is_awake,
                       struct gpugauge_attributes *attributes)
{
    struct peers peers = { "" };
    struct wiring ours;
    bool wired = read_wiring(root, card, &ours);

    ours.revision = wired && is_awake ? read_revision(root, card) : 0;
    if (wired)
        describe_wires(root, &ours, &peers, attributes);
    if (!*peers.list && kfd_number >= 0)
        ask_compute_driver(root, card, (unsigned)kfd_number, &peers);
    if (!wired && !*peers.list)
        return;
    attributes_add(attributes, "link.type", "xgmi");
    attributes_add(attributes, "link.peers", "%s", peers.list);
}
