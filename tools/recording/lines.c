#include "recording/lines.h"

#include <endian.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/error.h"

enum { BUFFER_SIZE = 256 * 1024, LONGEST_BROKEN_ROW = 4096, MOST_STREAMED_NULS_MIB = 64 };

/* A crash or a rotation leaves runs of NULs in a log, and PowerShell puts one after each letter. */
static char *drop_nuls(char *start, char *end)
{
    char *kept = memchr(start, '\0', (size_t)(end - start));

    if (!kept)
        return end;
    for (const char *next = kept; next < end; next++) {
        if (*next)
            *kept++ = *next;
    }
    return kept;
}

/* A plain file ends, whatever the hole in it. /dev/zero does not. */
static bool may_never_end(int fd)
{
    struct stat file;

    return fstat(fd, &file) != 0 || !S_ISREG(file.st_mode);
}

static int refill(struct lines *lines)
{
    size_t bytes_read = 0;
    size_t left = (size_t)(lines->end - lines->next);
    char *limit = lines->buffer + BUFFER_SIZE;

    if (left == BUFFER_SIZE)
        return fail(GPUGAUGE_E_INVALID, "a line is longer than %d bytes", BUFFER_SIZE);
    lines->next = memmove(lines->buffer, lines->next, left);
    lines->end = lines->next + left;
    while (!lines->at_end && lines->end < limit) {
        ssize_t length = read(lines->fd, lines->end, (size_t)(limit - lines->end));

        if (length < 0)
            return fail_errno(GPUGAUGE_E_SYSTEM, "cannot read it");
        lines->at_end = length == 0;
        lines->end = drop_nuls(lines->end, lines->end + length);
        bytes_read += (size_t)length;
        if (bytes_read >> 20 > MOST_STREAMED_NULS_MIB && may_never_end(lines->fd))
            return fail(GPUGAUGE_E_INVALID, "it has over %d MiB of NULs in place of text",
                        MOST_STREAMED_NULS_MIB);
    }
    *lines->end = '\0';
    lines->has_quotes = strchr(lines->next, '"');
    return GPUGAUGE_OK;
}

int lines_open(struct lines *lines, const char *path)
{
    *lines = (struct lines){
        .fd = strcmp(path, "-") == 0 ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC),
        .may_read = true,
    };
    if (lines->fd < 0)
        return fail_errno(GPUGAUGE_E_NOT_FOUND, "cannot open it");
    lines->next = lines->end = lines->buffer = calloc(1, BUFFER_SIZE + sizeof(uint64_t));
    if (!lines->buffer)
        return fail_no_memory();

    int status = refill(lines);

    if (!status)
        lines->terminator = strchr(lines->buffer, '\n') ? '\n' : '\r';
    return status;
}

void lines_close(struct lines *lines)
{
    if (lines->fd >= 0)
        close(lines->fd);
    free(lines->buffer);
}

static bool ends_in_quotes(const char *start, const char *end)
{
    bool inside = false;

    for (; start < end; start++)
        inside ^= *start == '"';
    return inside;
}

/*
 * Where the row ends whose first line ends at `end`: later, if that break is in a quoted cell.
 * A stray quote has no partner nearby that ends a cell, and so costs its own line alone.
 */
static char *pass_quoted_breaks(struct lines *lines, char *end)
{
    const char *limit = lines->next + MIN(lines->end - lines->next, LONGEST_BROKEN_ROW);
    uint64_t breaks = 0;
    bool inside = true;

    if (!ends_in_quotes(lines->next, end))
        return end;
    for (char *next = end; next < limit; next++) {
        if (*next == '"' && !(inside = !inside) && !strchr("\",;|\t\r\n", next[1]))
            break;
        if (*next == lines->terminator && !inside) {
            lines->number += breaks;
            return next;
        }
        breaks += *next == lines->terminator;
    }
    return end;
}

static char *find_terminator(const struct lines *lines)
{
    return memchr(lines->next, lines->terminator, (size_t)(lines->end - lines->next));
}

bool lines_take(struct lines *lines, struct slice *line)
{
    char *end;

    while ((!(end = find_terminator(lines)) || lines->end - lines->next < LONGEST_BROKEN_ROW) &&
           !lines->at_end) {
        if (!lines->may_read || (lines->status = refill(lines)))
            return false;
    }
    if (lines->next == lines->end)
        return false;
    if (end && lines->has_quotes)
        end = pass_quoted_breaks(lines, end);
    lines->cut = !end;
    lines->number++;
    *line = (struct slice){ lines->next, end ? end : lines->end };
    lines->next = end ? end + 1 : lines->end;
    return true;
}

static bool is_blank(char c)
{
    return (unsigned char)c <= ' ';
}

/* Where the quotes that open at `start` close, or NULL if they do not. */
static const char *find_closing_quote(const char *start, const char *end)
{
    for (const char *next = start + 1; next < end; next++) {
        if (*next == '"' && (next + 1 == end || *++next != '"'))
            return *next == '"' ? next : next - 1;
    }
    return NULL;
}

/* As memchr(), but without a call for each short cell. It may look a word beyond `end`. */
static const char *find_delimiter(const char *next, const char *end, char delimiter)
{
    const uint64_t ones = UINT64_MAX / UINT8_MAX;

    for (uint64_t word; next < end; next += sizeof(word)) {
        memcpy(&word, next, sizeof(word));
        word = le64toh(word) ^ ones * (uint8_t)delimiter;

        uint64_t matches = (word - ones) & ~word & ones << 7;

        if (matches)
            return MIN(next + __builtin_ctzll(matches) / 8, end);
    }
    return end;
}

/* Take the cell that starts the line, and leave the line at the delimiter after it. */
static struct slice take_cell(struct slice *line, char delimiter)
{
    const char *start = line->start;

    while (start < line->end && *start == ' ')
        start++;

    const char *quote = *start == '"' ? find_closing_quote(start, line->end) : NULL;
    const char *end = find_delimiter(quote ? quote : start, line->end, delimiter);

    line->start = end;

    struct slice cell = quote ? (struct slice){ start + 1, quote } : (struct slice){ start, end };

    while (cell.start < cell.end && is_blank(*cell.start))
        cell.start++;
    while (cell.start < cell.end && is_blank(cell.end[-1]))
        cell.end--;
    return cell;
}

size_t line_split(struct slice line, char delimiter, struct slice *cells, size_t most)
{
    for (size_t count = 0;; line.start++) {
        struct slice cell = take_cell(&line, delimiter);

        if (count < most)
            cells[count++] = cell;
        else if (slice_length(cell) > 0)
            return most + 1;
        if (line.start == line.end)
            return count;
    }
}
