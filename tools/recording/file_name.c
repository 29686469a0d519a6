#include "recording/file_name.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/error.h"
#include "os/machine.h"
#include "os/text.h"
#include "output/human.h"

enum { ROOM_FOR_SUFFIXES = 32 }; /* Such as "-2" and "-journal". */

const char *file_name_get_job(void)
{
    static const char *const variables[] = { "SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID" };
    const char *job = NULL;

    for (size_t i = 0; !job && i < ARRAY_LEN(variables); i++)
        job = environment_get(variables[i]);
    return job;
}

/* A host or a job stays a part of one name, whatever it is called. */
static void append_word(char path[PATH_MAX], const char *word)
{
    for (; *word; word++)
        text_append(path, PATH_MAX, "%c", *word == '/' ? '_' : *word);
}

static int expand(const char *pattern, char path[PATH_MAX], bool *has_placeholder)
{
    const char *job = file_name_get_job();

    *path = '\0';
    for (const char *next = pattern; *next; next++) {
        if (*next != '%' || *++next == '%') {
            text_append(path, PATH_MAX, "%c", *next);
            continue;
        }
        *has_placeholder = true;
        if (*next == 'h')
            append_word(path, human_host());
        else if (*next == 'j')
            append_word(path, job ? job : "nojob");
        else if (*next == 'p')
            text_append(path, PATH_MAX, "%d", getpid());
        else
            return fail(GPUGAUGE_E_ARGUMENT,
                        "a file's name may hold %%h (host), %%j (job), %%p (pid) and %%%%, "
                        "but not '%%%.1s'",
                        next);
    }
    if (!*path || strlen(path) >= PATH_MAX - ROOM_FOR_SUFFIXES)
        return fail(GPUGAUGE_E_ARGUMENT, "the file's name is %s", *path ? "too long" : "empty");
    return GPUGAUGE_OK;
}

int file_name_expand(const char *pattern, char path[PATH_MAX])
{
    return expand(pattern, path, &(bool){ false });
}

static int create(const char *path)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE);

    if (fd < 0 && errno == EEXIST)
        return fail(GPUGAUGE_E_BUSY, "it exists, and was left as it is; --overwrite replaces it");
    if (fd < 0)
        return fail_errno(GPUGAUGE_E_SYSTEM, "cannot create it");
    close(fd);
    return GPUGAUGE_OK;
}

int file_name_claim_next(char path[PATH_MAX])
{
    char wanted[PATH_MAX];
    int status = GPUGAUGE_E_BUSY;

    text_copy(wanted, sizeof(wanted), path);

    const char *name = basename(wanted);
    const char *dot = strrchr(name, '.');
    const char *extension = dot && dot > name ? dot : strchr(name, '\0');

    for (unsigned number = 2; status == GPUGAUGE_E_BUSY; number++) {
        text_format(path, PATH_MAX, "%.*s-%u%s", (int)(extension - wanted), wanted, number,
                    extension);
        status = create(path);
    }
    return status;
}

int file_name_claim(const char *pattern, bool overwrite, char path[PATH_MAX])
{
    bool has_placeholder = false;
    struct stat existing;
    int status = expand(pattern, path, &has_placeholder);

    if (status)
        return status;
    if (stat(path, &existing) == 0 && !S_ISREG(existing.st_mode))
        return fail(GPUGAUGE_E_ARGUMENT, "it is not a plain file, which a recording has to be");
    if (overwrite && unlink(path) != 0 && errno != ENOENT)
        return fail_errno(GPUGAUGE_E_SYSTEM, "cannot replace it");
    status = create(path);
    return status == GPUGAUGE_E_BUSY && has_placeholder ? file_name_claim_next(path) : status;
}
