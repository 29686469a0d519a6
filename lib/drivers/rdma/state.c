/* The state and speed of a NIC's ports, and of its PCIe link. */
#include "drivers/rdma/nic.h"
#include "os/clock.h"
#include "os/text.h"

#define STATE_PERIOD (250 * MILLISECOND)

enum { PORT_DOWN = 1, PORT_ACTIVE = 4, PORT_ACTIVE_DEFER = 5 };

/* "4: ACTIVE" */
static int read_state(const struct nic *nic, struct port *port, int64_t now)
{
    char text[32];
    const char *next = text;
    int status = nic_reread(nic, &port->state, now, text, sizeof(text));

    if (status)
        return status;
    if (!text_scan_u64(&next, 10, &port->state_id) || *next != ':' || port->state_id < PORT_DOWN ||
        port->state_id > PORT_ACTIVE_DEFER)
        return GPUGAUGE_E_INVALID;
    return GPUGAUGE_OK;
}

/* "400 Gb/sec (4X NDR)" or "2.5 Gb/sec (1X SDR)" */
static int read_rate(const struct nic *nic, struct port *port, int64_t now,
                     double *bytes_per_second)
{
    char text[48];
    const char *next = text;
    uint64_t gigabits;
    int status = nic_reread(nic, &port->rate, now, text, sizeof(text));

    if (status)
        return status;
    /* A port without a link still has a rate here, which its driver makes up. */
    if (!text_scan_u64(&next, 10, &gigabits) ||
        (!port->state_status && port->state_id == PORT_DOWN))
        return GPUGAUGE_E_INVALID;

    const char *after_half = text_after(next, ".5");

    *bytes_per_second = ((double)gigabits + (after_half ? 0.5 : 0)) * 1e9 / 8;
    if (!text_after(after_half ? after_half : next, " Gb/sec") || *bytes_per_second == 0)
        return GPUGAUGE_E_INVALID;
    return GPUGAUGE_OK;
}

static int read_ports(struct source *source, int64_t now, struct channel *const *channels,
                      size_t count)
{
    struct nic *nic = CONTAINER_OF(source, struct nic, port_source);

    for (size_t i = 0; i < nic->port_count; i++) {
        nic->ports[i].state_status = read_state(nic, &nic->ports[i], now);
        if (nic->ports[i].state_status == GPUGAUGE_E_LOST)
            return GPUGAUGE_E_LOST;
    }
    for (size_t i = 0; i < count; i++) {
        struct port *port = &nic->ports[channels[i]->key];
        double value = port->state_id >= PORT_ACTIVE;
        int status = channels[i]->reading.metric->id == METRIC_RDMA_UP
                         ? port->state_status
                         : read_rate(nic, port, now, &value);

        if (status)
            channel_fail(channels[i], status);
        else
            channel_set(channels[i], value);
    }
    return GPUGAUGE_OK;
}

int nic_bind_ports(struct nic *nic, struct binding *binding)
{
    if (!nic->port_source.read)
        nic->port_source = (struct source){ "ports", STATE_PERIOD, LANE_FAST, read_ports };
    for (size_t i = 0; i < nic->port_count; i++) {
        if (!binding_add(binding, &nic->port_source, nic->ports[i].name, NULL, i))
            return GPUGAUGE_E_SYSTEM;
    }
    return GPUGAUGE_OK;
}

static int open_pcie(struct nic *nic)
{
    pci_link_close(&nic->pcie);
    return pci_link_open(&nic->pcie, nic->root, nic->device->pci);
}

static int read_pcie(struct source *source, int64_t now, struct channel *const *channels,
                     size_t count)
{
    struct nic *nic = CONTAINER_OF(source, struct nic, pcie_source);

    (void)now;
    if (nic->pcie.speed_fd < 0 && open_pcie(nic))
        return GPUGAUGE_E_LOST;
    for (size_t i = 0; i < count; i++) {
        double value;
        int status = pci_link_read(&nic->pcie, channels[i]->reading.metric->id, &value);

        if (status == GPUGAUGE_E_LOST) {
            pci_link_close(&nic->pcie);
            return status;
        }
        if (status)
            channel_fail(channels[i], status);
        else
            channel_set(channels[i], value);
    }
    return GPUGAUGE_OK;
}

int nic_bind_pcie(struct nic *nic, struct binding *binding)
{
    if (!nic->pcie_source.read) {
        /* A virtual function has no link of its own. */
        if (!nic->device->pci[0] || nic_has(nic, "device/physfn") || open_pcie(nic))
            return GPUGAUGE_E_UNSUPPORTED;
        nic->pcie_source = (struct source){ "pcie", SECOND, LANE_FAST, read_pcie };
    }
    return binding_add(binding, &nic->pcie_source, NULL, NULL, 0) ? GPUGAUGE_OK : GPUGAUGE_E_SYSTEM;
}
