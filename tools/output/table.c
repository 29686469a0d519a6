#include "output/table.h"

#include <errno.h>
#include <libsmartcols.h>
#include <stdarg.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "os/machine.h"
#include "os/util.h"
#include "output/clean.h"
#include "output/memory.h"
#include "output/wrap.h"

#define SEPARATOR "  "

enum { PLAIN_WIDTH = 80, NARROWEST_WRAP = 12 };

struct table {
    FILE *stream;
    struct libscols_table *scols;
    struct libscols_line **rows; /* libsmartcols finds one by walking a list. */
    size_t row_count;
    size_t row_capacity;
    size_t column_count;
    size_t filled; /* Cells of the last row. */
};

static bool wants_color(FILE *stream)
{
    const char *terminal = environment_get("TERM");

    return !environment_get("NO_COLOR") && !(terminal && strcmp(terminal, "dumb") == 0) &&
           isatty(fileno(stream));
}

static const char *const color_codes[] = {
    [COLOR_NONE] = "\033[0m", [COLOR_GOOD] = "\033[32m", [COLOR_WARNING] = "\033[33m",
    [COLOR_BAD] = "\033[31m", [COLOR_FAINT] = "\033[2m", [COLOR_STRONG] = "\033[1m",
};

const char *color_code(FILE *stream, enum color color)
{
    return wants_color(stream) ? color_codes[color] : "";
}

size_t stream_width(FILE *stream)
{
    struct winsize size;

    if (ioctl(fileno(stream), TIOCGWINSZ, &size) != 0 || size.ws_col == 0)
        return PLAIN_WIDTH;
    return size.ws_col;
}

struct table *table_new(FILE *stream, const struct column *columns, size_t count)
{
    static const int flags[] = { [COLUMN_RIGHT] = SCOLS_FL_RIGHT,
                                 [COLUMN_SHORTENED] = SCOLS_FL_TRUNC,
                                 [COLUMN_WRAPPED] = SCOLS_FL_WRAP };
    struct table *table = must(malloc(sizeof(*table)));
    struct libscols_table *scols = must(scols_new_table());

    *table = (struct table){ .stream = stream, .scols = scols, .column_count = count };
    scols_table_set_stream(scols, stream);
    scols_table_set_termforce(scols, SCOLS_TERMFORCE_ALWAYS);
    scols_table_set_termwidth(scols, stream_width(stream));
    scols_table_enable_colors(scols, wants_color(stream));
    must_succeed(scols_table_set_column_separator(scols, SEPARATOR));
    for (size_t i = 0; i < count; i++) {
        struct libscols_column *column =
            must(scols_table_new_column(scols, columns[i].heading, 0, flags[columns[i].style]));

        scols_cell_set_color(scols_column_get_header(column), color_codes[COLOR_STRONG]);
    }
    return table;
}

void table_put(struct table *table, const char *format, ...)
{
    va_list arguments;
    char *text;

    va_start(arguments, format);
    must_succeed(vasprintf(&text, format, arguments) < 0);
    va_end(arguments);
    if (table->row_count == 0 || table->filled == table->column_count) {
        must_succeed(ARRAY_RESERVE(table->rows, table->row_capacity, table->row_count + 1));
        table->rows[table->row_count++] = must(scols_table_new_line(table->scols, NULL));
        table->filled = 0;
    }
    scols_line_refer_data(table->rows[table->row_count - 1], table->filled++,
                          clean_text(text, CLEAN_CONTROLS));
    free(text);
}

void table_color(struct table *table, enum color color)
{
    if (color != COLOR_NONE)
        scols_cell_set_color(
            scols_line_get_cell(table->rows[table->row_count - 1], table->filled - 1),
            color_codes[color]);
}

static const char *text_at(const struct table *table, size_t row, size_t column)
{
    const char *text = scols_cell_get_data(scols_line_get_cell(table->rows[row], column));

    return text ? text : "";
}

static size_t column_width(const struct table *table, size_t column)
{
    struct libscols_column *scols = scols_table_get_column(table->scols, column);
    size_t width = strlen(scols_cell_get_data(scols_column_get_header(scols)));

    for (size_t row = 0; row < table->row_count; row++)
        width = MAX(width, mbstowcs(NULL, text_at(table, row, column), 0));
    return width;
}

/* libsmartcols breaks lines inside words, unless it is told where. */
static void wrap_last_column(struct table *table)
{
    size_t last = table->column_count - 1;
    struct libscols_column *column = scols_table_get_column(table->scols, last);
    size_t width = scols_table_get_termwidth(table->scols);
    size_t taken = 0;

    for (size_t i = 0; i < last; i++)
        taken += column_width(table, i) + strlen(SEPARATOR);
    if (!scols_column_is_wrap(column) || taken + NARROWEST_WRAP > width)
        return;
    scols_column_set_wrapfunc(column, scols_wrapnl_chunksize, scols_wrapnl_nextchunk, NULL);
    must_succeed(scols_column_set_safechars(column, "\n"));
    for (size_t row = 0; row < table->row_count; row++)
        scols_line_refer_data(table->rows[row], last,
                              wrap_words(text_at(table, row, last), width - taken));
}

void table_print(struct table *table)
{
    wrap_last_column(table);
    if (table->row_count > 0)
        must_succeed(scols_print_table(table->scols) == -ENOMEM);
    scols_unref_table(table->scols);
    free(table->rows);
    free(table);
}
