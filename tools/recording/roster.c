#include "recording/roster.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "model/device_list.h"
#include "os/error.h"
#include "os/text.h"
#include "output/memory.h"

static bool is_same(const struct roster *roster, const struct member *member,
                    const struct gpugauge_device *device, const char *host)
{
    const struct gpugauge_device *known = member->device;

    /* AMD's partitions share their GPU's UUID. */
    if (member->file == roster->file || strcasecmp(known->uuid, device->uuid) != 0 ||
        known->kind != device->kind || known->partition_index != device->partition_index)
        return false;
    return device->uuid[0] || (host && member->host && strcmp(host, member->host) == 0 &&
                               strcmp(known->pci, device->pci) == 0 &&
                               (device->pci[0] || strcmp(known->id, device->id) == 0));
}

void roster_meet(struct roster *roster, struct member *member)
{
    member->file = roster->file;
    roster->joins++;
}

int roster_join(struct roster *roster, struct gpugauge_device *device, const char *host,
                struct member **out)
{
    for (size_t i = 0; i < roster->count; i++) {
        if (is_same(roster, roster->members[i], device, host)) {
            device_free(device);
            roster_meet(roster, *out = roster->members[i]);
            return GPUGAUGE_OK;
        }
    }

    struct member *member = malloc(sizeof(*member));

    if (!member || ARRAY_RESERVE(roster->members, roster->capacity, roster->count + 1)) {
        free(member);
        device_free(device);
        return fail_no_memory();
    }
    *member = (struct member){ device, host, roster->count, INT64_MIN };
    device->driver_data = member;
    *out = roster->members[roster->count++] = member;
    roster_meet(roster, member);
    return GPUGAUGE_OK;
}

static bool is_numbered_with(const struct member *a, const struct member *b)
{
    return a->device->kind != GPUGAUGE_DEVICE_NIC && b->device->kind != GPUGAUGE_DEVICE_NIC &&
           strcmp(a->host ? a->host : "", b->host ? b->host : "") == 0;
}

static bool has_namesake(const struct roster *roster, const struct member *member)
{
    for (size_t i = 0; i < member->number; i++) {
        if (strcmp(roster->members[i]->device->id, member->device->id) == 0 &&
            is_numbered_with(roster->members[i], member))
            return true;
    }
    return false;
}

static void renumber_host_of(const struct roster *roster, const struct member *member)
{
    struct device_list devices = { 0 };
    unsigned next_gpu = 0;
    unsigned next_partition = 0;

    for (size_t i = 0; i < roster->count; i++) {
        if (is_numbered_with(roster->members[i], member))
            must_succeed(device_list_add(&devices, roster->members[i]->device));
    }
    device_list_sort(&devices);
    for (size_t i = 0; i < devices.count; i++) {
        struct gpugauge_device *device = devices.items[i];

        next_partition = device->parent ? MAX(next_partition, device->partition_index) : 0;
        if (device->parent)
            text_format(device->id, sizeof(device->id), "%s.%u", device->parent->id,
                        next_partition++);
        else
            text_format(device->id, sizeof(device->id), "gpu%u", next_gpu++);
    }
    device_list_clear(&devices);
}

void roster_tell_apart(struct roster *roster)
{
    for (size_t i = 0; i < roster->count; i++) {
        if (has_namesake(roster, roster->members[i]))
            renumber_host_of(roster, roster->members[i]);
    }
}

void roster_clear(struct roster *roster)
{
    for (size_t i = 0; i < roster->count; i++) {
        device_free(roster->members[i]->device);
        free(roster->members[i]);
    }
    free(roster->members);
    *roster = (struct roster){ 0 };
}
