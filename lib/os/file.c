#include "os/file.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "os/error.h"
#include "os/text.h"

int file_status_from_errno(int errno_value)
{
    switch (errno_value) {
    case ENOENT:
    case ENOTDIR:
    case EOPNOTSUPP:
        return GPUGAUGE_E_UNSUPPORTED;
    case EACCES:
    case EPERM:
        return GPUGAUGE_E_PERMISSION;
    case ENODEV:
    case ENXIO:
        return GPUGAUGE_E_LOST;
    case ETIMEDOUT:
    case ETIME:
        return GPUGAUGE_E_TIMEOUT;
    case EMFILE:
    case ENFILE:
    case ENOMEM:
        shortage_note(errno_value);
        return GPUGAUGE_E_INVALID;
    default:
        return GPUGAUGE_E_INVALID;
    }
}

static int open_with(int directory, const char *path, int flags, int *fd)
{
    *fd = openat(directory, path, flags | O_CLOEXEC);
    return *fd < 0 ? file_status_from_errno(errno) : GPUGAUGE_OK;
}

int file_open(int directory, const char *path, int *fd)
{
    return open_with(directory, path, O_RDONLY | O_NOCTTY, fd);
}

int file_open_directory(int directory, const char *path, int *fd)
{
    return open_with(directory, path, O_PATH | O_DIRECTORY, fd);
}

void file_close(int *fd)
{
    int earlier = errno;

    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = earlier;
}

int file_reread(int fd, void *buffer, size_t size, size_t *length)
{
    ssize_t got = TEMP_FAILURE_RETRY(pread(fd, buffer, size, 0));

    *length = got < 0 ? 0 : (size_t)got;
    return got < 0 ? file_status_from_errno(errno) : GPUGAUGE_OK;
}

int file_reread_text(int fd, char *buffer, size_t size)
{
    size_t length;
    int status = file_reread(fd, buffer, size - 1, &length);

    while (length > 0 && (unsigned char)buffer[length - 1] <= ' ')
        length--;
    buffer[length] = '\0';
    if (!status && length == 0) {
        errno = ENODATA;
        return GPUGAUGE_E_INVALID;
    }
    return status;
}

int file_read_text(int directory, const char *path, char *buffer, size_t size)
{
    int fd;
    int status = file_open(directory, path, &fd);

    buffer[0] = '\0';
    if (!status)
        status = file_reread_text(fd, buffer, size);
    file_close(&fd);
    return status;
}

int file_read_link(int directory, const char *path, char *buffer, size_t size)
{
    ssize_t length = readlinkat(directory, path, buffer, size - 1);

    buffer[MAX(length, 0)] = '\0';
    if (length >= 0)
        return GPUGAUGE_OK;
    return errno == EINVAL ? GPUGAUGE_E_UNSUPPORTED : file_status_from_errno(errno);
}

int file_read_u64(int directory, const char *path, unsigned base, uint64_t *value)
{
    char text[32];
    int status = file_read_text(directory, path, text, sizeof(text));

    if (status)
        return status;
    return text_to_u64(text, base, value) ? GPUGAUGE_OK : GPUGAUGE_E_INVALID;
}

int file_read_all(int directory, const char *path, size_t limit, char **content, size_t *length)
{
    enum { CHUNK = 4096 };
    char *bytes = NULL;
    size_t capacity = 0;
    size_t used = 0;
    int fd;
    int status = file_open(directory, path, &fd);

    while (!status && !(status = ARRAY_RESERVE(bytes, capacity, used + CHUNK + 1))) {
        ssize_t got = TEMP_FAILURE_RETRY(read(fd, bytes + used, capacity - used - 1));

        if (got == 0)
            break;
        if (got > 0 && (used += (size_t)got) <= limit)
            continue;
        if (got > 0)
            errno = EFBIG;
        status = file_status_from_errno(errno);
    }
    file_close(&fd);
    if (status) {
        free(bytes);
        return status;
    }
    *content = bytes;
    *length = used;
    return GPUGAUGE_OK;
}

static int is_shown(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

int listing_read(int directory, const char *path, struct listing *listing)
{
    *listing = (struct listing){ 0 };

    int count = scandirat(directory, path, &listing->entries, is_shown, versionsort);

    if (count < 0)
        return file_status_from_errno(errno);
    listing->count = (size_t)count;
    return GPUGAUGE_OK;
}

void listing_free(struct listing *listing)
{
    for (size_t i = 0; i < listing->count; i++)
        free(listing->entries[i]);
    free(listing->entries);
    *listing = (struct listing){ 0 };
}
