/* A NIC's lifetime and its files. */
#include "drivers/rdma/nic.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "os/error.h"
#include "os/text.h"

struct path {
    char text[2 * NIC_PATH_SIZE];
};

static struct path path_of(const char *nic_name, const char *path)
{
    struct path full;

    text_format(full.text, sizeof(full.text), NIC_CLASS "/%s/%s", nic_name, path);
    return full;
}

static void add_port(struct nic *nic, const char *name)
{
    struct port *port = &nic->ports[nic->port_count];
    uint64_t number;

    if (!text_to_u64(name, 10, &number) || strlen(name) >= sizeof(port->name))
        return;
    text_copy(port->name, sizeof(port->name), name);
    text_format(port->state.path, NIC_PATH_SIZE, "ports/%s/state", name);
    text_format(port->rate.path, NIC_PATH_SIZE, "ports/%s/rate", name);
    nic->port_count++;
}

int nic_new(int root, const char *name, const struct device_ops *ops, struct nic **out)
{
    struct listing ports;
    int status = listing_read(root, path_of(name, "ports").text, &ports);

    if (status)
        return status;

    struct nic *nic = calloc(1, sizeof(*nic) + ports.count * sizeof(nic->ports[0]));
    struct gpugauge_device *device = nic ? device_new(GPUGAUGE_DEVICE_NIC, ops, nic) : NULL;

    if (!device) {
        free(nic);
        listing_free(&ports);
        return fail_no_memory();
    }
    text_copy(device->id, sizeof(device->id), name);
    nic->device = device;
    nic->root = root;
    nic->pcie = (struct pci_link){ .speed_fd = -1, .width_fd = -1 };
    for (size_t i = 0; i < ports.count; i++)
        add_port(nic, ports.entries[i]->d_name);
    listing_free(&ports);
    *out = nic;
    return GPUGAUGE_OK;
}

static void close_port(struct port *port)
{
    kept_file_close(&port->state.kept);
    kept_file_close(&port->rate.kept);
    for (enum direction direction = 0; direction < DIRECTION_COUNT; direction++) {
        for (size_t i = 0; i < TRAFFIC_PARTS; i++)
            kept_file_close(&port->traffic[direction][i].kept);
    }
}

void nic_free(struct nic *nic)
{
    for (size_t i = 0; i < nic->port_count; i++)
        close_port(&nic->ports[i]);
    pci_link_close(&nic->pcie);
    free(nic->counters);
    free(nic);
}

/* `device` is a link to the PCI function, or in a copied tree a directory. Soft RoCE has none. */
void nic_find_address(int root, const char *name, char address[PCI_TEXT_SIZE])
{
    static const char key[] = "PCI_SLOT_NAME=";
    char text[PATH_MAX];
    char *found;

    file_read_link(root, path_of(name, "device").text, text, sizeof(text));
    if (pci_normalize(basename(text), address))
        return;
    if (!file_read_text(root, path_of(name, "device/uevent").text, text, sizeof(text)) &&
        (found = strstr(text, key))) {
        *strchrnul(found, '\n') = '\0';
        pci_normalize(found + strlen(key), address);
    }
}

bool nic_has(const struct nic *nic, const char *path)
{
    return faccessat(nic->root, path_of(nic->device->id, path).text, F_OK, 0) == 0;
}

int nic_check_presence(const struct nic *nic)
{
    char address[PCI_TEXT_SIZE];

    nic_find_address(nic->root, nic->device->id, address);
    return nic_has(nic, "ports") && strcmp(address, nic->device->pci) == 0 ? GPUGAUGE_OK
                                                                           : GPUGAUGE_E_LOST;
}

int nic_list(const struct nic *nic, const char *path, struct listing *listing)
{
    return listing_read(nic->root, path_of(nic->device->id, path).text, listing);
}

int nic_read(const struct nic *nic, const char *path, char *text, size_t size)
{
    return file_read_text(nic->root, path_of(nic->device->id, path).text, text, size);
}

int nic_reread(const struct nic *nic, struct port_file *file, int64_t now, char *text, size_t size)
{
    struct path path = path_of(nic->device->id, file->path);
    int status = GPUGAUGE_OK;

    if (!kept_file_is_current(&file->kept, nic->root, path.text, now) &&
        !(status = nic_check_presence(nic)))
        status = kept_file_renew(&file->kept, nic->root, path.text, now);
    if (!status)
        status = file_reread_text(file->kept.fd, text, size);
    if (status)
        kept_file_close(&file->kept);
    return status;
}
