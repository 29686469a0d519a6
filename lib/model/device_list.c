#include "model/device_list.h"

#include <stdlib.h>
#include <string.h>

#include "os/util.h"

bool device_list_has(const struct device_list *list, const struct gpugauge_device *device)
{
    for (size_t i = 0; i < list->count; i++) {
        if (list->items[i] == device)
            return true;
    }
    return false;
}

int device_list_add(struct device_list *list, struct gpugauge_device *device)
{
    if (device_list_has(list, device))
        return GPUGAUGE_OK;

    int status = ARRAY_RESERVE(list->items, list->capacity, list->count + 1);

    if (!status)
        list->items[list->count++] = device;
    return status;
}

int device_list_add_new(struct device_list *found, struct gpugauge_device *device)
{
    int status = device ? device_list_add(found, device) : GPUGAUGE_E_SYSTEM;

    if (status)
        device_free(device);
    return status;
}

/* A GPU with no address goes behind its neighbour, or without one last. */
static uint64_t pci_rank(const struct gpugauge_device *device)
{
    struct pci_address at;
    bool is_placed = pci_parse(device->pci, &at);

    if (!is_placed && !pci_parse(device->sorts_after, &at))
        return UINT64_MAX;
    return (uint64_t)at.domain << 17 | (uint64_t)at.bus << 9 | (uint64_t)at.device << 4 |
           (uint64_t)at.function << 1 | !is_placed;
}

static int compare_numbers(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static int compare_devices(const void *left, const void *right)
{
    const struct gpugauge_device *a = *(struct gpugauge_device *const *)left;
    const struct gpugauge_device *b = *(struct gpugauge_device *const *)right;
    const struct gpugauge_device *a_board = device_physical(a);
    const struct gpugauge_device *b_board = device_physical(b);
    int order = compare_numbers(a_board->kind, b_board->kind);

    if (!order && a_board->kind == GPUGAUGE_DEVICE_GPU)
        order = compare_numbers(pci_rank(a_board), pci_rank(b_board));
    if (!order)
        order = strverscmp(a_board->id, b_board->id);
    if (!order)
        order = strcmp(a_board->uuid, b_board->uuid);
    if (!order)
        order = compare_numbers(a->kind, b->kind);
    return order ? order : compare_numbers(a->partition_index, b->partition_index);
}

void device_list_sort(struct device_list *list)
{
    if (list->count > 0)
        qsort(list->items, list->count, sizeof(struct gpugauge_device *), compare_devices);
}

void device_list_clear(struct device_list *list)
{
    free(list->items);
    *list = (struct device_list){ 0 };
}
