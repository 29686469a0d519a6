#include "drivers/long_text.h"

#include <string.h>

#include "os/text.h"

enum { LONGEST_PIECE = 256 };

void long_text_add(struct long_text *text, const char *format, ...)
{
    va_list arguments;

    text->failed =
        text->failed || ARRAY_RESERVE(text->chars, text->capacity, text->length + LONGEST_PIECE);
    if (text->failed)
        return;
    va_start(arguments, format);
    text_vformat(text->chars + text->length, LONGEST_PIECE, format, arguments);
    va_end(arguments);
    text->length += strlen(text->chars + text->length);
}

void long_text_join(struct long_text *text, const struct long_text *more)
{
    for (size_t done = 0; done < more->length; done += LONGEST_PIECE - 1)
        long_text_add(text, "%s", more->chars + done);
}
