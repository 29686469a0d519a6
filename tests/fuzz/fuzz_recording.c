/*
 * A recording, reported on or replayed. Random bytes would test SQLite and little of ours, so an
 * input is a list of edits to "sound.db": each is a struct edit, and then the bytes of its value.
 */
#include <math.h>
#include <sqlite3.h>

#include "fuzz.h"
#include "os/clock.h"
#include "recording/job.h"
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

enum { MOST_EDITS = 12, MOST_COLUMNS = 19, SQL_SIZE = 512 };

static struct table {
    const char *name;
    const char *key;
    const char *copy; /* A new row from an old one, with a key of its own. */
    sqlite3_stmt *all;
    sqlite3_stmt *edits[ACTION_COUNT][MOST_COLUMNS]; /* Preparing one costs more than a report. */
} tables[] = {
    { "recording", "rowid", "*" },
    { "devices", "number",
      "NULL, id, kind, vendor, name, uuid, pci, parent, partition_index, power_domain, "
      "power_update_ns, power_window_ns, power_rise_ns, 0, 0, 0, watched" },
    { "attributes", "rowid", "*" },
    { "series", "number", "NULL, device, metric, instance, kind, unit, period_ns, wraps_at" },
    { "layouts", "layout, position", "layout, position + 16, series + 1, usual, cell" },
    { "polls", "number",
      "NULL, time_ns + 5000000000, layout, c0, c1, c2, c3, c4, c5, c6, c7, c8, c9, c10, c11, "
      "c12, c13, c14, c15" },
    { "drops", "rowid", "*" },
    { "spans", "number", "NULL, name, begin_ns, end_ns, gpu_seconds, iterations" },
    { "reasons", "rowid", "*" },
    { "usages", "rowid", "*" },
};

static sqlite3 *sound; /* In memory. Each input's edits are rolled back. */

/* SQLite is not under test, and most of the time would go to watching its allocations. */
void *__libc_realloc(void *block, size_t size);
void __libc_free(void *block);

static void *resize_unwatched(void *memory, int size)
{
    int64_t *block =
        must(__libc_realloc(memory ? (int64_t *)memory - 1 : NULL, sizeof(*block) + (size_t)size));

    *block = size;
    return block + 1;
}

static void *allocate_unwatched(int size)
{
    return resize_unwatched(NULL, size);
}

static void free_unwatched(void *memory)
{
    __libc_free((int64_t *)memory - 1);
}

static int get_size(void *memory)
{
    return (int)((int64_t *)memory)[-1];
}

static void leave_sqlite_unwatched(void)
{
    sqlite3_mem_methods methods;

    sqlite3_config(SQLITE_CONFIG_GETMALLOC, &methods);
    methods.xMalloc = allocate_unwatched;
    methods.xRealloc = resize_unwatched;
    methods.xFree = free_unwatched;
    methods.xSize = get_size;
    require(!sqlite3_config(SQLITE_CONFIG_MALLOC, &methods));
    require(!sqlite3_config(SQLITE_CONFIG_MEMSTATUS, false));
}

static sqlite3_stmt *prepare(const char *sql)
{
    sqlite3_stmt *statement;

    require(sqlite3_prepare_v2(sound, sql, -1, &statement, NULL) == SQLITE_OK);
    return statement;
}

int LLVMFuzzerInitialize(int *count, char ***arguments)
{
    char sql[SQL_SIZE];
    sqlite3 *file;

    (void)count, (void)arguments;
    fuzz_use_utf8();
    leave_sqlite_unwatched();
    require(!sqlite3_open("sound.db", &file) && !sqlite3_open(":memory:", &sound));
    sqlite3_exec(sound, "PRAGMA page_size = 512", NULL, NULL, NULL);

    sqlite3_backup *backup = must(sqlite3_backup_init(sound, "main", file, "main"));

    require(sqlite3_backup_step(backup, -1) == SQLITE_DONE);
    sqlite3_backup_finish(backup);
    sqlite3_close(file);
    for (struct table *table = tables; table < tables + ARRAY_LEN(tables); table++) {
        text_format(sql, sizeof(sql), "SELECT * FROM %s", table->name);
        table->all = prepare(sql);
    }
    return 0;
}

/* Its arguments are the value, the number of rows, and the first of them. */
static sqlite3_stmt *prepare_edit(const struct table *table, enum action action, int column)
{
    const char *name = sqlite3_column_name(table->all, column);
    char sql[SQL_SIZE];

    if (action == DELETE_ROWS)
        text_format(sql, sizeof(sql), "DELETE FROM %s", table->name);
    else if (action == COPY_ROWS)
        text_format(sql, sizeof(sql), "INSERT INTO %s SELECT %s FROM %s", table->name, table->copy,
                    table->name);
    else
        text_format(sql, sizeof(sql), "UPDATE %s SET %s = ?1%s%s", table->name, name,
                    action == ADD_INTEGER ? " + " : "", action == ADD_INTEGER ? name : "");
    text_append(sql, sizeof(sql),
                " WHERE (%s) IN (SELECT %s FROM %s LIMIT ?2 OFFSET ?3 %% (SELECT max(count(*), 1) "
                "FROM %s))",
                table->key, table->key, table->name, table->name);
    return prepare(sql);
}

static void bind_value(sqlite3_stmt *statement, const struct edit *edit, const uint8_t *value)
{
    union {
        int64_t integer;
        double real;
    } number = { 0 };

    memcpy(&number, value, MIN(edit->value_size, sizeof(number)));
    if (edit->action == SET_INTEGER || edit->action == ADD_INTEGER)
        sqlite3_bind_int64(statement, 1, number.integer);
    else if (edit->action == SET_REAL)
        sqlite3_bind_double(statement, 1, number.real);
    else if (edit->action == SET_TEXT)
        sqlite3_bind_text(statement, 1, (const char *)value, edit->value_size, SQLITE_STATIC);
}

