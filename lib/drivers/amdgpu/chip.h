/* What follows from a chip's PCI id: its name, and how it departs from the rest. */
#pragma once

#include "drivers/amdgpu/cards.h"

#define GRAPHICS_CORE_VERSION "ip_discovery/die/0/11/0/major"

enum chip_trait {
    CHIP_RDNA = 1 << 0,     /* The card has a PCIe switch of its own. */
    CHIP_RDNA3_ON = 1 << 1, /* The table's present core clock and hotspot bit are false. */
    CHIP_RENOIR = 1 << 2,   /* The table's memory clock is false; it is the fabric's. */
    CHIP_VAN_GOGH = 1 << 3, /* Activity is in percent, unlike on other APUs of its format. */
    CHIP_STRIX = 1 << 4,  /* Its driver gives a constant 0 for voltages and the decoder's clock. */
    CHIP_ENERGY = 1 << 5, /* The energy counter is to be trusted. */
    CHIP_TWO_DIES = 1 << 6,        /* Two GPUs, of which one reports the power of both. */
    CHIP_HOST_MEMORY = 1 << 7,     /* An APU. */
    CHIP_POWER_OVERFLOWS = 1 << 8, /* It draws more than its table's 16 bits of milliwatts hold. */
    CHIP_RAPHAEL = 1 << 9, /* hwmon has the same 16 bits, which some firmware fills with watts. */

    /* By the firmware's version. */
    CHIP_SOCKET_POWER_IN_WATTS = 1 << 10,
    CHIP_ACTIVITY_IN_HUNDREDTHS = 1 << 11,

    CHIP_PARTITION = 1 << 12, /* Only a part of the chip is meant. */
};

/* None of these touches the hardware. */
bool amd_chip_is_instinct(int root, const struct amd_card *card);
unsigned amd_chip_find_traits(int root, const struct amd_card *card);
void amd_chip_find_name(int root, const struct amd_card *card, char *name, size_t size);
