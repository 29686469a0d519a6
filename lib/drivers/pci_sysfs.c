#include "drivers/pci_sysfs.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "os/shortage.h"
#include "os/text.h"

#define FUNCTIONS "sys/bus/pci/devices"

enum { PATH_SIZE = 128, VENDOR_AMD = 0x1022, VEGA10_INNER_PORT = 0x1471 };

static const char *path_of(char path[PATH_SIZE], const char *address, const char *name)
{
    text_format(path, PATH_SIZE, FUNCTIONS "/%s/%s", address, name);
    return path;
}

int pci_open(int root, const char *address, const char *name, int *fd)
{
    char path[PATH_SIZE];

    path_of(path, address, name);
    return *name ? file_open(root, path, fd) : file_open_directory(root, path, fd);
}

int pci_read_id(int root, const char *address, const char *name, uint64_t *id)
{
    char path[PATH_SIZE];

    return file_read_u64(root, path_of(path, address, name), 16, id);
}

static bool has_id(int root, const char *address, const char *name, uint64_t wanted)
{
    uint64_t id;

    return !pci_read_id(root, address, name, &id) && id == wanted;
}

static bool has_class(int root, const char *address, uint32_t classes)
{
    uint64_t code;

    return !pci_read_id(root, address, "class", &code) && code >> 16 < 32 &&
           (classes >> (code >> 16) & 1);
}

int pci_list(int root, uint16_t vendor, uint32_t classes, struct listing *functions)
{
    int status = listing_read(root, FUNCTIONS, functions);
    size_t kept = 0;

    for (size_t i = 0; i < functions->count; i++) {
        struct dirent *entry = functions->entries[i];

        if (has_id(root, entry->d_name, "vendor", vendor) &&
            has_class(root, entry->d_name, classes))
            functions->entries[kept++] = entry;
        else
            free(entry);
    }
    functions->count = kept;
    return status;
}

bool pci_has_other_driver(int root, const char *address, const char *ours)
{
    char path[PATH_SIZE];
    char target[PATH_MAX];

    return !file_read_link(root, path_of(path, address, "driver"), target, sizeof(target)) &&
           strcmp(basename(target), ours) != 0;
}

bool pci_is_gone(int root, const char *address)
{
    char path[PATH_SIZE];

    return faccessat(root, path_of(path, address, ""), F_OK, 0) != 0 &&
           faccessat(root, FUNCTIONS, X_OK, 0) == 0;
}

int pci_read_numa_node(int root, const char *address)
{
    char path[PATH_SIZE];
    uint64_t node;

    if (file_read_u64(root, path_of(path, address, "numa_node"), 10, &node) || node > INT_MAX)
        return -1;
    return (int)node;
}

void pci_power_open(struct pci_power *power, int root, const char *address)
{
    if (!power->file.is_open)
        power->file.is_open = !pci_open(root, address, PCI_POWER_FILE, &power->file.fd);
}

void pci_power_close(struct pci_power *power)
{
    kept_file_close(&power->file);
    power->awake_until_ns = 0;
}

int pci_power_read(const struct pci_power *power)
{
    char text[16] = "";

    if (power->file.is_open &&
        file_reread_text(power->file.fd, text, sizeof(text)) == GPUGAUGE_E_LOST)
        return GPUGAUGE_E_LOST;
    return text_after(text, "suspend") || text_after(text, "resuming") ? GPUGAUGE_E_ASLEEP
                                                                       : GPUGAUGE_OK;
}

int pci_power_check(struct pci_power *power, int64_t now)
{
    if (now < power->awake_until_ns)
        return GPUGAUGE_OK;

    int state = pci_power_read(power);

    if (!state)
        power->awake_until_ns = now + PCI_STAYS_AWAKE;
    return state;
}

bool pci_is_suspended(int root, const char *address)
{
    struct pci_power power = { 0 };

    pci_power_open(&power, root, address);

    int state = pci_power_read(&power);

    pci_power_close(&power);
    return state == GPUGAUGE_E_ASLEEP;
}

int pci_read_path(int root, const char *address, char target[PATH_MAX])
{
    char path[PATH_SIZE];

    text_format(path, sizeof(path), FUNCTIONS "/%s", address);
    return file_read_link(root, path, target, PATH_MAX);
}