/* One that breaks a constraint changes nothing. */
static void edit_rows(const struct edit *edit, const uint8_t *value)
{
    struct table *table = &tables[edit->table % ARRAY_LEN(tables)];
    int column = edit->column % sqlite3_column_count(table->all);
    sqlite3_stmt **statement = &table->edits[edit->action][column];

    if (!*statement)
        *statement = prepare_edit(table, edit->action, column);
    bind_value(*statement, edit, value);
    sqlite3_bind_int(*statement, 2, 1 + edit->more_rows % 64);
    sqlite3_bind_int(*statement, 3, edit->row);
    sqlite3_step(*statement);
    sqlite3_reset(*statement);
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

static void write_edited(const char *edits, size_t edits_size)
{
    const uint8_t *next = (const uint8_t *)edits;
    const uint8_t *end = next + edits_size;
    const uint8_t *value;
    struct edit edit;
    sqlite3_int64 size;

    sqlite3_exec(sound, "BEGIN", NULL, NULL, NULL);
    for (int i = 0; i < MOST_EDITS && (value = take_edit(&next, end, &edit)); i++) {
        if (edit.action != OVERWRITE_BYTES)
            edit_rows(&edit, value);
    }

    unsigned char *image = must(sqlite3_serialize(sound, "main", &size, 0));

    sqlite3_exec(sound, "ROLLBACK", NULL, NULL, NULL);
    next = (const uint8_t *)edits;
    for (int i = 0; i < MOST_EDITS && (value = take_edit(&next, end, &edit)); i++) {
        sqlite3_int64 offset = (edit.table << 8 | edit.row) % size;

        if (edit.action == OVERWRITE_BYTES)
            memcpy(image + offset, value, (size_t)MIN(edit.value_size, size - offset));
    }
    fuzz_write("edited.db", image, (size_t)size);
    sqlite3_free(image);
}

/* What a cell has to spell for anything to come of it. */
static const char *pick_word(unsigned *seed)
{
    static const char *const words[] = {
        "gpu",   "partition", "nic",   "gpu0", "GPU-a1",    "0000:10:00.0", "board",
        "power", "thermal",   "steps", "note", "</script>", "\033[0m\xff",  "=1+1",
    };
    size_t pick = (size_t)rand_r(seed);

    if (pick % 3 == 0)
        return catalogue[pick / 3 % METRIC_COUNT].name;
    if (pick % 3 == 1)
        return words[pick / 3 % ARRAY_LEN(words)];
    return gpugauge_status_name((int)(pick / 3 % (GPUGAUGE_E_PENDING + 1)));
}

/* A small number, a span of time, or one at some type's edge. */
static uint64_t pick_integer(unsigned *seed)
{
    uint64_t small = (uint64_t)rand_r(seed) % 32;
    uint64_t edge = (UINT64_C(1) << rand_r(seed) % 64) - small % 2;
    const uint64_t integers[] = { small % 8, small * 100 * MILLISECOND, edge };
    uint64_t integer = integers[(size_t)rand_r(seed) % ARRAY_LEN(integers)];

    return rand_r(seed) % 4 ? integer : -integer;
}

/* Half the time, put a whole edit after the part's letter. */
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed)
{
    static const double reals[] = { INFINITY, -INFINITY, 1e308, 1e-308, -1, 0.5, 1e19, 1e4 };
    uint64_t integer = pick_integer(&seed);
    const void *value = &integer;
    struct edit edit = { .action = (uint8_t)(rand_r(&seed) % OVERWRITE_BYTES),
                         .table = (uint8_t)rand_r(&seed),
                         .column = (uint8_t)rand_r(&seed),
                         .row = (uint8_t)rand_r(&seed),
                         .more_rows = (uint8_t)((1 << rand_r(&seed) % 7) - 1),
                         .value_size = sizeof(integer) };

    if (edit.action == SET_REAL)
        value = &reals[(size_t)rand_r(&seed) % ARRAY_LEN(reals)];
    if (edit.action == SET_TEXT)
        edit.value_size = (uint8_t)strlen(value = pick_word(&seed));

    size_t added = sizeof(edit) + edit.value_size;

    if (rand_r(&seed) % 2 || size == 0 || size + added > room)
        return LLVMFuzzerMutate(bytes, size, room);
    memmove(bytes + 1 + added, bytes + 1, size - 1);
    memcpy(mempcpy(bytes + 1, &edit, sizeof(edit)), value, edit.value_size);
    return size + added;
}

static const char *paths[] = { "edited.db", "sound.db" };

static void report_on(char *edits, size_t size)
{
    write_edited(edits, size);
    check_job(&(struct job_request){ paths, 1, .to_ns = NEVER }, size);
}

static void report_on_part(char *edits, size_t size)
{
    write_edited(edits, size);
    check_job(&(struct job_request){ paths, 1, .devices = "gpus,nics", .metrics = "quick",
                                     .from_ns = 2 * SECOND, .to_ns = 3 * SECOND },
              size);
}

static void merge_with_sound(char *edits, size_t size)
{
    write_edited(edits, size);
    check_job(&(struct job_request){ paths, 2, .to_ns = NEVER }, size);
}

static void play_again(char *edits, size_t size)
{
    struct gpugauge_options *options;
    struct gpugauge_context *context;
    const struct replay *replay;

    write_edited(edits, size);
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
    static const struct fuzz_part parts[] = {
        { 'j', report_on },
        { 'w', report_on_part },
        { 'm', merge_with_sound },
        { 'r', play_again },
        { 0 },
    };

    return fuzz_dispatch(parts, bytes, size);
}
