#include "gpugauge/run_child.h"

#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/command.h"
#include "os/clock.h"
#include "os/error.h"
#include "os/text.h"

enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127, EXIT_SIGNAL_BASE = 128 };

static const int stop_signals[] = { SIGTSTP, SIGTTIN, SIGTTOU };
static const int other_signals[] = { SIGCHLD, SIGHUP,  SIGINT,  SIGQUIT,  SIGTERM, SIGUSR1,
                                     SIGUSR2, SIGALRM, SIGCONT, SIGWINCH, SIGURG,  SIGXCPU };

/* Signals come through a pipe, because a vendor's threads may be the ones that take them. */
static int signal_pipe[2];

static void note_signal(int number, siginfo_t *information, void *context)
{
    int saved_errno = errno;

    (void)number;
    (void)context;
    (void)!write(signal_pipe[1], information, sizeof(*information));
    errno = saved_errno;
}

static void catch_signals(const int *numbers, size_t count)
{
    const struct sigaction action = { .sa_sigaction = note_signal,
                                      .sa_flags = SA_SIGINFO | SA_RESTART };
    sigset_t caught;

    sigemptyset(&caught);
    for (size_t i = 0; i < count; i++) {
        sigaction(numbers[i], &action, NULL);
        sigaddset(&caught, numbers[i]);
    }
    pthread_sigmask(SIG_UNBLOCK, &caught, NULL);
}

static void take_default_action(int number)
{
    signal(number, SIG_DFL);
    raise(number);
}

void reserve_standard_streams(void)
{
    int fd;

    while ((fd = open("/dev/null", O_RDWR | O_CLOEXEC)) >= 0 && fd <= STDERR_FILENO)
        continue;
    if (fd >= 0)
        close(fd);
}

/* The gate closes when the command starts, or else it carries the reason back. */
_Noreturn static void become_command(char *const *arguments, int gate)
{
    char go;
    ssize_t length = read(gate, &go, 1);

    if (length == 1)
        execvp(arguments[0], arguments);
    if (length != 0)
        send(gate, &errno, sizeof(errno), MSG_NOSIGNAL);
    _exit(EXIT_CANNOT_RUN);
}

void child_fork(struct child *child, char *const *arguments)
{
    int gate[2];

    *child = (struct child){ .arguments = arguments };
    witness_start(&child->witness);
    if (pipe2(signal_pipe, O_CLOEXEC | O_NONBLOCK) != 0 ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate) != 0 || (child->pid = fork()) < 0)
        err(EXIT_FAILURE, "cannot start the command");
    close(gate[child->pid == 0 ? 0 : 1]);
    if (child->pid == 0)
        become_command(arguments, gate[1]);
    child->gate = gate[0];
    signal(SIGCHLD, SIG_DFL); /* If it were ignored, the command's status would be lost. */
    signal(SIGPIPE, SIG_IGN); /* So it would be if a report that nobody reads killed us. */
    signal(SIGXFSZ, SIG_IGN);
}

/* The file that execvp() takes a name for, or -1. */
static int open_program(const char *name)
{
    if (strchr(name, '/'))
        return open(name, O_RDONLY | O_CLOEXEC);

    const char *variable = getenv("PATH");
    char *folders = strdupa(variable ? variable : "/bin:/usr/bin");
    char path[PATH_MAX];

    for (const char *folder; *name && (folder = strsep(&folders, ":"));) {
        text_format(path, sizeof(path), "%s/%s", *folder ? folder : ".", name);
        if (access(path, X_OK) == 0)
            return open(path, O_RDONLY | O_CLOEXEC);
    }
    return -1;
}

/* The kernel says "no such file" of a program that is there, if what should run it is not. */
static void explain_failure(const char *name, int cause)
{
    char head[256] = "";
    int fd = cause == ENOENT ? open_program(name) : -1;

    if (fd < 0) {
        error_set_errno(cause, "cannot run '%s'", name);
        return;
    }

    bool is_script = read(fd, head, sizeof(head) - 1) > 0 && text_after(head, "#!");
    const char *interpreter = head + 2 + strspn(head + 2, " \t");
    int length = (int)strcspn(interpreter, " \t\r\n");

    close(fd);
    if (!is_script)
        error_set("cannot run '%s': its interpreter, the dynamic loader, is missing", name);
    else if (interpreter[length] == '\r')
        error_set("cannot run '%s': its interpreter '%.*s\\r' is missing; change its line endings "
                  "from CRLF to LF",
                  name, length, interpreter);
    else
        error_set("cannot run '%s': its interpreter '%.*s' is missing", name, length, interpreter);
}

