#include "recording/playback.h"

#include <string.h>

#include "os/clock.h"
#include "os/text.h"
#include "output/memory.h"
#include "recording/enrolment.h"
#include "recording/schema.h"

/* A poll that is this far outside the first and the last is not what was written. */
#define FURTHEST_STRAY (3600 * SECOND)

#define SERIES_COLUMNS "device, metric, instance"

enum { FIRST_CELL_COLUMN = 3 };

/* A series of a layout. */
struct poll_slot {
    struct gpugauge_reading usual;
    struct channel *channel;
    int column; /* Of its cell, or 0 if it has none. */
};

struct poll_layout {
    size_t first_slot;
    size_t count;
    int64_t given_ns; /* Earlier files gave some of these series up to here. */
    int64_t latest_ns;
};

static int parse_absence(const char *word)
{
    for (int status = GPUGAUGE_E_UNSUPPORTED; word && status <= GPUGAUGE_E_PENDING; status++) {
        if (strcmp(word, gpugauge_status_name(status)) == 0)
            return status;
    }
    return GPUGAUGE_E_INVALID;
}

/* NULL leaves the reading as it is. */
static inline void set_value(struct gpugauge_reading *reading, sqlite3_value *cell)
{
    int type = sqlite3_value_type(cell);

    if (type == SQLITE_NULL)
        return;
    if (type != SQLITE_INTEGER && type != SQLITE_FLOAT)
        reading_fail(reading, parse_absence((const char *)sqlite3_value_text(cell)));
    else if (type == SQLITE_INTEGER && metric_is_integer(reading->metric))
        reading_set_integer(reading, (uint64_t)sqlite3_value_int64(cell));
    else
        reading_set(reading, sqlite3_value_double(cell));
}

static struct channel *join_channel(struct roster *roster, struct binding *binding,
                                    const char *instance)
{
    for (size_t i = 0; i < binding->count; i++) {
        const char *known = binding->channels[i]->reading.instance;

        if (known && instance ? strcmp(known, instance) == 0 : known == instance)
            return binding->channels[i];
    }

    struct channel *channel = must(binding_add(binding, NULL, instance, NULL, 0));

    channel->reading.series = roster->series_count++;
    channel->polled_ns = INT64_MIN;
    binding->settled = true;
    return channel;
}

/* From the first columns, which are SERIES_COLUMNS. NULL for a metric of a later release. */
static struct channel *get_channel(struct playback *playback, struct roster *roster,
                                   sqlite3_stmt *row)
{
    const struct member *member =
        enrolment_get_member(playback->recording, &playback->database, row, 0);
    const struct gpugauge_metric *metric = catalogue;
    const char *name = database_get_text(row, 1);
    const char *instance = (const char *)sqlite3_column_text(row, 2);

    while (metric < catalogue + METRIC_COUNT && strcmp(metric->name, name) != 0)
        metric++;
    if (!*name)
        database_reject(&playback->database, "series");
    if (!member || metric == catalogue + METRIC_COUNT)
        return NULL;
    if (instance && !metric->instance_label)
        database_reject(&playback->database, "instance");
    return join_channel(roster, &member->device->bindings[metric->id], instance);
}

static void read_series(struct playback *playback, struct roster *roster)
{
    struct database *database = &playback->database;
    sqlite3_stmt *row = database_prepare(
        database, "SELECT " SERIES_COLUMNS ", period_ns, wraps_at FROM series ORDER BY number");

    while (database_step(database, row)) {
        struct channel *channel = get_channel(playback, roster, row);

        if (!channel)
            continue;
        channel->key = (uint64_t)database_get_integer(database, row, 3, 0, SCHEMA_LONGEST_NS);
        channel->wraps_at = MAX(channel->wraps_at, sqlite3_column_double(row, 4));
    }
    sqlite3_finalize(row);
}

/* Returns the number of cells that a poll must have for it. */
static int add_to_layout(struct playback *playback, struct poll_layout *layout,
                         struct channel *channel, sqlite3_stmt *row)
{
    if (layout->count == SCHEMA_CELLS) {
        database_reject(&playback->database, "layout");
        return 0;
    }

    must_succeed(ARRAY_RESERVE(playback->slots, playback->slot_capacity, playback->slot_count + 1));

    struct poll_slot *slot = &playback->slots[playback->slot_count++];

    *slot = (struct poll_slot){ channel->reading, channel };
    set_value(&slot->usual, sqlite3_column_value(row, 4));
    layout->count++;
    layout->given_ns = MAX(layout->given_ns, channel->polled_ns);
    if (sqlite3_column_type(row, 5) == SQLITE_NULL)
        return 0;

    int cell = (int)database_get_integer(&playback->database, row, 5, 0, SCHEMA_CELLS - 1);

    slot->column = FIRST_CELL_COLUMN + cell;
    return cell + 1;
}

