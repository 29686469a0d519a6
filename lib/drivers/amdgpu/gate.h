/*
 * The way to a card's files. It stays shut while the card sleeps, since a read would wake it, and
 * opens again when a lost card returns. Each lane has its own.
 */
#pragma once

#include "drivers/amdgpu/cards.h"
#include "drivers/pci_sysfs.h"

struct amd_gate {
    int root;
    struct amd_card card;
    struct kept_file folder;
    struct pci_power power;
    char hwmon[32];  /* The folder under hwmon/, once it has been looked for. */
    unsigned visits; /* How often the card has been found. */
    int state;       /* GPUGAUGE_OK, _ASLEEP, _LOST or _TIMEOUT. */
    int64_t checked_ns;
};

void amd_gate_init(struct amd_gate *gate, int root, const struct amd_card *card);
void amd_gate_close(struct amd_gate *gate);

/* The card's state. Ask before each round of reads, which may change `gate->state` further. */
int amd_gate_check(struct amd_gate *gate, int64_t now);

/*
 * `name` is under the card's folder, where "hwmon/" stands for its one hwmon device; or under the
 * root if it starts with "sys/".
 */
bool amd_gate_has(struct amd_gate *gate, const char *name);

/* Of a folder under the card's. */
int amd_gate_list(const struct amd_gate *gate, const char *name, struct listing *listing);

/* One pread(). The file is opened when need be, and closed after a failure. */
int amd_gate_read(struct amd_gate *gate, struct kept_file *file, const char *name, off_t offset,
                  void *buffer, size_t size, size_t *length);

/* The same from the start, with a NUL added. */
int amd_gate_read_text(struct amd_gate *gate, struct kept_file *file, const char *name,
                       char *buffer, size_t size);

/* After an answer that made no sense: GPUGAUGE_E_LOST if the card is off the bus, else _INVALID. */
int amd_gate_suspect(struct amd_gate *gate);