int child_release(struct child *child)
{
    int cause = 0;

    catch_signals(stop_signals, ARRAY_LEN(stop_signals));
    catch_signals(other_signals, ARRAY_LEN(other_signals));
    if (write(child->gate, "", 1) == 1 ||
        errno == EPIPE) /* One that has ended may have said why. */
        (void)!read(child->gate, &cause, sizeof(cause));
    else
        cause = errno;
    close(child->gate);
    if (!cause)
        return EXIT_SUCCESS;
    while (!child_wait(child, SECOND))
        continue;
    explain_failure(child->arguments[0], cause);
    command_fail();
    return cause == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

static bool is_stop_signal(int number)
{
    for (size_t i = 0; i < ARRAY_LEN(stop_signals); i++) {
        if (number == stop_signals[i])
            return true;
    }
    return false;
}

static bool went_to_group(struct child *child, const siginfo_t *information)
{
    int number = information->si_signo;

    /* A witness forgets a stop at a continue, and the reverse. Twice does these no harm. */
    bool was_seen = number != SIGCONT && !is_stop_signal(number) &&
                    witness_has_seen(&child->witness, information);

    if (information->si_code != SI_KERNEL)
        return was_seen;

    /* A terminal signals the whole group, except that it hangs up on the session's leader alone. */
    return number != SIGALRM && ((number != SIGHUP && number != SIGCONT) || getsid(0) != getpid());
}

static bool has_reached_child(struct child *child, const siginfo_t *information)
{
    return (went_to_group(child, information) && getpgid(child->pid) == getpgrp()) ||
           information->si_pid == child->pid;
}

static void pass_signals_on(struct child *child)
{
    siginfo_t information;

    while (read(signal_pipe[0], &information, sizeof(information)) == sizeof(information)) {
        int number = information.si_signo;

        if (number != SIGCHLD && !has_reached_child(child, &information))
            kill(child->pid, number);
        if (number == SIGINT && information.si_code == SI_KERNEL)
            child->interrupted = true;
        if (number == SIGCONT)
            child->stop_signal = 0;
        if (is_stop_signal(number))
            child->stop_signal = number;
    }
}

/* The shell learns that its job has stopped only from us. */
static void stop_with_child(struct child *child)
{
    int number = child->stop_signal;

    child->stop_signal = 0;
    take_default_action(number);
    catch_signals(&number, 1);
}

bool child_wait(struct child *child, int64_t timeout_ns)
{
    struct pollfd signals = { .fd = signal_pipe[0], .events = POLLIN };

    poll(&signals, 1, (int)(timeout_ns / MILLISECOND));
    pass_signals_on(child);
    while (waitpid(child->pid, &child->wait_status, WNOHANG | WUNTRACED | WCONTINUED) > 0) {
        child->stopped = WIFSTOPPED(child->wait_status);
        if (!WIFEXITED(child->wait_status) && !WIFSIGNALED(child->wait_status))
            continue;
        witness_stop(&child->witness);

        /* The others stay caught, so that a late SIGTERM does not cost the report. */
        for (size_t i = 0; i < ARRAY_LEN(stop_signals); i++)
            signal(stop_signals[i], SIG_DFL);
        return true;
    }
    if (child->stopped && child->stop_signal)
        stop_with_child(child);
    return false;
}

int child_get_status(const struct child *child)
{
    return WIFSIGNALED(child->wait_status) ? EXIT_SIGNAL_BASE + WTERMSIG(child->wait_status)
                                           : WEXITSTATUS(child->wait_status);
}

void child_follow_interrupt(const struct child *child)
{
    if (child->interrupted && WIFSIGNALED(child->wait_status) &&
        WTERMSIG(child->wait_status) == SIGINT)
        take_default_action(SIGINT);
}
