#include "recording/recording.h"

#include <endian.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/clock.h"
#include "os/error.h"
#include "os/text.h"
#include "recording/schema.h"

#define PATIENCE_WITH_WRITER (30 * SECOND)
#define LATEST_UNIX_OFFSET (4 * SCHEMA_LONGEST_NS)

/* The tables that are read, and the most rows of those that are kept in memory. */
static const struct {
    const char *name;
    int most_rows; /* 0 if there may be any number. */
} tables[] = {
    { "recording" },
    { "devices", SCHEMA_MOST_DEVICES },
    { "attributes", SCHEMA_MOST_ATTRIBUTES },
    { "series", SCHEMA_MOST_SERIES },
    { "layouts", SCHEMA_MOST_LAYOUT_ROWS },
    { "polls" },
    { "drops", SCHEMA_MOST_DROPS },
    { "spans", SCHEMA_MOST_SPANS },
    { "reasons", SCHEMA_MOST_REASONS },
    { "usages" },
};

/* The start of every SQLite file. */
struct file_header {
    char magic[16];
    char unused[44];
    uint32_t user_version;
    uint32_t vacuum_mode;
    uint32_t application_id;
};

/* Without SQLite, which might repair a file that is not ours to touch. */
static int read_header(const char *path, struct file_header *header)
{
    struct stat file;

    *header = (struct file_header){ 0 };
    if (stat(path, &file) != 0)
        return fail(GPUGAUGE_E_NOT_FOUND, "%s", strerror(errno));
    if (!S_ISREG(file.st_mode))
        return fail(GPUGAUGE_E_NOT_FOUND, "this is not a recording, or any plain file");

    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? -1 : read(fd, header, sizeof(*header));
    int cause = errno;

    if (fd >= 0)
        close(fd);
    if (length < 0)
        return fail(GPUGAUGE_E_NOT_FOUND, "%s", strerror(cause));
    if (memcmp(header->magic, "SQLite format 3", sizeof(header->magic)) != 0)
        return fail(GPUGAUGE_E_NOT_FOUND, "this is not a recording%s",
                    length == 0 ? ": it is empty" : "");
    if ((size_t)length < sizeof(*header))
        return fail(GPUGAUGE_E_INVALID, "the recording is damaged: it is cut short");
    return GPUGAUGE_OK;
}

bool recording_is_database(const char *path)
{
    return read_header(path, &(struct file_header){ 0 }) != GPUGAUGE_E_NOT_FOUND;
}

static int check_header(const char *path)
{
    struct file_header header;
    int status = read_header(path, &header);

    if (status)
        return status;
    if (be32toh(header.application_id) != SCHEMA_APPLICATION_ID)
        return fail(GPUGAUGE_E_INVALID, "this is not a recording, but another SQLite database");
    if (be32toh(header.user_version) > SCHEMA_FORMAT)
        return fail(GPUGAUGE_E_UNSUPPORTED,
                    "the recording has format %" PRIu32 ", which is newer than the %d that "
                    "gpugauge %s reads; use a later release",
                    be32toh(header.user_version), SCHEMA_FORMAT, gpugauge_version());
    return GPUGAUGE_OK;
}

int recording_connect(const struct recording *recording, struct database *database)
{
    database_open(database, recording->path, PATIENCE_WITH_WRITER);
    return database_execute(database, "PRAGMA query_only = 1; PRAGMA cache_size = 64");
}

static bool has_row(struct database *database, const char *sql)
{
    sqlite3_stmt *row = database_prepare(database, sql);
    bool found = database_step(database, row);

    sqlite3_finalize(row);
    return found;
}

static void check_tables(struct database *database)
{
    sqlite3_stmt *computed =
        database_prepare(database, "SELECT 1 FROM pragma_table_xinfo(?) WHERE hidden");
    char sql[128];

    for (size_t i = 0; i < ARRAY_LEN(tables); i++) {
        const char *name = tables[i].name;
        int most = tables[i].most_rows;

        /* Computed columns and virtual tables run the file's own SQL, for as long as that takes. */
        database_bind(database, computed, 1, SQL_TEXT(name));
        if (database_step(database, computed))
            database_reject(database, "kind of column");
        text_format(sql, sizeof(sql), "SELECT 1 FROM %s LIMIT 1 OFFSET %d", name, most);
        if (most > 0 && has_row(database, sql))
            database->status =
                fail(GPUGAUGE_E_INVALID, "the recording is too large: table '%s' has over %d rows",
                     name, most);
    }
    sqlite3_finalize(computed);
}

/* The analysis takes a time to be above 0, as it is on any machine's clock. */
static int64_t get_time(const struct recording *recording, struct database *database,
                        sqlite3_stmt *row, int column)
{
    int64_t offset = recording->facts.unix_offset_ns;

    return offset +
           database_get_integer(database, row, column, MAX(1 - offset, 0), SCHEMA_LONGEST_NS);
}

static void read_facts(struct recording *recording, struct database *database)
{
    struct recording_facts *facts = &recording->facts;
    sqlite3_stmt *row =
        database_prepare(database, "SELECT host, job, simulated, finished, period_ns, "
                                   "unix_offset_ns, monotonic_offset_ns FROM recording");

    if (database_step(database, row)) {
        text_copy(facts->host, sizeof(facts->host), database_get_text(row, 0));
        text_copy(facts->job, sizeof(facts->job), database_get_text(row, 1));
        facts->simulated = database_get_integer(database, row, 2, false, true);
        recording->finished = database_get_integer(database, row, 3, false, true);
        facts->period_ns = database_get_integer(database, row, 4, 0, SCHEMA_LONGEST_NS);
        facts->unix_offset_ns =
            database_get_integer(database, row, 5, -SCHEMA_LONGEST_NS, LATEST_UNIX_OFFSET);
        facts->monotonic_offset_ns =
            database_get_integer(database, row, 6, -SCHEMA_LONGEST_NS, SCHEMA_LONGEST_NS);
    } else {
        database_reject(database, "table 'recording'");
    }
    sqlite3_finalize(row);
}

