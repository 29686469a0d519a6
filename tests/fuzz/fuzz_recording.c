/*
 * A recording, reported on or replayed. Random bytes would test SQLite and little of ours, so an
 * input is a list of edits to "sound.db": each is a struct edit, and then the bytes of its value.
 */
#include <math.h>
#include <sqlite3.h>

#include "fuzz.h"
#include "recording/replay.h"

enum action {
    SET_INTEGER,
    ADD_INTEGER,
    SET_REAL,
    SET_TEXT,
    SET_NULL,
    DELETE_ROWS,
    COPY_ROWS,
    OVERWRITE_BYTES, /* Of the file, where `table` and `row` are the offset. */
    ACTION_COUNT
};

/* Numbers wrap around at the count of what they pick from. */
struct edit {
    uint8_t action;
    uint8_t table;
    uint8_t column;
    uint8_t row;
    uint8_t more_rows;
    uint8_t value_size;
};

enum { MOST_EDITS = 16, SQL_SIZE = 512 };

static const struct table {
    const char *name;
    const char *key;
    const char *copy; /* Makes a row's key unique, if need be. */
} tables[] = {
    { "recording", "rowid" },
    { "devices", "number", "number = number + (SELECT count(*) FROM devices)" },
    { "attributes", "rowid" },
    { "series", "number", "number = number + 1000" },
    { "layouts", "layout, position", "position = position + 16" },
    { "polls", "number", "number = number + 1000" },
    { "drops", "rowid" },
    { "spans", "number", "number = number + 10" },
    { "reasons", "rowid" },
    { "usages", "rowid" },
};

static char *sound;
static size_t sound_size;

int LLVMFuzzerInitialize(int *count, char ***arguments)
{
    (void)count, (void)arguments;
    fuzz_use_utf8();
    sound = fuzz_read("sound.db", &sound_size);
    return 0;
}

static void name_column(sqlite3 *handle, const struct table *table, int column, char name[SQL_SIZE])
{
    sqlite3_stmt *all;

    text_format(name, SQL_SIZE, "SELECT * FROM %s", table->name);
    require(sqlite3_prepare_v2(handle, name, -1, &all, NULL) == SQLITE_OK);
    text_copy(name, SQL_SIZE, sqlite3_column_name(all, column % sqlite3_column_count(all)));
    sqlite3_finalize(all);
}

static void set_cells(sqlite3 *handle, const char *sql, const struct edit *edit,
                      const uint8_t *value)
{
    union {
        int64_t integer;
        double real;
    } number = { 0 };
    sqlite3_stmt *update;

    memcpy(&number, value, MIN(edit->value_size, sizeof(number)));
    require(sqlite3_prepare_v2(handle, sql, -1, &update, NULL) == SQLITE_OK);
    if (edit->action == SET_INTEGER || edit->action == ADD_INTEGER)
        sqlite3_bind_int64(update, 1, number.integer);
    else if (edit->action == SET_REAL)
        sqlite3_bind_double(update, 1, number.real);
    else if (edit->action == SET_TEXT)
        sqlite3_bind_text(update, 1, (const char *)value, edit->value_size, SQLITE_STATIC);
    sqlite3_step(update);
    sqlite3_finalize(update);
}

/* One that breaks a constraint changes nothing. */
static void edit_rows(sqlite3 *handle, const struct edit *edit, const uint8_t *value)
{
    const struct table *table = &tables[edit->table % ARRAY_LEN(tables)];
    char rows[SQL_SIZE];
    char column[SQL_SIZE];
    char sql[SQL_SIZE];

    text_format(rows, sizeof(rows),
                "(%s) IN (SELECT %s FROM %s LIMIT %d OFFSET %d %% (SELECT count(*) + 1 FROM %s))",
                table->key, table->key, table->name, 1 + edit->more_rows, edit->row, table->name);
    if (edit->action == DELETE_ROWS) {
        text_format(sql, sizeof(sql), "DELETE FROM %s WHERE %s", table->name, rows);
        sqlite3_exec(handle, sql, NULL, NULL, NULL);
    } else if (edit->action == COPY_ROWS) {
        text_format(sql, sizeof(sql),
                    "DROP TABLE IF EXISTS copy; CREATE TABLE copy AS SELECT * FROM %s WHERE %s;",
                    table->name, rows);
        if (table->copy)
            text_append(sql, sizeof(sql), "UPDATE copy SET %s;", table->copy);
        text_append(sql, sizeof(sql), "INSERT INTO %s SELECT * FROM copy", table->name);
        sqlite3_exec(handle, sql, NULL, NULL, NULL);
    } else {
        name_column(handle, table, edit->column, column);
        text_format(sql, sizeof(sql), "UPDATE %s SET %s = %s%s? WHERE %s", table->name, column,
                    edit->action == ADD_INTEGER ? column : "",
                    edit->action == ADD_INTEGER ? " + " : "", rows);
        set_cells(handle, sql, edit, value);
    }
}

