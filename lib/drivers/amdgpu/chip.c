#include "drivers/amdgpu/chip.h"

#include <fcntl.h>
#include <gpugauge.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "drivers/pci_names.h"
#include "os/file.h"
#include "os/text.h"

static const struct {
    uint16_t first_id;
    uint16_t last_id;
    unsigned traits;
} families[] = {
    { 0x1114, 0x1114, CHIP_STRIX | CHIP_HOST_MEMORY },
    { 0x13c0, 0x13c0, CHIP_RAPHAEL | CHIP_POWER_OVERFLOWS | CHIP_HOST_MEMORY },
    { 0x13db, 0x13db, CHIP_POWER_OVERFLOWS | CHIP_HOST_MEMORY },
    { 0x13f9, 0x13fe, CHIP_POWER_OVERFLOWS | CHIP_HOST_MEMORY },
    { 0x1435, 0x1435, CHIP_VAN_GOGH | CHIP_HOST_MEMORY },
    { 0x143f, 0x143f, CHIP_POWER_OVERFLOWS | CHIP_HOST_MEMORY },
    { 0x150e, 0x150e, CHIP_STRIX | CHIP_HOST_MEMORY },
    { 0x1586, 0x1586, CHIP_STRIX | CHIP_HOST_MEMORY },
    { 0x15e7, 0x15e7, CHIP_RENOIR | CHIP_HOST_MEMORY },
    { 0x1636, 0x1638, CHIP_RENOIR | CHIP_HOST_MEMORY },
    { 0x163f, 0x163f, CHIP_VAN_GOGH | CHIP_HOST_MEMORY },
    { 0x164c, 0x164c, CHIP_RENOIR | CHIP_HOST_MEMORY },
    { 0x164e, 0x164e, CHIP_RAPHAEL | CHIP_POWER_OVERFLOWS | CHIP_HOST_MEMORY },
    { 0x7310, 0x7362, CHIP_RDNA },
    { 0x73a0, 0x73ff, CHIP_RDNA },
    { 0x7408, 0x740c, CHIP_ENERGY | CHIP_TWO_DIES },
    { 0x740f, 0x7410, CHIP_ENERGY },
    { 0x7420, 0x743f, CHIP_RDNA },
    { 0x7440, 0x749f, CHIP_RDNA | CHIP_RDNA3_ON },
    { 0x74a0, 0x74a0, CHIP_ENERGY | CHIP_HOST_MEMORY },
    { 0x74a1, 0x74bf, CHIP_ENERGY },
    { 0x7550, 0x759f, CHIP_RDNA | CHIP_RDNA3_ON },
    { 0x75a0, 0x75bf, CHIP_ENERGY },
};

/* The lists that distributions ship lag years behind these. */
static const struct {
    uint16_t id;
    char model[14];
} instincts[] = {
    { 0x66a1, "MI50/MI60" },    { 0x738c, "MI100" },     { 0x7408, "MI250X" },
    { 0x740c, "MI250X/MI250" }, { 0x740f, "MI210" },     { 0x74a0, "MI300A" },
    { 0x74a1, "MI300X" },       { 0x74a2, "MI308X" },    { 0x74a5, "MI325X" },
    { 0x74a8, "MI308X HF" },    { 0x74a9, "MI300X HF" }, { 0x74b5, "MI300X VF" },
    { 0x74b6, "MI308X" },       { 0x74bd, "MI300X HF" }, { 0x75a0, "MI350X" },
    { 0x75a3, "MI355X" },       { 0x75b0, "MI350X VF" }, { 0x75b3, "MI355X VF" },
};

static const char *find_instinct(const struct amd_card *card)
{
    for (size_t i = 0; i < ARRAY_LEN(instincts); i++) {
        if (instincts[i].id == card->device_id)
            return instincts[i].model;
    }
    return NULL;
}

/* Instincts have this PCI class from the MI300 on. */
static bool is_accelerator(int root, const struct amd_card *card)
{
    enum { PROCESSING_ACCELERATOR = 0x120000 };
    uint64_t class;

    return amd_card_read_hex(root, card, "class", &class) && class == PROCESSING_ACCELERATOR;
}

