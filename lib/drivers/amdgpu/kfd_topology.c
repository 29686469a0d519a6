#include "drivers/amdgpu/kfd_topology.h"

#include <gpugauge.h>
#include <inttypes.h>
#include <string.h>

#include "model/channel.h"
#include "os/file.h"
#include "os/text.h"

/* A "properties" file: lines of a key and a decimal number. */
struct properties {
    char text[2048];
};

static int read_properties(int root, unsigned number, const char *folder, struct properties *out)
{
    char path[128];

    text_format(path, sizeof(path), KFD_NODES "/%u/%sproperties", number, folder);
    out->text[0] = '\n';
    return file_read_text(root, path, out->text + 1, sizeof(out->text) - 1);
}

#define PROPERTY(properties, key) find_property((properties), "\n" key " ")

static uint64_t find_property(const struct properties *properties, const char *line_start)
{
    const char *found = strstr(properties->text, line_start);
    const char *digits = found ? found + strlen(line_start) : "";
    uint64_t value;

    return text_scan_u64(&digits, 10, &value) ? value : 0;
}

int kfd_node_read(int root, unsigned number, struct kfd_node *node)
{
    struct properties all;
    char path[128];
    uint64_t gpu_id = 0;
    int status = read_properties(root, number, "", &all);
    uint64_t simds = PROPERTY(&all, "simd_count");

    if (status || simds == 0)
        return status ? status : GPUGAUGE_E_UNSUPPORTED;
    text_format(path, sizeof(path), KFD_NODES "/%u/gpu_id", number);
    status = file_read_u64(root, path, 10, &gpu_id);
    if (status && !status_is_refusal(status))
        return status; /* Without its id, a partition would seem to have no processes. */

    uint64_t location = PROPERTY(&all, "location_id");
    uint64_t simds_per_unit = PROPERTY(&all, "simd_per_cu");

    *node = (struct kfd_node){
        .number = number,
        .gpu_id = (uint32_t)gpu_id,
        .device_id = (uint16_t)PROPERTY(&all, "device_id"),
        .unique_id = PROPERTY(&all, "unique_id"),
        .hive_id = PROPERTY(&all, "hive_id"),
        .render_minor = (unsigned)PROPERTY(&all, "drm_render_minor"),
        .xcd_count = (unsigned)PROPERTY(&all, "num_xcc"),
        .compute_units = simds_per_unit ? (unsigned)(simds / simds_per_unit) : 0,
        .gfx_version = (unsigned)PROPERTY(&all, "gfx_target_version"),
        .max_megahertz = (unsigned)PROPERTY(&all, "max_engine_clk_fcompute"),
    };
    pci_format((struct pci_address){ .domain = (uint32_t)PROPERTY(&all, "domain"),
                                     .bus = (uint8_t)(location >> 8),
                                     .device = location >> 3 & 31,
                                     .function = location & 7 },
               node->address);
    return GPUGAUGE_OK;
}

void kfd_node_read_memory(int root, struct kfd_node *node)
{
    struct properties bank;

    read_properties(root, node->number, "mem_banks/0/", &bank);
    node->memory_bytes = PROPERTY(&bank, "size_in_bytes");
}

void kfd_node_split_address(struct kfd_node *node)
{
    char *function = node->address + strlen(node->address) - 1;

    node->partition = (unsigned)(*function - '0');
    *function = '0';
}

int kfd_topology_read(int root, struct kfd_topology *topology)
{
    struct listing folders;
    int status = GPUGAUGE_OK;

    *topology = (struct kfd_topology){ 0 };
    listing_read(root, KFD_NODES, &folders);
    for (size_t i = 0; !status && i < folders.count; i++) {
        struct kfd_node node;
        uint64_t number;

        if (!text_to_u64(folders.entries[i]->d_name, 10, &number))
            continue;

        int answer = kfd_node_read(root, (unsigned)number, &node);

        /* Without one of its nodes, a partitioned GPU would pass for a whole one. */
        if (answer && !status_is_refusal(answer))
            answer = kfd_node_read(root, (unsigned)number, &node);
        if (answer == GPUGAUGE_E_PERMISSION)
            topology->any_denied = true;
        if (!answer &&
            !(status = ARRAY_RESERVE(topology->nodes, topology->capacity, topology->count + 1)))
            topology->nodes[topology->count++] = node;
    }
    listing_free(&folders);
    return status;
}

size_t kfd_node_list_xgmi_peers(int root, unsigned number, unsigned *peers, size_t capacity)
{
    enum { TYPE_XGMI = 11 };
    struct listing links;
    char path[128];
    size_t count = 0;

    text_format(path, sizeof(path), KFD_NODES "/%u/io_links", number);
    listing_read(root, path, &links);
    for (size_t i = 0; i < links.count && count < capacity; i++) {
        struct properties link;

        text_format(path, sizeof(path), "io_links/%s/", links.entries[i]->d_name);
        if (!read_properties(root, number, path, &link) && PROPERTY(&link, "type") == TYPE_XGMI)
            peers[count++] = (unsigned)PROPERTY(&link, "node_to");
    }
    listing_free(&links);
    return count;
}

void amd_format_uuid(uint64_t unique_id, char *text, size_t size)
{
    text[0] = '\0';
    if (unique_id)
        text_format(text, size, "GPU-%016" PRIx64, unique_id);
}
