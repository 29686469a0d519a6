/*
 * What the kernel knows of a PCI function, whoever made it. `root` is the machine's, and an
 * address is spelt as sysfs does. Statuses are those of os/file.h.
 */
#pragma once

#include <limits.h>

#include "drivers/kept_file.h"
#include "model/catalogue.h"
#include "model/pci.h"
#include "os/file.h"

/* The base classes that GPUs have, as bits for pci_list(). */
enum { PCI_CLASS_DISPLAY = 1 << 0x03, PCI_CLASS_ACCELERATOR = 1 << 0x12 };

/* The functions of a vendor in any of `classes`, in order. Each entry's name is an address. */
int pci_list(int root, uint16_t vendor, uint32_t classes, struct listing *functions);

/* Open one of a function's files, such as "power/runtime_status". "" is its directory. */
int pci_open(int root, const char *address, const char *name, int *fd);

/* A hexadecimal file: "vendor", "device", "revision" or "class". */
int pci_read_id(int root, const char *address, const char *name, uint64_t *id);

/* Whether a kernel driver other than `ours` has a function, as vfio-pci has a guest's. */
bool pci_has_other_driver(int root, const char *address, const char *ours);

/* Whether the bus can be seen, and has nothing at this address. */
bool pci_is_gone(int root, const char *address);

/* -1 if it is unknown. */
int pci_read_numa_node(int root, const char *address);

/* Whether a function is runtime-suspended, or on its way in or out. Asking never wakes it. */
bool pci_is_suspended(int root, const char *address);

/* A card idles for seconds before it sleeps, so one that was awake still is for this long. */
#define PCI_STAYS_AWAKE (100 * GPUGAUGE_MILLISECOND)

#define PCI_POWER_FILE "power/runtime_status"

/* For asking that often. Start from all zeros: without its file, a function is awake. */
struct pci_power {
    struct kept_file file;
    _Atomic int64_t awake_until_ns;
};

/* Does nothing if it is open. */
void pci_power_open(struct pci_power *power, int root, const char *address);
void pci_power_close(struct pci_power *power);

/* GPUGAUGE_OK, _ASLEEP, or _LOST if the function is gone. Threads may ask at the same time. */
int pci_power_read(const struct pci_power *power);

/* Likewise, but it reads nothing while PCI_STAYS_AWAKE holds. */
int pci_power_check(struct pci_power *power, int64_t now);

/* Where a function hangs, as in "../../../devices/pci0000:00/0000:00:01.0/0000:01:00.0"; or "". */
int pci_read_path(int root, const char *address, char target[PATH_MAX]);

enum { PCI_ANCESTRY = 8 };

/* The function itself, then the bridges above it. Those that it lacks are "". */
void pci_trace_ancestry(int root, const char *address, char ancestry[PCI_ANCESTRY][PCI_TEXT_SIZE]);

/*
 * The link between a card and its slot. Many cards have a switch of their own, behind which the
 * function's link always looks perfect. Opening and reading wake a suspended card.
 */
struct pci_link {
    int speed_fd;
    int width_fd;
    double max_speed; /* What both ends allow, or 0 if unknown. */
    double max_width;
    bool behind_switch; /* The function's own link is not this one. */
};

/* Close the link whatever the result. GPUGAUGE_E_UNSUPPORTED if the function has none. */
int pci_link_open(struct pci_link *link, int root, const char *address);
void pci_link_close(struct pci_link *link);

/* METRIC_PCIE_SPEED, _WIDTH, _SPEED_MAX or _WIDTH_MAX. Opens and allocates nothing. */
int pci_link_read(const struct pci_link *link, enum metric_id metric, double *value);
