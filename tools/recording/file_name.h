/* From what --record or --output was given to a new, empty file. */
#pragma once

#include <limits.h>
#include <stdbool.h>

/* The scheduler's name for this job, or NULL outside one. */
const char *file_name_get_job(void);

/* Replace %h, %j, %p and %%. GPUGAUGE_E_ARGUMENT for any other, or a name that is too long. */
int file_name_expand(const char *pattern, char path[PATH_MAX]);

/*
 * Expand the pattern and create the file. Where it exists, a pattern that processes may share takes
 * the next free name, NAME-2.db and so on; any other is GPUGAUGE_E_BUSY, unless `overwrite`.
 * Error messages leave the path out.
 */
int file_name_claim(const char *pattern, bool overwrite, char path[PATH_MAX]);

/* Create the next free name after this one, and leave that in `path`. */
int file_name_claim_next(char path[PATH_MAX]);