/* Returns the number of cells in use. */
static int read_layouts(struct playback *playback, struct roster *roster)
{
    struct database *database = &playback->database;
    int cells = 0;
    sqlite3_stmt *row = database_prepare(
        database, "SELECT " SERIES_COLUMNS ", layout, usual, cell "
                  "FROM layouts LEFT JOIN series ON number = series ORDER BY layout, position");

    while (database_step(database, row)) {
        int64_t next = (int64_t)playback->layout_count;
        size_t number = (size_t)database_get_integer(database, row, 3, MAX(next - 1, 0), next);
        struct channel *channel = get_channel(playback, roster, row);

        must_succeed(ARRAY_RESERVE(playback->layouts, playback->layout_capacity, number + 1));
        if (number == playback->layout_count)
            playback->layouts[playback->layout_count++] =
                (struct poll_layout){ playback->slot_count, .given_ns = INT64_MIN,
                                      .latest_ns = INT64_MIN };

        int needed =
            channel ? add_to_layout(playback, &playback->layouts[number], channel, row) : 0;

        cells = MAX(cells, needed);
    }
    sqlite3_finalize(row);
    return cells;
}

int playback_open(struct playback *playback, struct recording *recording, struct roster *roster)
{
    struct database *database = &playback->database;
    char sql[256] = "SELECT number, time_ns, layout";

    *playback = (struct playback){ .recording = recording };
    recording_connect(recording, database);
    database_execute(database, "BEGIN");
    enrolment_read(recording, database, roster);
    read_series(playback, roster);
    for (int i = 0, cells = read_layouts(playback, roster); i < cells; i++)
        text_append(sql, sizeof(sql), ", c%d", i);
    text_append(sql, sizeof(sql), " FROM polls WHERE number > ? ORDER BY 1");
    database_execute(database, "COMMIT");
    playback->polls = DATABASE_QUERY(database, sql, SQL_INTEGER(0));
    return database->status;
}

void playback_close(struct playback *playback)
{
    for (size_t i = 0; i < playback->layout_count; i++) {
        const struct poll_layout *layout = &playback->layouts[i];

        for (size_t k = 0; k < layout->count; k++) {
            struct channel *channel = playback->slots[layout->first_slot + k].channel;

            /* Another file heard of the last event a moment later, but of none that this missed. */
            bool is_event = channel->reading.metric->kind == GPUGAUGE_METRIC_EVENT;
            int64_t until_ns = is_event ? playback->recording->last_ns : layout->latest_ns;

            channel->polled_ns = MAX(channel->polled_ns, until_ns);
        }
    }
    sqlite3_finalize(playback->polls);
    database_close(&playback->database);
    free(playback->layouts);
    free(playback->slots);
    *playback = (struct playback){ 0 };
}

static size_t unpack(struct playback *playback, struct gpugauge_reading *readings)
{
    const struct recording *recording = playback->recording;
    struct database *database = &playback->database;
    sqlite3_stmt *row = playback->polls;
    int64_t offset = recording->facts.unix_offset_ns;
    int64_t earliest_ns = MAX(recording->first_ns - FURTHEST_STRAY, 1);
    int64_t latest_ns = recording->last_ns + FURTHEST_STRAY;
    int64_t time_ns =
        offset + database_get_integer(database, row, 1, earliest_ns - offset, latest_ns - offset);
    int64_t number = database_get_integer(database, row, 2, 0, (int64_t)playback->layout_count - 1);

    if (database->status)
        return 0;

    struct poll_layout *layout = &playback->layouts[number];
    size_t count = 0;

    layout->latest_ns = time_ns;
    for (size_t i = 0; i < layout->count; i++) {
        const struct poll_slot *slot = &playback->slots[layout->first_slot + i];

        if (time_ns <= layout->given_ns && time_ns <= slot->channel->polled_ns)
            continue;
        readings[count] = slot->usual;
        readings[count].time_ns = time_ns;
        if (slot->column)
            set_value(&readings[count], sqlite3_column_value(row, slot->column));
        count++;
    }
    return count;
}

int playback_read(struct playback *playback, struct gpugauge_reading readings[PLAYBACK_BATCH],
                  size_t *count)
{
    const struct recording *recording = playback->recording;
    struct database *database = &playback->database;

    *count = 0;
    while (*count <= PLAYBACK_BATCH - SCHEMA_CELLS && playback->poll < recording->last_poll &&
           !database->status) {
        if (!database_step(database, playback->polls)) {
            database_reject(database, "end");
            break;
        }
        playback->poll = database_get_integer(database, playback->polls, 0, playback->poll + 1,
                                              recording->last_poll);
        *count += unpack(playback, &readings[*count]);
    }
    if (!recording->finished) {
        sqlite3_reset(playback->polls);
        database_bind(database, playback->polls, 1, SQL_INTEGER(playback->poll));
    }
    return database->status;
}
