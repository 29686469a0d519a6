/* What GPU drivers have written to the kernel's log, which is the only history that they keep. */
#pragma once

#include "model/device.h"

enum log_entry_kind {
    LOG_XID,
    LOG_RESET,
    LOG_PAGE_FAULT,
    LOG_XIDS_VOID, /* NVIDIA's driver was loaded anew, and so were its GPUs. It has no `pci`. */
};

struct log_entry {
    enum log_entry_kind kind;
    char pci[PCI_TEXT_SIZE];
    int64_t time_ns;
    uint64_t xid;
    bool nonfatal; /* The driver says so, of an XID that can be either. */
    bool is_end;   /* Of a reset. */
};

enum { LOG_MOST_RESETS = 32 };

struct kernel_log {
    int fd;
    size_t start;
    size_t end;
    char resetting[LOG_MOST_RESETS][PCI_TEXT_SIZE]; /* Begun, and not yet ended. Or "". */
    char buffer[2 * 8192]; /* The kernel refuses a read with no room for its longest record. */
};

/* At the first record since `dmesg --clear`. Statuses are those of os/file.h. */
int kernel_log_open(struct kernel_log *log, int root);
void kernel_log_close(struct kernel_log *log);

/*
 * GPUGAUGE_E_PENDING when there is no more for now. Never blocks or allocates. A reset is one
 * entry on each GPU that it reaches.
 */
int kernel_log_next(struct kernel_log *log, struct log_entry *entry);

/* From one line of /dev/kmsg. False if it says nothing of a GPU. */
bool log_entry_parse(const char *line, struct log_entry *entry);

/* The shortest line that parses to the same entry. Returns `line`. */
enum { LOG_LINE_SIZE = 128 };
const char *log_entry_format(const struct log_entry *entry, char line[LOG_LINE_SIZE]);

bool log_entry_is_about(const struct log_entry *entry, const struct gpugauge_device *device);

/* Whether a device's driver writes its XIDs there in a form that we know. */
bool kernel_log_has_xids_of(const struct gpugauge_device *device);