/* The value of the next edit, or NULL at the end. */
static const uint8_t *take_edit(const uint8_t **next, const uint8_t *end, struct edit *edit)
{
    if ((size_t)(end - *next) < sizeof(*edit))
        return NULL;

    const uint8_t *value = *next + sizeof(*edit);

    memcpy(edit, *next, sizeof(*edit));
    edit->action %= ACTION_COUNT;
    edit->value_size = (uint8_t)MIN(edit->value_size, end - value);
    *next = value + edit->value_size;
    return value;
}

static void write_edited(const char *path, const uint8_t *bytes, const uint8_t *end)
{
    const unsigned flags = SQLITE_DESERIALIZE_FREEONCLOSE | SQLITE_DESERIALIZE_RESIZEABLE;
    sqlite3_int64 size = (sqlite3_int64)sound_size;
    unsigned char *image = memcpy(must(sqlite3_malloc64(sound_size)), sound, sound_size);
    const uint8_t *next = bytes;
    const uint8_t *value;
    struct edit edit;
    sqlite3 *handle;

    require(sqlite3_open(":memory:", &handle) == SQLITE_OK);
    require(sqlite3_deserialize(handle, "main", image, size, size, flags) == SQLITE_OK);
    for (int i = 0; i < MOST_EDITS && (value = take_edit(&next, end, &edit)); i++) {
        if (edit.action != OVERWRITE_BYTES)
            edit_rows(handle, &edit, value);
    }
    image = must(sqlite3_serialize(handle, "main", &size, SQLITE_SERIALIZE_NOCOPY));
    while ((value = take_edit(&bytes, end, &edit))) {
        sqlite3_int64 offset = (edit.table << 8 | edit.row) % size;

        if (edit.action == OVERWRITE_BYTES)
            memcpy(image + offset, value, (size_t)MIN(edit.value_size, size - offset));
    }
    fuzz_write(path, image, (size_t)size);
    sqlite3_close(handle);
}

/* Half the time, put a whole edit after the part's letter, with a value at some edge. */
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed)
{
    static const double reals[] = { INFINITY, -INFINITY, 1e308, 1e-308, -1, 0.5, 1e19 };
    const size_t added = sizeof(struct edit) + sizeof(uint64_t);
    uint64_t value = (UINT64_C(1) << rand_r(&seed) % 64) - (uint64_t)(rand_r(&seed) % 2);
    const struct edit edit = { .action = (uint8_t)(rand_r(&seed) % OVERWRITE_BYTES),
                               .table = (uint8_t)rand_r(&seed),
                               .column = (uint8_t)rand_r(&seed),
                               .row = (uint8_t)rand_r(&seed),
                               .more_rows = (uint8_t)((1 << rand_r(&seed) % 9) - 1),
                               .value_size = sizeof(value) };

    if (rand_r(&seed) % 2 || size == 0 || size + added > room)
        return LLVMFuzzerMutate(bytes, size, room);
    if (edit.action == SET_REAL)
        memcpy(&value, &reals[(size_t)rand_r(&seed) % ARRAY_LEN(reals)], sizeof(value));
    else if (rand_r(&seed) % 4 == 0)
        value = -value;
    memmove(bytes + 1 + added, bytes + 1, size - 1);
    memcpy(bytes + 1, &edit, sizeof(edit));
    memcpy(bytes + 1 + sizeof(edit), &value, sizeof(value));
    return size + added;
}

static void report_on(char *edits, size_t size)
{
    write_edited("edited.db", (uint8_t *)edits, (uint8_t *)edits + size);
    check_job("edited.db");
}

static void play_again(char *edits, size_t size)
{
    struct gpugauge_options *options;
    struct gpugauge_context *context;
    struct replay *replay;

    write_edited("edited.db", (uint8_t *)edits, (uint8_t *)edits + size);
    require_ok(gpugauge_options_new(&options));
    require_ok(gpugauge_options_set_root(options, "."));
    if (succeeded(replay_open("edited.db", options, &context, &replay))) {
        check_machine(context);
        gpugauge_context_close(context);
    }
    gpugauge_options_free(options);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static const struct fuzz_part parts[] = { { 'j', report_on }, { 'r', play_again }, { 0 } };

    return fuzz_dispatch(parts, bytes, size);
}
