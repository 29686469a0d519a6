#include "capture/tar.h"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "os/error.h"
#include "os/text.h"
#include "output/memory.h"

bool tar_is_to_output(const char *path)
{
    return strcmp(path, "-") == 0;
}

int tar_check_target(const char *path, bool overwrite)
{
    struct stat facts;

    if (tar_is_to_output(path) && isatty(STDOUT_FILENO))
        return fail(GPUGAUGE_E_ARGUMENT,
                    "a tar is not for a terminal; redirect it, or name a file");
    if (tar_is_to_output(path) || lstat(path, &facts) != 0)
        return GPUGAUGE_OK;
    if (!S_ISREG(facts.st_mode))
        return fail(GPUGAUGE_E_ARGUMENT, "%s exists and is not a plain file", path);
    if (!overwrite)
        return fail(GPUGAUGE_E_BUSY, "%s exists; to replace it, add --force", path);
    return GPUGAUGE_OK;
}

static bool write_member(struct archive *archive, const struct member *member, time_t now)
{
    struct archive_entry *entry = must(archive_entry_new());
    size_t size = S_ISREG(member->mode) ? member->size : 0;

    archive_entry_set_pathname(entry, member->path);
    archive_entry_set_mode(entry, member->mode);
    archive_entry_set_mtime(entry, now, 0);
    archive_entry_set_size(entry, (la_int64_t)size);
    if (S_ISLNK(member->mode))
        archive_entry_set_symlink(entry, member->content);

    bool written = archive_write_header(archive, entry) >= ARCHIVE_WARN &&
                   archive_write_data(archive, member->content, size) == (la_ssize_t)size;

    archive_entry_free(entry);
    return written;
}

static int write_all(const struct bundle *bundle, int fd, const char *path)
{
    struct archive *archive = must(archive_write_new());
    time_t now = time(NULL);
    int status = GPUGAUGE_OK;
    bool written =
        archive_write_set_format_filter_by_ext_def(archive, path, ".tar") >= ARCHIVE_WARN &&
        archive_write_open_fd(archive, fd) == ARCHIVE_OK;

    for (size_t i = 0; written && i < bundle->count; i++)
        written = write_member(archive, &bundle->members[i], now);
    if (!written || archive_write_close(archive) != ARCHIVE_OK)
        status = fail(GPUGAUGE_E_SYSTEM, "cannot write %s: %s", path,
                      archive_errno(archive) > 0 ? strerror(archive_errno(archive))
                                                 : archive_error_string(archive));
    archive_write_free(archive);
    return status;
}

int tar_write(const struct bundle *bundle, const char *path, bool overwrite)
{
    char draft[PATH_MAX];

    if (tar_is_to_output(path))
        return write_all(bundle, STDOUT_FILENO, "the tar");
    text_copy(draft, sizeof(draft), path);
    if (overwrite)
        text_append(draft, sizeof(draft), ".%d.part", getpid());

    int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);

    if (fd < 0)
        return fail_errno(GPUGAUGE_E_SYSTEM, "cannot create %s", path);

    int status = write_all(bundle, fd, path);

    if ((close(fd) != 0 || (!status && rename(draft, path) != 0)) && !status)
        status = fail_errno(GPUGAUGE_E_SYSTEM, "cannot write %s", path);
    if (status)
        unlink(draft);
    return status;
}
