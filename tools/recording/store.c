#include "recording/store.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "model/attributes.h"
#include "os/clock.h"
#include "os/error.h"
#include "os/text.h"
#include "output/memory.h"
#include "recording/schema.h"

/* Long enough for a small query to finish, and short beside the second that a kill may cost. */
#define PATIENCE_WITH_READERS (200 * MILLISECOND)
#define PATIENCE_AT_FIRST (5 * SECOND) /* There is no second try. */

/* SQLite's default journal stays: a write-ahead log is unsafe on a network file system. */
static int connect_to(struct store *store, const char *path)
{
    database_open(&store->database, path, PATIENCE_WITH_READERS);
    return database_execute(&store->database,
                            "PRAGMA synchronous = NORMAL; PRAGMA cache_size = 64");
}

static void disconnect(struct store *store)
{
    sqlite3_finalize(store->insert_poll);
    store->insert_poll = NULL;
    database_close(&store->database);
}

int store_create(struct store *store, const char *path, const struct recording_facts *facts)
{
    struct database *database = &store->database;
    char header[96];

    text_format(header, sizeof(header), "PRAGMA application_id = %d; PRAGMA user_version = %d",
                SCHEMA_APPLICATION_ID, SCHEMA_FORMAT);
    store->path = must(strdup(path));
    if (connect_to(store, path))
        return database->status;
    sqlite3_busy_timeout(database->handle, PATIENCE_AT_FIRST / MILLISECOND);
    database_execute(database, "BEGIN EXCLUSIVE");
    sqlite3_busy_timeout(database->handle, PATIENCE_WITH_READERS / MILLISECOND);
    database_execute(database, header);
    database_execute(database, schema_tables);
    database_execute(database, schema_views);
    DATABASE_RUN(database, "INSERT INTO recording VALUES (?, ?, ?, ?, ?, ?, ?, 0)",
                 SQL_TEXT(gpugauge_version()), SQL_TEXT(facts->host), SQL_TEXT(facts->job),
                 SQL_INTEGER(facts->simulated), SQL_INTEGER(facts->period_ns),
                 SQL_INTEGER(facts->unix_offset_ns), SQL_INTEGER(facts->monotonic_offset_ns));
    return store_commit(store);
}

int store_close(struct store *store)
{
    int status = GPUGAUGE_OK;

    disconnect(store);
    if (store->copy_path && rename(store->copy_path, store->path) != 0)
        status = fail_errno(GPUGAUGE_E_SYSTEM, "%s cannot take its name", store->copy_path);
    store_free_series(store);
    device_list_clear(&store->devices);
    free(store->copy_path);
    free(store->path);
    *store = (struct store){ 0 };
    return status;
}

/* Unlike other failures, a lock does not stick. */
static int try_to_execute(struct store *store, const char *sql)
{
    int status = database_execute(&store->database, sql);

    if (status == GPUGAUGE_E_BUSY)
        store->database.status = GPUGAUGE_OK;
    return status;
}

int store_begin(struct store *store)
{
    return try_to_execute(store, "BEGIN EXCLUSIVE");
}

int store_commit(struct store *store)
{
    return database_execute(&store->database, "COMMIT");
}

/* `path` is a pattern for mkostemp(). */
static int make_copy(struct store *store, char *path)
{
    struct stat original;
    int fd = stat(store->path, &original) == 0 ? mkostemp(path, O_CLOEXEC) : -1;

    if (fd < 0)
        return fail_errno(GPUGAUGE_E_SYSTEM, "it is locked, and cannot be copied");
    fchmod(fd, original.st_mode & ACCESSPERMS);
    close(fd);

    /* The path is bytes, and so cannot be bound as text. */
    char *sql = must(sqlite3_mprintf("VACUUM INTO %Q", path));
    int status = try_to_execute(store, sql);

    sqlite3_free(sql);
    if (status)
        unlink(path);
    return status;
}

int store_move_to_copy(struct store *store)
{
    char *path;

    must_succeed(asprintf(&path, "%s%s.XXXXXX", *store->path == '/' ? "" : "./", store->path) < 0);

    int status = make_copy(store, path);

    if (status) {
        free(path);
        return status;
    }
    disconnect(store);
    if (store->copy_path)
        unlink(store->copy_path);
    free(store->copy_path);
    store->copy_path = path;
    return connect_to(store, path);
}

void store_check_room(struct store *store, const char *what, int most)
{
    struct database *database = &store->database;

    if (!database->status && sqlite3_last_insert_rowid(database->handle) >= most)
        database->status = fail(GPUGAUGE_E_INVALID, "it has room for %d %s", most, what);
}

#define TIMING(timing)                                    \
    SQL_UNLESS_ZERO(SQL_INTEGER, (timing).update_ns),     \
        SQL_UNLESS_ZERO(SQL_INTEGER, (timing).window_ns), \
        SQL_UNLESS_ZERO(SQL_INTEGER, (timing).rise_ns)

