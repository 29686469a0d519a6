#include "gpugauge/run_marks.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "os/machine.h"
#include "os/text.h"
#include "output/memory.h"

/* The path is absolute, since the command may change its directory. */
static int create_in(const char *folder, char path[PATH_MAX])
{
    if (!folder || !realpath(folder, path))
        return -1;
    text_append(path, PATH_MAX, "/gpugauge-marks-XXXXXX");
    return mkostemp(path, O_CLOEXEC);
}

/* It is in a process group of its own, which a SIGKILL to ours does not reach. */
static pid_t start_sweeper(const char *path)
{
    pid_t parent = getpid();
    pid_t pid = fork();
    sigset_t all;

    if (pid > 0)
        setpgid(pid, 0);
    if (pid != 0)
        return pid;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, NULL);
    prctl(PR_SET_PDEATHSIG, SIGHUP);
    while (getppid() == parent)
        sigwaitinfo(&all, NULL);
    unlink(path);
    _exit(EXIT_SUCCESS);
}

void marks_file_open(struct marks_file *file)
{
    *file = (struct marks_file){ 0 };

    int fd = create_in(environment_get("TMPDIR"), file->path);

    if (fd < 0 && (fd = create_in(P_tmpdir, file->path)) < 0) {
        warn("marks will be ignored: cannot make a file in TMPDIR or " P_tmpdir);
        unsetenv(MARKS_VARIABLE); /* That of a run around this one. */
        return;
    }
    file->sweeper = start_sweeper(file->path);
    file->stream = must(fdopen(fd, "r"));
    must_succeed(setenv(MARKS_VARIABLE, file->path, true));
}

bool marks_file_next(struct marks_file *file, struct mark *mark)
{
    if (!file->stream)
        return false;
    clearerr(file->stream);
    for (int byte; (byte = getc_unlocked(file->stream)) != EOF;) {
        size_t length = file->length++;

        if (length < sizeof(file->line))
            file->line[length] = (char)(byte == '\n' ? '\0' : byte);
        if (byte != '\n')
            continue;
        file->length = 0;
        if (length < sizeof(file->line) && mark_parse(file->line, mark))
            return true;
        file->bad_lines++;
    }
    return false;
}

void marks_file_close(struct marks_file *file)
{
    if (!file->stream)
        return;
    if (file->bad_lines > 0)
        warnx("passed over %" PRIu64 " of the lines in $" MARKS_VARIABLE
              "; write it with 'gpugauge mark' only",
              file->bad_lines);
    unlink(file->path);
    fclose(file->stream);
    if (file->sweeper > 0 && kill(file->sweeper, SIGKILL) == 0)
        waitpid(file->sweeper, NULL, 0);
    *file = (struct marks_file){ 0 };
}
