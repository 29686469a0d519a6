#include "drivers/amdgpu/cards.h"

#include <errno.h>
#include <gpugauge.h>
#include <stdlib.h>
#include <string.h>

#include "os/file.h"
#include "os/text.h"

/* Fill in a card from the uevent under its path. False if it is no card of ours. */
static bool identify(int root, struct amd_card *card)
{
    char path[sizeof(card->path) + sizeof("/uevent")];
    char text[512];
    char *rest;
    bool ours = false;

    text_format(path, sizeof(path), "%s/uevent", card->path);
    /* A card that is passed over would shift the numbers of the rest. */
    if (file_read_text(root, path, text, sizeof(text)) == GPUGAUGE_E_INVALID)
        file_read_text(root, path, text, sizeof(text));
    card->address[0] = '\0';
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        const char *value;
        uint64_t id;

        if ((value = text_after(line, "DRIVER="))) {
            card->on_radeon = strcmp(value, "radeon") == 0;
            ours = card->on_radeon || strcmp(value, "amdgpu") == 0;
        } else if ((value = text_after(line, "PCI_ID=1002:")) && text_to_u64(value, 16, &id)) {
            card->device_id = (uint16_t)id;
        } else if ((value = text_after(line, "PCI_SLOT_NAME="))) {
            pci_normalize(value, card->address);
        }
    }
    return ours && card->address[0];
}

/* An Instinct GPU brings seven more cards for its partitions, which one call tells apart. */
static bool may_be_card(int folder, const char *name)
{
    const char *digits = text_after(name, "card");
    char target[128];
    uint64_t number;

    if (!digits || !text_to_u64(digits, 10, &number))
        return false;
    file_read_link(folder, name, target, sizeof(target));
    return !strstr(target, "/amdgpu_xcp");
}

static int compare_addresses(const void *left, const void *right)
{
    const struct amd_card *a = left;
    const struct amd_card *b = right;
    int longer = (int)strlen(a->address) - (int)strlen(b->address);

    return longer ? longer : strcmp(a->address, b->address);
}

int amd_cards_add(struct amd_card_list *cards, const struct amd_card *card)
{
    int status = ARRAY_RESERVE(cards->items, cards->capacity, cards->count + 1);

    if (status)
        return status;
    cards->items[cards->count++] = *card;
    qsort(cards->items, cards->count, sizeof(*cards->items), compare_addresses);
    return GPUGAUGE_OK;
}

const struct amd_card *amd_cards_find(const struct amd_card_list *cards, const char *address)
{
    for (size_t i = 0; i < cards->count; i++) {
        if (strcmp(cards->items[i].address, address) == 0)
            return &cards->items[i];
    }
    return NULL;
}

int amd_cards_list(int root, struct amd_card_list *cards)
{
    int fd;
    int status = file_open(root, DRM_CLASS, &fd);
    DIR *folder = status ? NULL : fdopendir(fd);

    *cards = (struct amd_card_list){ 0 };
    if (!folder) {
        file_close(&fd);
        return status ? status : file_status_from_errno(errno);
    }
    for (const struct dirent *entry; !status && (entry = readdir(folder));) {
        struct amd_card card = { 0 };

        if (!may_be_card(fd, entry->d_name))
            continue;
        text_format(card.path, sizeof(card.path), DRM_CLASS "/%s/device", entry->d_name);
        if (identify(root, &card))
            status = amd_cards_add(cards, &card);
    }
    closedir(folder);
    return status;
}

bool amd_card_locate(int root, struct amd_card *card)
{
    struct amd_card there = *card;
    struct amd_card_list cards;

    if (identify(root, &there) && strcmp(there.address, card->address) == 0)
        return true;
    amd_cards_list(root, &cards);

    const struct amd_card *moved = amd_cards_find(&cards, card->address);
    bool found = moved != NULL;

    if (found)
        *card = *moved;
    free(cards.items);
    return found;
}

int amd_card_read_fact(int root, const struct amd_card *card, const char *name, char *text,
                       size_t size)
{
    char path[128];

    text[0] = '\0';
    if (!card->path[0])
        return GPUGAUGE_E_UNSUPPORTED;
    text_format(path, sizeof(path), "%s/%s", card->path, name);
    return file_read_text(root, path, text, size);
}

bool amd_card_read_hex(int root, const struct amd_card *card, const char *name, uint64_t *value)
{
    char text[32];

    return !amd_card_read_fact(root, card, name, text, sizeof(text)) &&
           text_to_u64(text, 16, value);
}
