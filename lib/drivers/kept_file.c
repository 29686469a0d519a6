#include "drivers/kept_file.h"

#include <sys/stat.h>

#include "os/file.h"

bool kept_file_is_current(struct kept_file *file, int directory, const char *path, int64_t now)
{
    struct stat there;

    if (kept_file_is_trusted(file, now))
        return true;
    if (!file->is_open || fstatat(directory, path, &there, 0) != 0 || there.st_ino != file->inode)
        return false;
    file->trusted_until_ns = now + KEPT_FILE_TRUSTED_FOR;
    return true;
}

int kept_file_renew(struct kept_file *file, int directory, const char *path, int64_t now)
{
    if (kept_file_is_current(file, directory, path, now))
        return GPUGAUGE_OK;
    kept_file_close(file);

    struct stat kept;
    int status = file_open(directory, path, &file->fd);

    file->is_open = !status;
    file->inode = !status && fstat(file->fd, &kept) == 0 ? kept.st_ino : 0;
    file->trusted_until_ns = now + KEPT_FILE_TRUSTED_FOR;
    return status;
}

void kept_file_close(struct kept_file *file)
{
    if (file->is_open)
        file_close(&file->fd);
    file->is_open = false;
}
