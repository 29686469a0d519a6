/* Bounded strings and numbers that ignore the host program's locale. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>

#include "os/util.h"

/* These cut the text short where it does not fit, and always end it. */
void text_copy(char *buffer, size_t size, const char *text);
void text_format(char *buffer, size_t size, const char *format, ...) PRINTF_LIKE(3, 4);
void text_vformat(char *buffer, size_t size, const char *format, va_list arguments)
    PRINTF_LIKE(3, 0);
void text_append(char *buffer, size_t size, const char *format, ...) PRINTF_LIKE(3, 4);

/* Strip white space from both ends, in place. Returns the new start. */
char *text_trim(char *text);

/* The rest of `text` if it starts with `prefix`, else NULL. */
const char *text_after(const char *text, const char *prefix);

/* These ignore the case of ASCII's letters, where libc's would follow a Turkish host's I. */
bool text_is_like(const char *text, const char *other);
bool text_starts_like(const char *text, const char *prefix, size_t length);
bool text_fits_glob(const char *text, const char *pattern);

/* Take the digits at `*text` and move past them. False if there are none or they overflow. */
bool text_scan_u64(const char **text, unsigned base, uint64_t *value);

/* The whole of `text` as one number. Base 16 allows "0x". */
bool text_to_u64(const char *text, unsigned base, uint64_t *value);
bool text_to_i64(const char *text, int64_t *value);

/* Finds the candidate that a misspelt word most likely meant. Set `word` and zero the rest. */
struct suggestion {
    const char *word;
    const char *best; /* NULL while nothing is close. */
    size_t distance;
};

void suggestion_consider(struct suggestion *suggestion, const char *candidate);