void pci_trace_ancestry(int root, const char *address, char ancestry[PCI_ANCESTRY][PCI_TEXT_SIZE])
{
    char target[PATH_MAX];

    pci_read_path(root, address, target);
    memset(ancestry, 0, sizeof(*ancestry) * PCI_ANCESTRY);
    for (size_t i = 0; i < PCI_ANCESTRY; i++) {
        char *slash = strrchr(target, '/');

        if (!slash || !pci_normalize(slash + 1, ancestry[i]))
            break;
        *slash = '\0';
    }
    text_copy(ancestry[0], PCI_TEXT_SIZE, address);
}

/* By the inner port: an Instinct's outer one has the vendor of AMD's chipsets, as Vega 10's both
 * do. */
static bool is_own_switch(int root, const char *inner_port, uint64_t card_vendor)
{
    uint64_t vendor = 0;

    pci_read_id(root, inner_port, "vendor", &vendor);
    return vendor == card_vendor ||
           (vendor == VENDOR_AMD && has_id(root, inner_port, "device", VEGA10_INNER_PORT));
}

/* "16" lanes or "2.5 GT/s PCIe". A link that is down has "Unknown" speed, and 0 or 255 lanes. */
static int reread_figure(int fd, double *figure)
{
    char text[32];
    const char *next = text;
    uint64_t whole;
    uint64_t tenths = 0;
    int status = fd < 0 ? GPUGAUGE_E_UNSUPPORTED : file_reread_text(fd, text, sizeof(text));

    if (status)
        return status;
    if (!text_scan_u64(&next, 10, &whole) || whole == 0 || whole >= UINT8_MAX)
        return GPUGAUGE_E_INVALID;
    if (next[0] == '.' && next[1] >= '0' && next[1] <= '9')
        tenths = (uint64_t)(next[1] - '0');
    *figure = strstr(next, "GT/s") ? (double)(whole * 10 + tenths) * 1e8 : (double)whole;
    return GPUGAUGE_OK;
}

static double read_figure(int root, const char *address, const char *name)
{
    double figure = 0;
    int fd = -1;

    if (*address && !pci_open(root, address, name, &fd))
        reread_figure(fd, &figure);
    file_close(&fd);
    return figure;
}

static double read_limit(int root, const char *card, const char *slot, const char *name)
{
    double of_card = read_figure(root, card, name);
    double of_slot = read_figure(root, slot, name);

    return of_slot > 0 ? MIN(of_card, of_slot) : of_card;
}

int pci_link_open(struct pci_link *link, int root, const char *address)
{
    char ancestry[PCI_ANCESTRY][PCI_TEXT_SIZE];
    uint64_t vendor;
    size_t top = 0;
    unsigned mark = shortage_mark();

    /* A switch is two bridges, and has a port above it. */
    pci_trace_ancestry(root, address, ancestry);
    while (top + 3 < PCI_ANCESTRY && ancestry[top + 3][0] &&
           !pci_read_id(root, address, "vendor", &vendor) &&
           is_own_switch(root, ancestry[top + 1], vendor))
        top += 2;

    const char *card = ancestry[top];
    const char *slot = ancestry[top + 1];
    int status = pci_open(root, card, "current_link_speed", &link->speed_fd);

    pci_open(root, card, "current_link_width", &link->width_fd);
    link->max_speed = read_limit(root, card, slot, "max_link_speed");
    link->max_width = read_limit(root, card, slot, "max_link_width");
    link->behind_switch = top > 0;
    if (!shortage_since(mark))
        return status;
    pci_link_close(link);
    return GPUGAUGE_E_INVALID;
}

void pci_link_close(struct pci_link *link)
{
    file_close(&link->speed_fd);
    file_close(&link->width_fd);
}

int pci_link_read(const struct pci_link *link, enum metric_id metric, double *value)
{
    if (metric == METRIC_PCIE_SPEED || metric == METRIC_PCIE_WIDTH)
        return reread_figure(metric == METRIC_PCIE_SPEED ? link->speed_fd : link->width_fd, value);
    *value = metric == METRIC_PCIE_SPEED_MAX ? link->max_speed : link->max_width;
    return *value > 0 ? GPUGAUGE_OK : GPUGAUGE_E_UNSUPPORTED;
}
