/*
 * Writes a recording. Everything is added between store_begin() and store_commit(), which tells
 * whether it all arrived. After a failure other than GPUGAUGE_E_BUSY, only close the store.
 */
#pragma once

#include <gpugauge.h>

#include "model/device_list.h"
#include "recording/database.h"
#include "recording/facts.h"

/* Start from all zeros. */
struct store {
    struct database database;
    char *path;
    char *copy_path;            /* NULL unless it is writing to a copy. */
    struct device_list devices; /* By number. */
    size_t watched_count;
    size_t drop_count;

    /* The readings' part. */
    sqlite3_stmt *insert_poll;
    struct stored_series *series; /* By number. */
    size_t series_capacity;
    size_t layout_count;
    size_t layout_rows;
};

/* `path` is an empty file. No failure is tried again. Close the store whatever the result. */
int store_create(struct store *store, const char *path, const struct recording_facts *facts);
int store_close(struct store *store);

/* GPUGAUGE_E_BUSY while a reader holds the file, and then it can be tried again. */
int store_begin(struct store *store);
int store_commit(struct store *store);

/*
 * For a reader that will not let go: leave it the file, and go on in a copy, which takes the
 * file's name when the store is closed; any sooner, and the reader would take the copy's journal
 * for its own. After GPUGAUGE_E_BUSY nothing has changed.
 */
int store_move_to_copy(struct store *store);

/* `watched` only ever grows. Devices must outlive the store. */
void store_add_devices(struct store *store, const struct device_list *watched);
void store_add_readings(struct store *store, const struct gpugauge_reading *readings, size_t count);
void store_add_attributes(struct store *store, const struct gpugauge_device *device,
                          const struct gpugauge_attributes *attributes);
void store_add_process(struct store *store, int64_t time_ns,
                       const struct gpugauge_process *process);

/* A region replaces an earlier one of its number. */
void store_add_annotations(struct store *store, const struct annotations *annotations);

/* Say that nothing more will come. */
void store_add_end(struct store *store);

/* Between store.c and store_readings.c. */
size_t store_number_device(struct store *store, const struct gpugauge_device *device);
void store_note_channels(struct store *store, const struct gpugauge_device *device);
void store_free_series(struct store *store);

/* After an insertion: fail, and so commit no more, if the row's number has reached `most`. */
void store_check_room(struct store *store, const char *what, int most);
