#include "recording/database.h"

#include <stdlib.h>
#include <string.h>

#include "os/clock.h"
#include "os/error.h"
#include "output/clean.h"
#include "recording/schema.h"

/* SQLite's own words for a spent quota, as for most else, are "disk I/O error". */
static const char *find_cause(sqlite3 *handle)
{
    int cause = sqlite3_system_errno(handle);

    if (!cause) /* That of a failed commit is left with the file. */
        sqlite3_file_control(handle, "main", SQLITE_FCNTL_LAST_ERRNO, &cause);
    return cause ? strerror(cause) : sqlite3_errmsg(handle);
}

static int explain(sqlite3 *handle, int code)
{
    switch (code & 0xff) {
    case SQLITE_BUSY:
        return fail(GPUGAUGE_E_BUSY,
                    "another program keeps it locked, or its file system has no locks");
    case SQLITE_FULL:
        return fail(GPUGAUGE_E_SYSTEM, "the disk is full");
    case SQLITE_NOMEM:
        return fail_no_memory();
    case SQLITE_TOOBIG:
        return fail(GPUGAUGE_E_INVALID,
                    "the recording is too large: it has a text of over %d bytes",
                    SCHEMA_LONGEST_TEXT);
    case SQLITE_ERROR:
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
        return fail(GPUGAUGE_E_INVALID, "the recording is damaged: %s", sqlite3_errmsg(handle));
    default:
        break;
    }
    if (code == SQLITE_READONLY_ROLLBACK)
        return fail(GPUGAUGE_E_PERMISSION,
                    "its last write was cut short, and undoing that needs write access; copy it "
                    "and its -journal file to a folder of yours");
    if (code == SQLITE_READONLY_DBMOVED)
        return fail(GPUGAUGE_E_SYSTEM, "it has been moved or deleted");
    return fail(GPUGAUGE_E_SYSTEM, "%s", find_cause(handle));
}

static int check(struct database *database, int code)
{
    if (code != SQLITE_OK && code != SQLITE_ROW && code != SQLITE_DONE && !database->status)
        database->status = explain(database->handle, code);
    return database->status;
}

int database_open(struct database *database, const char *path, int64_t patience_ns)
{
    /* Even a reader asks to write, so that it can undo a commit that a crash cut short. */
    const int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX;

    /* SQLite gives names such as "file:x" and ":memory:" meanings of their own. */
    char *plain = sqlite3_mprintf("%s%s", *path == '/' ? "" : "./", path);

    *database = (struct database){ 0 };
    check(database, plain ? sqlite3_open_v2(plain, &database->handle, flags, NULL) : SQLITE_NOMEM);
    sqlite3_free(plain);
    if (database->status)
        return database->status;
    sqlite3_extended_result_codes(database->handle, true);
    sqlite3_limit(database->handle, SQLITE_LIMIT_LENGTH, SCHEMA_LONGEST_TEXT);
    sqlite3_busy_timeout(database->handle, (int)(patience_ns / MILLISECOND));

    /* A file from elsewhere runs no SQL of its own. */
    sqlite3_db_config(database->handle, SQLITE_DBCONFIG_ENABLE_VIEW, false, NULL);
    return GPUGAUGE_OK;
}

void database_close(struct database *database)
{
    sqlite3_close(database->handle);
    database->handle = NULL;
}

int database_execute(struct database *database, const char *sql)
{
    if (database->status)
        return database->status;
    return check(database, sqlite3_exec(database->handle, sql, NULL, NULL, NULL));
}

sqlite3_stmt *database_prepare(struct database *database, const char *sql)
{
    sqlite3_stmt *statement = NULL;

    if (!database->status)
        check(database, sqlite3_prepare_v2(database->handle, sql, -1, &statement, NULL));
    return statement;
}

static int bind(sqlite3_stmt *statement, int index, struct datum datum)
{
    if (datum.type == SQLITE_INTEGER)
        return sqlite3_bind_int64(statement, index, datum.integer);
    if (datum.type == SQLITE_FLOAT)
        return sqlite3_bind_double(statement, index, datum.real);

    /* Python refuses a whole query over one name that is not UTF-8. */
    if (datum.type == SQLITE_TEXT && datum.text && *datum.text)
        return sqlite3_bind_text(statement, index, clean_text(datum.text, CLEAN_ENCODING), -1,
                                 free);
    return sqlite3_bind_null(statement, index);
}

void database_bind(struct database *database, sqlite3_stmt *statement, int index,
                   struct datum datum)
{
    if (!database->status)
        check(database, bind(statement, index, datum));
}

bool database_step(struct database *database, sqlite3_stmt *statement)
{
    int code = database->status ? SQLITE_DONE : sqlite3_step(statement);

    if (code == SQLITE_ROW)
        return true;
    check(database, code);
    sqlite3_reset(statement);
    return false;
}

sqlite3_stmt *database_query(struct database *database, const char *sql,
                             const struct datum *arguments, size_t count)
{
    sqlite3_stmt *statement = database_prepare(database, sql);

    for (size_t i = 0; i < count; i++)
        database_bind(database, statement, (int)i + 1, arguments[i]);
    return statement;
}

int database_run(struct database *database, const char *sql, const struct datum *arguments,
                 size_t count)
{
    sqlite3_stmt *statement = database_query(database, sql, arguments, count);

    database_step(database, statement);
    sqlite3_finalize(statement);
    return database->status;
}

void database_reject(struct database *database, const char *what)
{
    if (!database->status)
        database->status = fail(GPUGAUGE_E_INVALID, "the recording is damaged: bad %s", what);
}

int64_t database_get_integer(struct database *database, sqlite3_stmt *row, int column, int64_t min,
                             int64_t max)
{
    int64_t value = sqlite3_column_int64(row, column);

    if (value >= min && value <= max)
        return value;
    database_reject(database, sqlite3_column_name(row, column));
    return min;
}

const char *database_get_text(sqlite3_stmt *row, int column)
{
    const char *text = (const char *)sqlite3_column_text(row, column);

    return text ? text : "";
}
