/* What a command looks at before it writes over a file. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

bool is_plain_file(const char *path);

/* Whether both lead to one plain file. */
bool is_same_file(const char *one, const char *other);

/* Fail for a recording, a log or one of `inputs`: a slip must not cost a measurement. */
int overwrite_check(const char *path, const char *const *inputs, size_t input_count);
