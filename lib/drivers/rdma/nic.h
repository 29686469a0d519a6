/* One RDMA device, as sys/class/infiniband shows it for every vendor. */
#pragma once

#include "drivers/driver.h"
#include "drivers/kept_file.h"
#include "drivers/pci_sysfs.h"

#define NIC_CLASS "sys/class/infiniband"

enum { NIC_PATH_SIZE = 192, TRAFFIC_PARTS = 2 };

enum direction { TRANSMIT, RECEIVE, DIRECTION_COUNT };

/* Only one lane may use it. */
struct port_file {
    char path[NIC_PATH_SIZE]; /* Under the NIC's directory. */
    struct kept_file kept;
};

struct port {
    char name[12]; /* Its number. */
    struct port_file state;
    struct port_file rate;
    struct port_file traffic[DIRECTION_COUNT][TRAFFIC_PARTS];
    uint64_t state_id; /* Of the latest read, if `state_status` is GPUGAUGE_OK. */
    int state_status;
};

struct counter;

struct nic {
    struct nic *next;
    struct gpugauge_device *device;
    int root;
    uint16_t vendor_id; /* Both are 0 if unknown. */
    uint16_t product_id;

    struct source port_source;
    struct source pcie_source;
    struct source traffic_source;
    struct source counter_source;

    struct pci_link pcie;
    struct counter *counters; /* Listed when first wanted. */
    size_t counter_count;

    size_t port_count;
    struct port ports[];
};

/* nic.c. Paths are under the NIC's directory, and statuses are those of os/file.h. */
int nic_new(int root, const char *name, const struct device_ops *ops, struct nic **out);
void nic_free(struct nic *nic); /* But not its device. */
void nic_find_address(int root, const char *name, char address[PCI_TEXT_SIZE]);
bool nic_has(const struct nic *nic, const char *path);
int nic_list(const struct nic *nic, const char *path, struct listing *listing);
int nic_read(const struct nic *nic, const char *path, char *text, size_t size);
int nic_reread(const struct nic *nic, struct port_file *file, int64_t now, char *text, size_t size);

/* GPUGAUGE_E_LOST if it has gone, or its name now belongs to another PCI function. */
int nic_check_presence(const struct nic *nic);

/* identity.c. `others` may save looking a product up again. */
void nic_identify(struct nic *nic, const struct nic *others);
int nic_describe(struct gpugauge_device *device, struct gpugauge_attributes *attributes);
void nic_capture(const struct nic *nic, struct capture_sink *sink);

/* state.c */
int nic_bind_ports(struct nic *nic, struct binding *binding);
int nic_bind_pcie(struct nic *nic, struct binding *binding);

/* counters.c */
int nic_bind_traffic(struct nic *nic, struct binding *binding);
int nic_bind_counters(struct nic *nic, struct binding *binding);
