#include "gpugauge/overwrite.h"

#include <sys/stat.h>

#include "os/error.h"
#include "recording/recording.h"
#include "recording/smi_log.h"

bool is_plain_file(const char *path)
{
    struct stat file;

    return stat(path, &file) == 0 && S_ISREG(file.st_mode);
}

bool is_same_file(const char *one, const char *other)
{
    struct stat a;
    struct stat b;

    return stat(one, &a) == 0 && S_ISREG(a.st_mode) && stat(other, &b) == 0 &&
           a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

int overwrite_check(const char *path, const char *const *inputs, size_t input_count)
{
    bool holds_readings =
        is_plain_file(path) && (recording_is_database(path) || smi_log_is_log(path));

    for (size_t i = 0; i < input_count; i++)
        holds_readings |= is_same_file(path, inputs[i]);
    if (holds_readings)
        return fail(GPUGAUGE_E_BUSY, "%s holds readings, and so was not replaced", path);
    return GPUGAUGE_OK;
}