static size_t number_device(struct store *store, const struct gpugauge_device *device,
                            struct datum parent)
{
    for (size_t i = 0; i < store->devices.count; i++) {
        if (store->devices.items[i] == device)
            return i;
    }
    DATABASE_RUN(&store->database,
                 "INSERT INTO devices VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 0)",
                 SQL_INTEGER(store->devices.count), SQL_TEXT(device->id),
                 SQL_TEXT(device_kind_name(device->kind)), SQL_TEXT(device->vendor),
                 SQL_TEXT(device->name), SQL_TEXT(device->uuid), SQL_TEXT(device->pci), parent,
                 device->parent ? SQL_INTEGER(device->partition_index) : SQL_NULL,
                 SQL_TEXT(device->power_domain), TIMING(device->power_timing),
                 TIMING(device->energy_timing));
    store_check_room(store, "devices", SCHEMA_MOST_DEVICES);
    must_succeed(device_list_add(&store->devices, (struct gpugauge_device *)device));
    return store->devices.count - 1;
}

size_t store_number_device(struct store *store, const struct gpugauge_device *device)
{
    struct datum parent =
        device->parent ? SQL_INTEGER(number_device(store, device->parent, SQL_NULL)) : SQL_NULL;

    return number_device(store, device, parent);
}

void store_add_devices(struct store *store, const struct device_list *watched)
{
    for (; store->watched_count < watched->count; store->watched_count++) {
        size_t number = store_number_device(store, watched->items[store->watched_count]);

        DATABASE_RUN(&store->database, "UPDATE devices SET watched = 1 WHERE number = ?",
                     SQL_INTEGER(number));
    }
    for (size_t i = 0; i < watched->count; i++)
        store_note_channels(store, watched->items[i]);
}

void store_add_attributes(struct store *store, const struct gpugauge_device *device,
                          const struct gpugauge_attributes *attributes)
{
    size_t number = store_number_device(store, device);

    for (size_t i = 0; i < attributes->count; i++) {
        DATABASE_RUN(&store->database, "INSERT INTO attributes VALUES (?, ?, ?)",
                     SQL_INTEGER(number), SQL_TEXT(attributes->items[i].key),
                     SQL_TEXT(attributes->items[i].value));
        store_check_room(store, "attributes", SCHEMA_MOST_ATTRIBUTES);
    }
}

void store_add_process(struct store *store, int64_t time_ns, const struct gpugauge_process *process)
{
    size_t number = store_number_device(store, process->device);
    bool is_ours = process->uid == getuid();

    DATABASE_RUN(&store->database, "INSERT INTO usages VALUES (?, ?, ?, ?, ?, ?, ?)",
                 SQL_INTEGER(time_ns), SQL_INTEGER(number), SQL_INTEGER(process->pid),
                 SQL_TEXT(is_ours ? process->name : NULL),
                 SQL_TEXT(is_ours ? process->slurm_job : NULL), SQL_REAL(process->memory_bytes),
                 SQL_REAL(process->utilization_ratio));
}

/* Days of overload fill the table, and then its last row stands for all the rest. */
static void add_drop(struct store *store, const struct recorded_drop *drop)
{
    bool is_full = store->drop_count == SCHEMA_MOST_DROPS;

    DATABASE_RUN(&store->database,
                 is_full ? "UPDATE drops SET end_ns = ?2, readings = readings + ?3 "
                           "WHERE rowid = (SELECT max(rowid) FROM drops)"
                         : "INSERT INTO drops VALUES (?, ?, ?)",
                 SQL_INTEGER(drop->begin_ns), SQL_INTEGER(drop->end_ns),
                 SQL_INTEGER(drop->readings));
    store->drop_count += !is_full;
}

void store_add_annotations(struct store *store, const struct annotations *annotations)
{
    struct database *database = &store->database;

    for (size_t i = 0; i < annotations->region_count; i++) {
        const struct recorded_region *region = &annotations->regions[i];

        DATABASE_RUN(database, "REPLACE INTO spans VALUES (?, ?, ?, ?, ?, ?)",
                     SQL_INTEGER(region->number), SQL_TEXT(region->name),
                     SQL_INTEGER(region->begin_ns),
                     region->end_ns == NEVER ? SQL_NULL : SQL_INTEGER(region->end_ns),
                     SQL_UNLESS_ZERO(SQL_REAL, region->seconds),
                     SQL_UNLESS_ZERO(SQL_INTEGER, region->iterations));
        store_check_room(store, "regions", SCHEMA_MOST_SPANS);
    }
    for (size_t i = 0; i < annotations->reason_count; i++) {
        const struct gpugauge_reason *reason = &annotations->reasons[i].reason;

        DATABASE_RUN(database, "INSERT INTO reasons VALUES (?, ?, ?, ?, ?, ?)",
                     SQL_INTEGER(annotations->reasons[i].region), SQL_TEXT(reason->code),
                     SQL_TEXT(gpugauge_effect_name(reason->effect)), SQL_TEXT(reason->text),
                     SQL_TEXT(reason->remedy), SQL_TEXT(annotations->reasons[i].device));
        store_check_room(store, "reasons", SCHEMA_MOST_REASONS);
    }
    for (size_t i = 0; i < annotations->drop_count; i++)
        add_drop(store, &annotations->drops[i]);
}

void store_add_end(struct store *store)
{
    database_execute(&store->database, "UPDATE recording SET finished = 1");
}
