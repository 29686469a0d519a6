#include "recording/smi_rows.h"

#include <inttypes.h>
#include <string.h>

#include "os/error.h"
#include "os/text.h"

enum { MOST_TITLE_LINES = 200 };

int smi_rows_locate(const struct smi_rows *rows, int status)
{
    return fail(status, "line %" PRIu64 ": %s", rows->lines.number, gpugauge_error_message());
}

void smi_rows_note_flaw(struct smi_rows *rows)
{
    if (rows->flaws++ > 0)
        return;
    smi_rows_locate(rows, GPUGAUGE_E_INVALID);
    text_copy(rows->first_flaw, sizeof(rows->first_flaw), gpugauge_error_message());
}

/* Whether a line that no header explains is a row all the same: it has a time among its cells. */
static bool is_bare_row(struct smi_rows *rows, struct slice line)
{
    size_t count = line_split(line, memchr(line.start, ';', slice_length(line)) ? ';' : ',',
                              rows->cells, SMI_MOST_COLUMNS);
    int64_t time_ns;

    for (size_t i = 0; count > 1 && i < MIN(count, SMI_MOST_COLUMNS); i++) {
        if (smi_clock_read(&(struct smi_clock){ 0 }, rows->cells[i], &time_ns) == GPUGAUGE_OK)
            return true;
    }
    return false;
}

/* Each of our own tables has this column. */
static bool is_our_header(struct smi_rows *rows, struct slice line)
{
    static const char name[] = "simulated";
    size_t count = line_split(line, ',', rows->cells, SMI_MOST_COLUMNS);

    for (size_t i = 0; count > 1 && i < MIN(count, SMI_MOST_COLUMNS); i++) {
        if (slice_length(rows->cells[i]) == strlen(name) &&
            memcmp(rows->cells[i].start, name, strlen(name)) == 0)
            return true;
    }
    return false;
}

static int refuse_our_output(const char *format)
{
    return fail(GPUGAUGE_E_INVALID,
                "this is gpugauge's own %s, which lacks what a report needs; give 'watch' or 'run' "
                "--record FILE, and report on that",
                format);
}

/* A title may look like a header or a row, so a fault counts only if no header comes after it. */
int smi_rows_open(struct smi_rows *rows, const char *path)
{
    struct slice line;

    *rows = (struct smi_rows){ 0 };

    int status = lines_open(&rows->lines, path);

    if (status)
        return status;
    if (text_after(rows->lines.buffer, "SQLite format 3"))
        return fail(GPUGAUGE_E_INVALID, "a recording cannot be read as a stream; name its file");
    if (text_after(rows->lines.buffer, "{\"schema\":"))
        return refuse_our_output("JSON");
    while (rows->lines.number < MOST_TITLE_LINES && lines_take(&rows->lines, &line)) {
        status = smi_header_read(&rows->header, line);
        if (status == GPUGAUGE_OK) {
            rows->flaws = 0;
            return GPUGAUGE_OK;
        }
        if (is_our_header(rows, line))
            status = refuse_our_output("CSV");
        if (status == GPUGAUGE_E_NOT_FOUND && is_bare_row(rows, line))
            status = fail(GPUGAUGE_E_INVALID, "there is no header to say what the columns are; log "
                                              "without 'noheader', or put their names first");
        if (status == GPUGAUGE_E_INVALID)
            smi_rows_note_flaw(rows);
    }
    if (rows->flaws > 0)
        return fail(GPUGAUGE_E_INVALID, "%s", rows->first_flaw);
    if (rows->lines.status)
        return fail(rows->lines.status, "there is no header: %s", gpugauge_error_message());
    if (rows->lines.number == 0)
        return fail(GPUGAUGE_E_INVALID, "it is empty");
    return fail(GPUGAUGE_E_INVALID,
                "line 1: there is no header such as 'timestamp, power.draw [W]' in the first %d "
                "lines, so this is not a recording, nor a log of "
                "'nvidia-smi --query-gpu=... --format=csv'",
                MOST_TITLE_LINES);
}

static struct cell_shape get_shape(struct slice cell)
{
    const char *rest = cell.start;

    while (rest < cell.end && is_digit(*rest))
        rest++;
    return (struct cell_shape){ (size_t)(rest - cell.start), (size_t)(cell.end - rest) };
}

/*
 * A last line with all its cells and no terminator may be whole, or may end in "12" for "127.19 W".
 * It is believed if its last cell is as complete as that of the row before.
 */
static bool is_cut_short(const struct smi_rows *rows, struct cell_shape shape)
{
    struct cell_shape before = rows->last_shape;

    return rows->lines.cut &&
           (before.rest ? shape.rest < before.rest : shape.digits < before.digits);
}

static bool has_text(struct slice line)
{
    for (const char *next = line.start; next < line.end; next++) {
        if (*next > ' ' && !strchr(",;|\"", *next))
            return true;
    }
    return false;
}

/* GPUGAUGE_E_NOT_FOUND, with the cause, for a line that is not a row. */
static int read_row(struct smi_rows *rows, struct slice line)
{
    const struct smi_header *header = &rows->header;
    size_t count = line_split(line, header->delimiter, rows->cells, header->width);

    if (count != header->width)
        return fail(GPUGAUGE_E_NOT_FOUND, "'%.*s' has %s cells than the header's %zu",
                    SLICE_SHOWN(line), count < header->width ? "fewer" : "more", header->width);

    struct cell_shape shape = get_shape(rows->cells[count - 1]);

    if (is_cut_short(rows, shape))
        return GPUGAUGE_E_NOT_FOUND;
    rows->last_shape = shape;
    return smi_clock_read(&rows->clock, rows->cells[header->labels[SMI_TIME]], &rows->time_ns);
}

/* A log that was added to has its header again, perhaps with other columns. */
static void pass_over(struct smi_rows *rows, struct slice line)
{
    char cause[sizeof(rows->first_flaw)];

    text_copy(cause, sizeof(cause), gpugauge_error_message());
    if (rows->lines.cut || !has_text(line) || smi_header_read(&rows->header, line) == GPUGAUGE_OK)
        return;
    if (!memchr(line.start, rows->header.delimiter, slice_length(line)))
        rows->remarks++;
    error_set("%s", cause);
    smi_rows_note_flaw(rows);
}

bool smi_rows_take(struct smi_rows *rows)
{
    struct slice line;

    while (lines_take(&rows->lines, &line)) {
        int status = read_row(rows, line);

        if (status == GPUGAUGE_OK) {
            rows->count++;
            return true;
        }
        if (status == GPUGAUGE_E_INVALID && !rows->lines.cut) {
            rows->status = smi_rows_locate(rows, status);
            return false;
        }
        pass_over(rows, line);
    }
    rows->status = rows->lines.status;
    return false;
}
