#include "exporter/page.h"

#include <math.h>
#include <string.h>

#include "os/text.h"
#include "output/clean.h"
#include "output/memory.h"

#define LARGEST_WHOLE 1e19 /* That fits 64 bits. */

void buffer_add(struct buffer *buffer, const void *bytes, size_t length)
{
    if (length == 0)
        return;
    if (buffer->length + length > buffer->capacity) {
        buffer->capacity = 2 * (buffer->length + length);
        buffer->bytes = must(realloc(buffer->bytes, buffer->capacity));
    }
    memcpy(buffer->bytes + buffer->length, bytes, length);
    buffer->length += length;
}

void buffer_append(struct buffer *buffer, const struct buffer *more)
{
    if (more)
        buffer_add(buffer, more->bytes, more->length);
}

bool buffer_equals(const struct buffer *one, const struct buffer *other)
{
    return one->length == other->length &&
           (one->length == 0 || memcmp(one->bytes, other->bytes, one->length) == 0);
}

void buffer_free(struct buffer *buffer)
{
    free(buffer->bytes);
    *buffer = (struct buffer){ 0 };
}

static void add_text(struct buffer *buffer, const char *text)
{
    buffer_add(buffer, text, strlen(text));
}

static bool is_ascii(const char *text)
{
    while (*text && !(*text & 0x80))
        text++;
    return *text == '\0';
}

static void add_escaped(struct buffer *buffer, const char *text, const char *special)
{
    char *clean = is_ascii(text) ? NULL : clean_text(text, CLEAN_ENCODING);

    for (text = clean ? clean : text;; text++) {
        size_t plain = strcspn(text, special);

        buffer_add(buffer, text, plain);
        text += plain;
        if (*text == '\0')
            break;
        add_text(buffer, "\\");
        buffer_add(buffer, *text == '\n' ? "n" : text, 1);
    }
    free(clean);
}

/* Numbers are most of a page, and printf() would take most of its time. */
static void add_digits(struct buffer *buffer, uint64_t value, int at_least)
{
    char digits[20];
    char *end = digits + sizeof(digits);
    char *first = end;

    do {
        *--first = (char)('0' + value % 10);
        value /= 10;
    } while (value > 0 || end - first < at_least);
    buffer_add(buffer, first, (size_t)(end - first));
}

static void add_decimal(struct buffer *buffer, double value, int most, int least)
{
    double size = fabs(value);
    uint64_t one = 1;

    if (!(size < LARGEST_WHOLE)) {
        char text[32];

        text_format(text, sizeof(text), "%.17g", value);
        add_text(buffer, text);
        return;
    }
    for (int i = 0; i < most; i++)
        one *= 10;

    uint64_t whole = (uint64_t)size;
    uint64_t fraction = (uint64_t)llrint((size - (double)whole) * (double)one);
    int decimals = most;

    whole += fraction / one;
    fraction %= one;
    if (value < 0 && (whole || fraction))
        add_text(buffer, "-");
    add_digits(buffer, whole, 1);
    for (; decimals > least && fraction % 10 == 0; decimals--)
        fraction /= 10;
    if (decimals > 0) {
        add_text(buffer, ".");
        add_digits(buffer, fraction, decimals);
    }
}

static void open_label(struct buffer *labels, const char *name)
{
    add_text(labels, ",");
    add_text(labels, name);
    add_text(labels, "=\"");
}

void label_add(struct buffer *labels, const char *name, const char *value)
{
    open_label(labels, name);
    add_escaped(labels, value, "\\\n\"");
    add_text(labels, "\"");
}

void label_add_known(struct buffer *labels, const char *name, const char *value)
{
    if (value && *value)
        label_add(labels, name, value);
}

void label_add_number(struct buffer *labels, const char *name, uint64_t value)
{
    open_label(labels, name);
    add_digits(labels, value, 1);
    add_text(labels, "\"");
}

struct page page_begin(size_t expected_length)
{
    size_t room = expected_length + expected_length / 16 + 1;

    return (struct page){ .text = { .bytes = must(malloc(room)), .capacity = room } };
}

void page_begin_family(struct page *page, const char *prefix, const char *name, const char *suffix,
                       const char *type, const char *help)
{
    page->family.length = 0;
    add_text(&page->family, prefix);
    add_text(&page->family, name);
    add_text(&page->family, suffix);
    page->type = type;
    page->help = help;
}

void page_begin_gauge(struct page *page, const char *name, const char *help)
{
    page_begin_family(page, "gpugauge_", name, "", "gauge", help);
}

void page_begin_counter(struct page *page, const char *name, const char *help)
{
    page_begin_family(page, "gpugauge_", name, "_total", "counter", help);
}

static void add_comment(struct page *page, const char *keyword, const char *text)
{
    add_text(&page->text, keyword);
    buffer_append(&page->text, &page->family);
    add_text(&page->text, " ");
    add_escaped(&page->text, text, "\\\n");
    add_text(&page->text, "\n");
}

struct buffer *page_begin_sample(struct page *page, const struct buffer *labels)
{
    if (page->help) {
        add_comment(page, "# HELP ", page->help);
        add_comment(page, "# TYPE ", page->type);
        page->help = NULL;
    }
    buffer_append(&page->text, &page->family);
    page->labels_start = page->text.length;
    buffer_append(&page->text, labels);
    return &page->text;
}

/* The first label's comma becomes the opening brace. */
static void close_labels(struct page *page)
{
    if (page->text.length > page->labels_start) {
        page->text.bytes[page->labels_start] = '{';
        add_text(&page->text, "} ");
    } else {
        add_text(&page->text, " ");
    }
}

void page_put_integer(struct page *page, uint64_t value)
{
    close_labels(page);
    add_digits(&page->text, value, 1);
    add_text(&page->text, "\n");
}

static void put_decimal(struct page *page, double value, int most, int least)
{
    close_labels(page);
    add_decimal(&page->text, value, most, least);
    add_text(&page->text, "\n");
}

void page_put_real(struct page *page, double value)
{
    put_decimal(page, value, 9, 0);
}

void page_put_fixed(struct page *page, double value)
{
    put_decimal(page, value, 6, 6);
}

void page_put_sample(struct page *page, const struct buffer *labels, const char *name,
                     const char *text, double value)
{
    struct buffer *all = page_begin_sample(page, labels);

    if (name)
        label_add(all, name, text);
    page_put_real(page, value);
}

struct buffer page_finish(struct page *page)
{
    buffer_free(&page->family);
    return page->text;
}
