/* RDMA NICs of every vendor: finding them, and which source serves each metric. */
#include <stdlib.h>
#include <string.h>

#include "drivers/rdma/nic.h"
#include "os/error.h"
#include "os/text.h"

struct rdma {
    int root;
    struct nic *nics;
};

static int bind_metric(struct nic *nic, struct binding *binding)
{
    switch (binding->metric) {
    case METRIC_RDMA_UP:
    case METRIC_RDMA_SPEED:
        return nic_bind_ports(nic, binding);
    case METRIC_RDMA_TRANSMIT:
    case METRIC_RDMA_RECEIVE:
        return nic_bind_traffic(nic, binding);
    case METRIC_RDMA_COUNTER:
    case METRIC_RDMA_SATURATED:
        return nic_bind_counters(nic, binding);
    case METRIC_PCIE_SPEED:
    case METRIC_PCIE_SPEED_MAX:
    case METRIC_PCIE_WIDTH:
    case METRIC_PCIE_WIDTH_MAX:
        return nic_bind_pcie(nic, binding);
    default:
        return GPUGAUGE_E_UNSUPPORTED;
    }
}

/* Unsupported is final, so it must not be the answer of a NIC that is only away. */
static int bind(struct gpugauge_device *device, struct binding *binding)
{
    struct nic *nic = device->driver_data;
    int status = bind_metric(nic, binding);

    return binding->count == 0 && nic_check_presence(nic) ? GPUGAUGE_E_LOST : status;
}

static const struct device_ops nic_ops = { .bind = bind, .describe = nic_describe };

static int rdma_open(const struct machine *machine, void *argument, void **state)
{
    struct rdma *rdma = calloc(1, sizeof(*rdma));

    (void)argument;
    if (!rdma)
        return fail_no_memory();
    rdma->root = machine->root;
    *state = rdma;
    return GPUGAUGE_OK;
}

static struct nic *find_nic(const struct rdma *rdma, const char *name)
{
    struct nic *nic = rdma->nics;

    while (nic && (nic->device->retired || strcmp(nic->device->id, name) != 0))
        nic = nic->next;
    return nic;
}

static int add_nic(struct rdma *rdma, const char *name, struct device_list *found)
{
    struct nic *namesake = find_nic(rdma, name);
    struct nic *nic;
    char address[PCI_TEXT_SIZE];
    unsigned mark = shortage_mark();

    nic_find_address(rdma->root, name, address);
    if (namesake && strcmp(namesake->device->pci, address) == 0)
        return GPUGAUGE_OK;

    int status = nic_new(rdma->root, name, &nic_ops, &nic);

    if (status) /* An entry without ports is coming or going. */
        return status == GPUGAUGE_E_SYSTEM ? status : GPUGAUGE_OK;
    text_copy(nic->device->pci, sizeof(nic->device->pci), address);
    nic_identify(nic, rdma->nics);

    /* An identity is for good, so one that was read during a shortage is not kept. */
    int shortage = shortage_since(mark);

    status = shortage ? fail_shortage(shortage, "cannot identify %s", name)
                      : device_list_add(found, nic->device);
    if (status) {
        device_free(nic->device);
        nic_free(nic);
        return status;
    }
    if (namesake) /* The kernel hands names out anew, as virtual functions come and go. */
        namesake->device->retired = true;
    nic->next = rdma->nics;
    rdma->nics = nic;
    return GPUGAUGE_OK;
}

static int rdma_discover(void *state, struct device_list *found)
{
    struct rdma *rdma = state;
    struct listing names;
    int status = GPUGAUGE_OK;

    listing_read(rdma->root, NIC_CLASS, &names);
    for (size_t i = 0; !status && i < names.count; i++)
        status = add_nic(rdma, names.entries[i]->d_name, found);
    listing_free(&names);
    if (!status && !rdma->nics)
        return fail(GPUGAUGE_E_NOT_FOUND, "no NIC in /" NIC_CLASS " either");
    return status;
}

static void rdma_capture(void *state, struct capture_sink *sink)
{
    const struct rdma *rdma = state;

    for (const struct nic *nic = rdma->nics; nic; nic = nic->next) {
        if (!nic_check_presence(nic))
            nic_capture(nic, sink);
    }
}

static void rdma_close(void *state)
{
    struct rdma *rdma = state;

    while (rdma->nics) {
        struct nic *nic = rdma->nics;

        rdma->nics = nic->next;
        nic_free(nic);
    }
    free(rdma);
}

const struct driver rdma_driver = {
    .name = "rdma",
    .open = rdma_open,
    .discover = rdma_discover,
    .capture = rdma_capture,
    .close = rdma_close,
};
