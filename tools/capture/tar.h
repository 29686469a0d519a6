/* The file that a capture becomes. A status comes with the error message set. */
#pragma once

#include "capture/bundle.h"

/* "-" stands for standard output. */
bool tar_is_to_output(const char *path);

/* Refuse early what tar_write() would refuse after all the work. */
int tar_check_target(const char *path, bool overwrite);

/* Compressed as its name says. On failure there is no new file, and an old one is as it was. */
int tar_write(const struct bundle *bundle, const char *path, bool overwrite);
