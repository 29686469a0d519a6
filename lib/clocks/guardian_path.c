/*
 * Finding the guardian: beside the file that this code is in, be that the library or a program;
 * in the bin/ of the same prefix; or where it was to be installed.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "clocks/guardian.h"
#include "os/file.h"
#include "os/machine.h"
#include "os/text.h"

#define VARIABLE "GPUGAUGE_GUARDIAN"

enum { MOST_MAPS_BYTES = 64 << 20 };

/* "7f10-7f20 r-xp 00000000 fe:00 42   /usr/lib/libgpugauge.so.0.1.0" */
static const char *find_mapped_file(const char *line, uintptr_t address)
{
    uint64_t start;
    uint64_t end;

    if (!text_scan_u64(&line, 16, &start) || *line++ != '-' || !text_scan_u64(&line, 16, &end))
        return NULL;
    return address >= start && address < end ? strchr(line, '/') : NULL;
}

/* The kernel's name for it is absolute and free of links, which the loader's need not be. */
static int find_own_file(char path[PATH_MAX])
{
    const char *file = NULL;
    char *maps = NULL;
    size_t length;
    int status = file_read_all(AT_FDCWD, "/proc/self/maps", MOST_MAPS_BYTES, &maps, &length);

    if (status == GPUGAUGE_E_INVALID || status == GPUGAUGE_E_SYSTEM)
        return fail_errno(GPUGAUGE_E_SYSTEM, "cannot look for " GUARDIAN_NAME);
    for (char *rest = maps; rest && !file;)
        file = find_mapped_file(strsep(&rest, "\n"), (uintptr_t)guardian_find);
    text_copy(path, PATH_MAX, file ? file : "");
    free(maps);
    return GPUGAUGE_OK;
}

/* Beside a program in /tmp, anyone could have left a file of this name for root to run. */
static bool is_ours_to_run(const char *path, const char *own_file)
{
    struct stat program;
    struct stat own;

    if (access(path, X_OK) != 0 || lstat(path, &program) != 0)
        return false;
    return program.st_uid == 0 || program.st_uid == geteuid() ||
           (stat(own_file, &own) == 0 && program.st_uid == own.st_uid);
}

int guardian_find(char path[PATH_MAX])
{
    static const char *const neighbours[] = { ".", GUARDIAN_FROM_LIBRARY, "../bin" };
    const char *named = environment_get(VARIABLE);
    char own_file[PATH_MAX];

    if (named) {
        text_copy(path, PATH_MAX, named);
        return GPUGAUGE_OK;
    }
    if (find_own_file(own_file))
        return GPUGAUGE_E_SYSTEM;

    const char *slash = strrchr(own_file, '/');

    for (size_t i = 0; slash && i < ARRAY_LEN(neighbours); i++) {
        text_format(path, PATH_MAX, "%.*s/%s/" GUARDIAN_NAME, (int)(slash - own_file), own_file,
                    neighbours[i]);
        if (is_ours_to_run(path, own_file))
            return GPUGAUGE_OK;
    }
    text_copy(path, PATH_MAX, GUARDIAN_FOLDER "/" GUARDIAN_NAME);
    if (access(path, X_OK) == 0)
        return GPUGAUGE_OK;
    return fail(GPUGAUGE_E_SYSTEM,
                "a clock lock needs the program " GUARDIAN_NAME ", which is neither beside %s nor "
                "in " GUARDIAN_FOLDER "; install it, or name it in " VARIABLE,
                slash ? own_file : "this one");
}
