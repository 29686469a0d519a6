#include "inject.h"

#include <execinfo.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/uio.h>
#include <unistd.h>

#include "os/text.h"

enum { CALLERS = 4, MOST_FRAMES = 32, SITE_SIZE = 160 };

extern const char __executable_start[], etext[];

int __real_open(const char *path, int flags, int mode);

static const char *program;
static const char *log_path;
static const char *target;
static atomic_long calls_to_go;

__attribute__((constructor)) static void start(void)
{
    const char *fault = getenv("FAULT");
    char *rest;

    program = basename((const char *)getauxval(AT_EXECFN)); /* NOLINT(performance-no-int-to-ptr) */
    log_path = getenv("FAULT_LOG");
    if (fault) {
        calls_to_go = strtol(fault, &rest, 10);
        target = rest + 1;
    }
}

/* Opened anew each time, since a guardian closes what it does not know. Safe in a handler. */
static void log_line(const char *line)
{
    int earlier = errno;
    int fd = __real_open(log_path, O_WRONLY | O_APPEND | O_CLOEXEC, 0);
    struct iovec parts[] = { { (char *)line, strlen(line) }, { (char *)"\n", 1 } };

    (void)!writev(fd, parts, 2);
    close(fd);
    errno = earlier;
}

/* Those in the program itself, as offsets, which are the same in every run. */
static void add_callers(char site[SITE_SIZE], const void *caller)
{
    void *frames[MOST_FRAMES];
    int count = backtrace(frames, MOST_FRAMES);
    int next = 0;

    while (next < count && frames[next] != caller)
        next++;
    for (int added = 0; next < count && added < CALLERS; next++) {
        const char *address = frames[next];

        if (address >= __executable_start && address < etext) {
            text_append(site, SITE_SIZE, " %tx", address - __executable_start - 1);
            added++;
        }
    }
}

bool inject_strikes(const char *function, const void *caller)
{
    char site[SITE_SIZE];

    if (!log_path || (target && !(calls_to_go > 0 && text_after(target, function))))
        return false;
    text_format(site, sizeof(site), "%s %s", function, program);
    add_callers(site, caller);
    if (!target)
        log_line(site);
    if (!target || strcmp(site, target) != 0 || --calls_to_go != 0)
        return false;
    log_line("struck");
    return true;
}
