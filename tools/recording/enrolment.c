#include "recording/enrolment.h"

#include <string.h>

#include "os/clock.h"
#include "os/text.h"
#include "output/memory.h"

struct member *enrolment_get_member(const struct recording *recording, struct database *database,
                                    sqlite3_stmt *row, int column)
{
    int64_t number =
        database_get_integer(database, row, column, 0, (int64_t)recording->member_count - 1);

    return database->status ? NULL : recording->members[number];
}

static struct sensor_timing get_timing(struct database *database, sqlite3_stmt *row, int column)
{
    const int64_t longest = 3600 * SECOND;

    return (struct sensor_timing){ database_get_integer(database, row, column, 0, longest),
                                   database_get_integer(database, row, column + 1, 0, longest),
                                   database_get_integer(database, row, column + 2, 0, longest) };
}

static enum gpugauge_device_kind get_kind(struct database *database, sqlite3_stmt *row, int column)
{
    for (enum gpugauge_device_kind kind = 0; kind <= GPUGAUGE_DEVICE_NIC; kind++) {
        if (strcmp(database_get_text(row, column), device_kind_name(kind)) == 0)
            return kind;
    }
    database_reject(database, "kind of device");
    return GPUGAUGE_DEVICE_GPU;
}

static struct gpugauge_device *make_device(const struct recording *recording,
                                           struct database *database, sqlite3_stmt *row)
{
    struct gpugauge_device *device = must(device_new(get_kind(database, row, 2), NULL, NULL));
    const struct member *parent = device->kind == GPUGAUGE_DEVICE_PARTITION
                                      ? enrolment_get_member(recording, database, row, 3)
                                      : NULL;

    if (parent && parent->device->kind != GPUGAUGE_DEVICE_GPU)
        database_reject(database, "parent");
    device->parent = parent ? parent->device : NULL;
    device->partition_index = (unsigned)database_get_integer(database, row, 4, 0, UINT32_MAX);
    text_copy(device->id, sizeof(device->id), database_get_text(row, 5));
    text_copy(device->vendor, sizeof(device->vendor), database_get_text(row, 6));
    text_copy(device->name, sizeof(device->name), database_get_text(row, 7));
    text_copy(device->uuid, sizeof(device->uuid), database_get_text(row, 8));
    text_copy(device->pci, sizeof(device->pci), database_get_text(row, 9));
    text_copy(device->power_domain, sizeof(device->power_domain), database_get_text(row, 10));
    device->power_timing = get_timing(database, row, 11);
    device->energy_timing = get_timing(database, row, 14);
    return device;
}

/* By the id that this file has for it: another may have given it a different one. */
static void assign_reasons(struct annotations *annotations, const char *id,
                           const struct member *member)
{
    for (size_t i = 0; i < annotations->reason_count; i++) {
        struct recorded_reason *reason = &annotations->reasons[i];

        if (reason->device && strcmp(reason->device, id) == 0)
            reason->reason.device = member->device;
    }
}

static void enrol(struct recording *recording, struct database *database, sqlite3_stmt *row,
                  struct roster *roster)
{
    const char *host = *recording->facts.host ? recording->facts.host : NULL;
    size_t number = recording->member_count;
    size_t known = roster->count;
    struct member *member;

    database_get_integer(database, row, 0, (int64_t)number, (int64_t)number);
    must_succeed(roster_join(roster, make_device(recording, database, row), host, &member));
    member->is_bystander =
        !sqlite3_column_int(row, 1) && (member->is_bystander || roster->count > known);
    assign_reasons(&recording->annotations, database_get_text(row, 5), member);
    must_succeed(ARRAY_RESERVE(recording->members, recording->member_capacity, number + 1));
    recording->members[recording->member_count++] = member;
}

void enrolment_read(struct recording *recording, struct database *database, struct roster *roster)
{
    sqlite3_stmt *row = DATABASE_QUERY(
        database,
        "SELECT number, watched, kind, parent, partition_index, id, vendor, name, uuid, pci, "
        "power_domain, power_update_ns, power_window_ns, power_rise_ns, energy_update_ns, "
        "energy_window_ns, energy_rise_ns FROM devices ORDER BY 1 LIMIT -1 OFFSET ?",
        SQL_INTEGER(recording->member_count));

    for (size_t i = 0; i < recording->member_count; i++)
        roster_meet(roster, recording->members[i]);
    while (database_step(database, row))
        enrol(recording, database, row, roster);
    sqlite3_finalize(row);
}