bool amd_chip_is_instinct(int root, const struct amd_card *card)
{
    return find_instinct(card) || is_accelerator(root, card);
}

static unsigned traits_of_firmware(unsigned family, uint64_t version)
{
    if (family & CHIP_STRIX)
        return version <= 0x5d4600 ? CHIP_ACTIVITY_IN_HUNDREDTHS : 0;

    /* Renoir has two lines of firmware, 0x37xxxx and 0x40xxxx, and each changed over once. */
    return version >= (version < 0x400000 ? 0x373200 : 0x40000f) ? CHIP_SOCKET_POWER_IN_WATTS : 0;
}

/* Only APUs have a second voltage, their northbridge's. */
static bool is_apu(int root, const struct amd_card *card)
{
    struct listing devices;
    char path[128];
    bool found = false;

    text_format(path, sizeof(path), "%s/hwmon", card->path);
    if (card->path[0] && !listing_read(root, path, &devices)) {
        text_append(path, sizeof(path), "/%s/in1_input",
                    devices.count > 0 ? devices.entries[0]->d_name : ".");
        found = faccessat(root, path, F_OK, 0) == 0;
        listing_free(&devices);
    }
    return found;
}

/* For a chip that is newer than our list, by its class or the version of its graphics core. */
static unsigned guess_traits(int root, const struct amd_card *card)
{
    char text[8];
    uint64_t major;

    if (is_accelerator(root, card))
        return CHIP_ENERGY;
    if (is_apu(root, card))
        return CHIP_HOST_MEMORY;
    if (amd_card_read_fact(root, card, GRAPHICS_CORE_VERSION, text, sizeof(text)) ||
        !text_to_u64(text, 10, &major) || major < 10)
        return 0;
    return major == 10 ? CHIP_RDNA : CHIP_RDNA | CHIP_RDNA3_ON;
}

unsigned amd_chip_find_traits(int root, const struct amd_card *card)
{
    unsigned traits = 0;
    uint64_t version;

    for (size_t i = 0; i < ARRAY_LEN(families); i++) {
        if (card->device_id >= families[i].first_id && card->device_id <= families[i].last_id)
            traits = families[i].traits;
    }
    if (!traits)
        traits = guess_traits(root, card);
    if (!(traits & (CHIP_RENOIR | CHIP_STRIX)))
        return traits;
    if (!amd_card_read_hex(root, card, "fw_version/smc_fw_version", &version))
        version = UINT64_MAX;
    return traits | traits_of_firmware(traits, version);
}

/* libdrm's list has lines of "73BF,\tC0,\tAMD Radeon RX 6900 XT": the revision tells the model. */
static void find_market_name(uint16_t id, uint64_t revision, char *name, size_t size)
{
    char start[32];
    char *list;
    size_t length;

    if (file_read_all(AT_FDCWD, "/usr/share/libdrm/amdgpu.ids", 1 << 20, &list, &length))
        return;
    text_format(start, sizeof(start), "\n%04X,\t%02X,\t", id, (unsigned)revision);

    const char *line = strstr(list, start);

    if (line) {
        line += strlen(start);
        text_format(name, size, "%.*s", (int)strcspn(line, "\n"), line);
    }
    free(list);
}

void amd_chip_find_name(int root, const struct amd_card *card, char *name, size_t size)
{
    struct pci_names listed;
    uint64_t revision;

    amd_card_read_fact(root, card, "product_name", name, size);
    if (!*name && find_instinct(card))
        text_format(name, size, "AMD Instinct %s", find_instinct(card));
    if (!*name && amd_card_read_hex(root, card, "revision", &revision))
        find_market_name(card->device_id, revision, name, size);
    if (*name)
        return;
    pci_names_find(AMD_VENDOR, card->device_id, &listed);
    if (listed.product[0])
        text_format(name, size, "AMD %s", listed.product);
    else
        text_format(name, size, "AMD GPU 1002:%04x", card->device_id);
}
