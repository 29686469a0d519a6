/*
 * A kernel file that is read often, and so stays open. Statuses are those of os/file.h.
 *
 * Once sysfs has removed a file, reading it fails, and the reader closes it. A file that was
 * renamed, or replaced under another root, reads on. So its path is also looked up again, but not
 * for every read.
 */
#pragma once

#include <gpugauge.h>
#include <sys/types.h>

#define KEPT_FILE_TRUSTED_FOR (100 * GPUGAUGE_MILLISECOND)

/* Start from all zeros. */
struct kept_file {
    int fd;
    bool is_open;
    ino_t inode;
    int64_t trusted_until_ns;
};

/* Whether it is open, and need not be looked up yet. */
static inline bool kept_file_is_trusted(const struct kept_file *file, int64_t now)
{
    return file->is_open && now < file->trusted_until_ns;
}

/* Whether it is trusted, or else open and still what `path` leads to. */
bool kept_file_is_current(struct kept_file *file, int directory, const char *path, int64_t now);

/* Open it, unless it is current. */
int kept_file_renew(struct kept_file *file, int directory, const char *path, int64_t now);
void kept_file_close(struct kept_file *file);
