/*
 * Readings of one device and instant share a row. Most series hardly ever change, so a series gets
 * a cell only once it differs from its first value, and a reader fetches no more cells than that.
 */
#include "recording/store.h"

#include <math.h>

#include "output/memory.h"
#include "recording/schema.h"

enum { NO_CELL = -1, FIRST_CELL_ARGUMENT = 3 };

struct layout {
    size_t number;
    size_t count;
    int cells_used;
    struct layout *next; /* Of those that start with one series. */
    struct {
        struct gpugauge_reading usual;
        int cell;
    } members[SCHEMA_CELLS];
};

struct stored_series {
    bool is_stored;
    bool has_answered;
    struct layout *layouts;
};

void store_free_series(struct store *store)
{
    for (size_t i = 0; i < store->series_capacity; i++) {
        for (struct layout *layout = store->series[i].layouts, *next; layout; layout = next) {
            next = layout->next;
            free(layout);
        }
    }
    free(store->series);
}

static struct datum datum_of(const struct gpugauge_reading *reading)
{
    double value = reading->value;

    if (reading->status)
        return SQL_TEXT(gpugauge_status_name(reading->status));
    if (metric_is_integer(reading->metric))
        return SQL_INTEGER(reading->integer);
    return fabs(value) < 0x1p53 && value == (double)(int64_t)value ? SQL_INTEGER(value)
                                                                   : SQL_REAL(value);
}

static bool is_same(const struct gpugauge_reading *a, const struct gpugauge_reading *b)
{
    return a->status == b->status &&
           (a->status || (a->value == b->value && a->integer == b->integer));
}

/* Again at its first value: a device that was lost at the start had no channel to describe. */
static void note_series(struct store *store, const struct gpugauge_reading *reading)
{
    static const char *const kinds[] = { [GPUGAUGE_METRIC_GAUGE] = "gauge",
                                         [GPUGAUGE_METRIC_COUNTER] = "counter",
                                         [GPUGAUGE_METRIC_EVENT] = "event" };

    if (reading->series >= store->series_capacity)
        must_succeed(
            ARRAY_RESERVE(store->series, store->series_capacity, (size_t)reading->series + 1));

    struct stored_series *series = &store->series[reading->series];

    if (series->is_stored && (series->has_answered || reading->status))
        return;

    const struct channel *channel = reading_find_channel(reading);
    size_t device = store_number_device(store, reading->device);

    series->is_stored = true;
    series->has_answered = !reading->status;
    DATABASE_RUN(&store->database, "REPLACE INTO series VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                 SQL_INTEGER(reading->series), SQL_INTEGER(device), SQL_TEXT(reading->metric->name),
                 SQL_TEXT(reading->instance), SQL_TEXT(kinds[reading->metric->kind]),
                 SQL_TEXT(gpugauge_metric_get_unit(reading->metric)),
                 channel ? SQL_INTEGER(channel->source->period_ns) : SQL_NULL,
                 channel ? SQL_UNLESS_ZERO(SQL_REAL, channel->wraps_at) : SQL_NULL);
    store_check_room(store, "series", SCHEMA_MOST_SERIES);
}

/* A series that is there and has no readings tells of a source that hung. */
void store_note_channels(struct store *store, const struct gpugauge_device *device)
{
    for (const struct binding *binding = device->bindings;
         binding < device->bindings + METRIC_COUNT; binding++) {
        for (size_t i = 0; binding->settled && i < binding->count; i++) {
            const struct gpugauge_reading *live = &binding->channels[i]->reading;

            /* Only the fields that never change: a worker may be writing the others. */
            note_series(store, &(struct gpugauge_reading){ device, live->metric, live->instance,
                                                           .status = GPUGAUGE_E_PENDING,
                                                           .series = live->series });
        }
    }
}

static bool fits(const struct layout *layout, const struct gpugauge_reading *readings, size_t count)
{
    for (size_t i = 0; i < count && layout->count == count; i++) {
        if (layout->members[i].usual.series != readings[i].series)
            return false;
    }
    return layout->count == count;
}

/* NULL if it would be a new one, and take the room that is kept for each series by itself. */
static struct layout *choose_layout(struct store *store, const struct gpugauge_reading *readings,
                                    size_t count)
{
    struct layout **link = &store->series[readings->series].layouts;

    while (*link && !fits(*link, readings, count))
        link = &(*link)->next;
    if (*link)
        return *link;
    if (count > 1 && store->layout_rows + count > SCHEMA_MOST_LAYOUT_ROWS - SCHEMA_MOST_SERIES)
        return NULL;
    store->layout_rows += count;

    struct layout *layout = *link = must(calloc(1, sizeof(*layout)));

    layout->number = store->layout_count++;
    layout->count = count;
    for (size_t i = 0; i < count; i++) {
        layout->members[i].usual = readings[i];
        layout->members[i].cell = NO_CELL;
        DATABASE_RUN(&store->database, "INSERT INTO layouts VALUES (?, ?, ?, ?, NULL)",
                     SQL_INTEGER(layout->number), SQL_INTEGER(i), SQL_INTEGER(readings[i].series),
                     datum_of(&readings[i]));
    }
    return layout;
}

static int get_cell(struct store *store, struct layout *layout, size_t position)
{
    int *cell = &layout->members[position].cell;

    if (*cell == NO_CELL) {
        *cell = layout->cells_used++;
        DATABASE_RUN(&store->database,
                     "UPDATE layouts SET cell = ? WHERE layout = ? AND position = ?",
                     SQL_INTEGER(*cell), SQL_INTEGER(layout->number), SQL_INTEGER(position));
    }
    return *cell;
}

static void add_poll(struct store *store, struct layout *layout,
                     const struct gpugauge_reading *readings)
{
    struct database *database = &store->database;
    sqlite3_stmt *insert = store->insert_poll;

    sqlite3_clear_bindings(insert);
    database_bind(database, insert, 1, SQL_INTEGER(readings->time_ns));
    database_bind(database, insert, 2, SQL_INTEGER(layout->number));
    for (size_t i = 0; i < layout->count; i++) {
        if (!is_same(&readings[i], &layout->members[i].usual))
            database_bind(database, insert, FIRST_CELL_ARGUMENT + get_cell(store, layout, i),
                          datum_of(&readings[i]));
    }
    database_step(database, insert);
}

/* Series that meet in ever new company can use the layouts up, and then each takes a row. */
static void add_instant(struct store *store, const struct gpugauge_reading *readings, size_t count)
{
    struct layout *layout = choose_layout(store, readings, count);

    if (layout)
        add_poll(store, layout, readings);
    for (size_t i = 0; !layout && i < count; i++)
        add_poll(store, choose_layout(store, &readings[i], 1), &readings[i]);
}

void store_add_readings(struct store *store, const struct gpugauge_reading *readings, size_t count)
{
    const struct gpugauge_reading *end = readings + count;

    if (!store->insert_poll)
        store->insert_poll =
            database_prepare(&store->database, "INSERT INTO polls VALUES (NULL, ?, ?, ?, ?, ?, ?, "
                                               "?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)");
    for (const struct gpugauge_reading *first = readings, *next;
         first < end && !store->database.status; first = next) {
        for (next = first; next < end && next - first < SCHEMA_CELLS &&
                           next->device == first->device && next->time_ns == first->time_ns;
             next++)
            note_series(store, next);
        add_instant(store, first, (size_t)(next - first));
    }
}
