/*
 * Small kernel files, relative to a directory descriptor so that the root can be swapped.
 *
 * A file that is absent or unreadable is an everyday answer, so these calls return a reading's
 * status, leave errno set, and write no error message.
 */
#pragma once

#include <dirent.h>
#include <stddef.h>
#include <stdint.h>

/* It also notes a shortage, as os/shortage.h has it. */
int file_status_from_errno(int errno_value);

int file_open(int directory, const char *path, int *fd);
int file_open_directory(int directory, const char *path, int *fd);

/* Close `*fd` unless it is negative, and make it so. */
void file_close(int *fd);

/* One pread() from the start, which makes sysfs produce the content anew. */
int file_reread(int fd, void *buffer, size_t size, size_t *length);

/* As text, without the white space and NULs at its end. An empty file is GPUGAUGE_E_INVALID. */
int file_reread_text(int fd, char *buffer, size_t size);
int file_read_text(int directory, const char *path, char *buffer, size_t size);

/* Where a symbolic link leads, or "". What is no link is GPUGAUGE_E_UNSUPPORTED. */
int file_read_link(int directory, const char *path, char *buffer, size_t size);

int file_read_u64(int directory, const char *path, unsigned base, uint64_t *value);

/* A whole file of at most `limit` bytes, with a NUL added. Free `*content`. */
int file_read_all(int directory, const char *path, size_t limit, char **content, size_t *length);

/* The entries of a directory, without dot files, with numbers in order: card2 before card10. */
struct listing {
    struct dirent **entries;
    size_t count;
};

/* On failure the listing is empty. */
int listing_read(int directory, const char *path, struct listing *listing);
void listing_free(struct listing *listing);
