#include "os/text.h"

#include <fnmatch.h>
#include <locale.h>
#include <stdio.h>
#include <string.h>

void text_copy(char *buffer, size_t size, const char *text)
{
    size_t length = strnlen(text, size - 1);

    memmove(buffer, text, length);
    buffer[length] = '\0';
}

/* Returns the host's, for leave_plain_locale(). "C" is static in libc, so this cannot fail. */
static locale_t enter_plain_locale(void)
{
    return uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0));
}

static void leave_plain_locale(locale_t hosts)
{
    freelocale(uselocale(hosts));
}

void text_vformat(char *buffer, size_t size, const char *format, va_list arguments)
{
    locale_t hosts = enter_plain_locale();

    vsnprintf(buffer, size, format, arguments);
    leave_plain_locale(hosts);
}

void text_format(char *buffer, size_t size, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    text_vformat(buffer, size, format, arguments);
    va_end(arguments);
}

void text_append(char *buffer, size_t size, const char *format, ...)
{
    size_t used = strlen(buffer);
    va_list arguments;

    va_start(arguments, format);
    text_vformat(buffer + used, size - used, format, arguments);
    va_end(arguments);
}

static bool is_space(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static int to_lower(char c)
{
    return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

char *text_trim(char *text)
{
    while (is_space(*text))
        text++;
    for (char *end = text + strlen(text); end > text && is_space(end[-1]); end--)
        end[-1] = '\0';
    return text;
}

const char *text_after(const char *text, const char *prefix)
{
    size_t length = strlen(prefix);

    return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

bool text_is_like(const char *text, const char *other)
{
    return text_starts_like(text, other, SIZE_MAX);
}

bool text_starts_like(const char *text, const char *prefix, size_t length)
{
    for (size_t i = 0; i < length && (text[i] || prefix[i]); i++) {
        if (to_lower(text[i]) != to_lower(prefix[i]))
            return false;
    }
    return true;
}

bool text_fits_glob(const char *text, const char *pattern)
{
    locale_t hosts = enter_plain_locale();
    bool fits = fnmatch(pattern, text, FNM_CASEFOLD) == 0;

    leave_plain_locale(hosts);
    return fits;
}

static unsigned digit_value(char c)
{
    int lower = to_lower(c);

    if (lower >= '0' && lower <= '9')
        return (unsigned)(lower - '0');
    return lower >= 'a' && lower <= 'f' ? (unsigned)(lower - 'a' + 10) : UINT8_MAX;
}

bool text_scan_u64(const char **text, unsigned base, uint64_t *value)
{
    const char *next = *text;
    uint64_t sum = 0;

    for (unsigned digit; (digit = digit_value(*next)) < base; next++) {
        if (__builtin_mul_overflow(sum, base, &sum) || __builtin_add_overflow(sum, digit, &sum))
            return false;
    }
    if (next == *text)
        return false;
    *text = next;
    *value = sum;
    return true;
}

bool text_to_u64(const char *text, unsigned base, uint64_t *value)
{
    if (base == 16 && text[0] == '0' && to_lower(text[1]) == 'x')
        text += 2;
    return text_scan_u64(&text, base, value) && *text == '\0';
}

bool text_to_i64(const char *text, int64_t *value)
{
    bool negative = *text == '-';
    uint64_t magnitude;

    if (!text_to_u64(text + negative, 10, &magnitude) || magnitude > INT64_MAX)
        return false;
    *value = negative ? -(int64_t)magnitude : (int64_t)magnitude;
    return true;
}

enum { LONGEST_WORD = 64 };

/* Edits that turn `word` into `candidate` in `whole`, and into some start of it in `start`. */
static void count_edits(const char *word, const char *candidate, size_t *whole, size_t *start)
{
    size_t length = strnlen(word, LONGEST_WORD);
    size_t row[LONGEST_WORD + 1];

    for (size_t i = 0; i <= length; i++)
        row[i] = i;
    *start = length;
    for (; *candidate; candidate++) {
        size_t diagonal = row[0]++;

        for (size_t i = 1; i <= length; i++) {
            size_t replace = diagonal + (to_lower(word[i - 1]) != to_lower(*candidate));
            size_t insert = MIN(row[i - 1], row[i]) + 1;

            diagonal = row[i];
            row[i] = MIN(replace, insert);
        }
        *start = MIN(*start, row[length]);
    }
    *whole = row[length];
}

void suggestion_consider(struct suggestion *suggestion, const char *candidate)
{
    size_t whole;
    size_t start;

    /* People leave ends off ("temp"), so a start counts first and the whole word breaks ties. */
    count_edits(suggestion->word, candidate, &whole, &start);
    size_t distance = start * LONGEST_WORD + whole;
    bool close = start <= (strlen(suggestion->word) + 2) / 3;

    if (close && (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}
