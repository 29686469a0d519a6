/* Text that grows, such as a library's answers in a capture. */
#pragma once

#include <stdbool.h>

#include "os/util.h"

/* Start from all zeros, and free `chars`. */
struct long_text {
    char *chars; /* NULL while it is empty. */
    size_t length;
    size_t capacity;
    bool failed; /* Memory ran out, so it is not whole. */
};

/* A short piece, such as one line. */
void long_text_add(struct long_text *text, const char *format, ...) PRINTF_LIKE(2, 3);
void long_text_join(struct long_text *text, const struct long_text *more);