/* Polls are in order of arrival, which is that of time but for a few neighbours. */
static void read_extent(struct recording *recording, struct database *database)
{
    sqlite3_stmt *row = database_prepare(
        database,
        "SELECT min(time_ns) AS time, max(time_ns) AS time, max(number) AS number FROM ("
        "SELECT * FROM (SELECT number, time_ns FROM polls ORDER BY 1 LIMIT 256) UNION ALL "
        "SELECT * FROM (SELECT number, time_ns FROM polls ORDER BY 1 DESC LIMIT 256))");

    if (database_step(database, row)) {
        recording->first_ns = get_time(recording, database, row, 0);
        recording->last_ns = get_time(recording, database, row, 1);
        recording->last_poll = database_get_integer(database, row, 2, 0, INT64_MAX);
    }
    sqlite3_finalize(row);
}

static bool is_sound(const struct recording *recording, const struct recorded_region *region)
{
    int64_t latest_ns = region->end_ns == NEVER ? region->begin_ns : region->end_ns;

    return region->begin_ns >= recording->first_ns - YEAR && region->begin_ns <= latest_ns &&
           latest_ns <= recording->last_ns + YEAR && region->seconds >= 0 &&
           region->seconds <= (double)SCHEMA_LONGEST_NS / 1e9;
}

static void read_regions(struct recording *recording, struct database *database)
{
    sqlite3_stmt *row = database_prepare(database, "SELECT number, name, begin_ns, end_ns, "
                                                   "gpu_seconds, iterations FROM spans ORDER BY 1");

    while (database_step(database, row)) {
        bool is_open = sqlite3_column_type(row, 3) == SQLITE_NULL;
        struct recorded_region region = {
            .number = (uint64_t)database_get_integer(database, row, 0, 0, INT64_MAX),
            .name = database_get_text(row, 1),
            .begin_ns = get_time(recording, database, row, 2),
            .end_ns = is_open ? NEVER : get_time(recording, database, row, 3),
            .seconds = sqlite3_column_double(row, 4),
            .iterations = (uint64_t)database_get_integer(database, row, 5, 0, INT64_MAX),
        };

        if (recording->last_poll > 0 && !is_sound(recording, &region))
            database_reject(database, "region");
        annotations_add_region(&recording->annotations, region);
    }
    sqlite3_finalize(row);
}

static enum gpugauge_effect parse_effect(const char *name)
{
    if (strcmp(name, gpugauge_effect_name(GPUGAUGE_EFFECT_NOTE)) == 0)
        return GPUGAUGE_EFFECT_NOTE;
    return strcmp(name, gpugauge_effect_name(GPUGAUGE_EFFECT_DISTURBED)) == 0
               ? GPUGAUGE_EFFECT_DISTURBED
               : GPUGAUGE_EFFECT_INCONCLUSIVE;
}

static void read_reasons(struct recording *recording, struct database *database)
{
    sqlite3_stmt *row =
        database_prepare(database, "SELECT span, code, effect, text, remedy, device FROM reasons");

    while (database_step(database, row)) {
        struct recorded_reason reason = {
            .region = (uint64_t)sqlite3_column_int64(row, 0),
            .reason = { .code = database_get_text(row, 1),
                        .effect = parse_effect(database_get_text(row, 2)),
                        .text = database_get_text(row, 3),
                        .remedy = (const char *)sqlite3_column_text(row, 4) },
            .device = (const char *)sqlite3_column_text(row, 5),
        };

        annotations_add_reason(&recording->annotations, reason);
    }
    sqlite3_finalize(row);
}

static void read_drops(struct recording *recording, struct database *database)
{
    sqlite3_stmt *row = database_prepare(database, "SELECT begin_ns, end_ns, readings FROM drops");

    while (database_step(database, row)) {
        struct recorded_drop drop = {
            .begin_ns = get_time(recording, database, row, 0),
            .end_ns = get_time(recording, database, row, 1),
            .readings = (uint64_t)database_get_integer(database, row, 2, 0, INT64_MAX),
        };

        annotations_add_drop(&recording->annotations, drop);
    }
    sqlite3_finalize(row);
}

int recording_open(struct recording *recording, const char *path)
{
    struct database database;
    int status = check_header(path);

    *recording = (struct recording){ .path = path };
    if (status)
        return status;
    recording_connect(recording, &database);
    database_execute(&database, "BEGIN");
    check_tables(&database);
    read_facts(recording, &database);
    read_extent(recording, &database);
    read_regions(recording, &database);
    read_reasons(recording, &database);
    read_drops(recording, &database);
    database_close(&database);
    if (!database.status && recording->last_poll == 0)
        return fail(GPUGAUGE_E_PENDING, "the recording has no readings");
    return database.status;
}

void recording_close(struct recording *recording)
{
    annotations_clear(&recording->annotations);
    free(recording->members);
}

const struct recorded_region *recording_get_run(const struct recording *recording)
{
    const struct annotations *annotations = &recording->annotations;

    return annotations->region_count > 0 && annotations->regions[0].number == WHOLE_RUN
               ? annotations->regions
               : NULL;
}
