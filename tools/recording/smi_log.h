/* The output of `nvidia-smi --query-gpu=... --format=csv`, as an input. */
#pragma once

#include "recording/input.h"

/* Whether a plain file has the header of one. */
bool smi_log_is_log(const char *path);

/*
 * `model` is the product's name where the log gives none that is known, and `host` is what to call
 * its machine. Either may be NULL. No string is copied, and error messages leave the path out.
 */
int smi_log_open(const char *path, const char *model, const char *host, struct input **out);
