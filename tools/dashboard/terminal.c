#include "dashboard/terminal.h"

#include <curses.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cli/command.h"
#include "os/clock.h"
#include "os/error.h"

#define USE_WATCH "'gpugauge watch' prints rows instead"

static const int stopping_signals[] = { SIGINT, SIGTERM, SIGHUP };
static const int fatal_signals[] = { SIGQUIT, SIGABRT, SIGSEGV, SIGBUS,  SIGFPE,  SIGILL,
                                     SIGPIPE, SIGALRM, SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ };

static SCREEN *screen;
static sigset_t mask_outside;
static volatile sig_atomic_t is_stopping;

/* Messages would tear the screen and then vanish with it, so they wait in a file. */
static int real_stderr = -1;

static void hold_messages(void)
{
    int held = isatty(STDERR_FILENO) ? memfd_create("messages", MFD_CLOEXEC) : -1;

    if (held < 0)
        return;
    if ((real_stderr = dup(STDERR_FILENO)) >= 0)
        dup2(held, STDERR_FILENO);
    close(held);
}

static void release_messages(void)
{
    char text[1024];
    ssize_t size;

    if (real_stderr < 0)
        return;
    lseek(STDERR_FILENO, 0, SEEK_SET);
    do {
        size = read(STDERR_FILENO, text, sizeof(text));
    } while (size > 0 && write(real_stderr, text, (size_t)size) > 0);
    dup2(real_stderr, STDERR_FILENO);
    close(real_stderr);
    real_stderr = -1;
}

static void restore(void)
{
    if (screen)
        endwin();
    release_messages();
}

static void ask_to_stop(int signal)
{
    (void)signal;
    is_stopping = 1;
}

/* endwin() is not safe in a handler, but the program is lost anyway and the shell is not. */
static void restore_and_die(int signal)
{
    restore();
    raise(signal);
}

/* Those that end a wait are let in only during one, so that none comes just before it. */
static void catch_signals(void)
{
    const struct sigaction stop = { .sa_handler = ask_to_stop };
    const struct sigaction die = { .sa_handler = restore_and_die, .sa_flags = (int)SA_RESETHAND };
    sigset_t blocked;

    sigemptyset(&blocked);
    sigaddset(&blocked, SIGWINCH);
    for (size_t i = 0; i < ARRAY_LEN(stopping_signals); i++) {
        if (!command_ignores_hangup(stopping_signals[i]))
            sigaction(stopping_signals[i], &stop, NULL);
        sigaddset(&blocked, stopping_signals[i]);
    }
    for (size_t i = 0; i < ARRAY_LEN(fatal_signals); i++) {
        struct sigaction present;

        /* One that is ignored or handled, as by a vendor's library, is not fatal. */
        if (sigaction(fatal_signals[i], NULL, &present) == 0 && present.sa_handler == SIG_DFL)
            sigaction(fatal_signals[i], &die, NULL);
    }
    pthread_sigmask(SIG_BLOCK, &blocked, &mask_outside);
}

int terminal_check(void)
{
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        return fail(GPUGAUGE_E_UNSUPPORTED, "top needs a terminal; " USE_WATCH);
    return GPUGAUGE_OK;
}

int terminal_start(void)
{
    const char *type = getenv("TERM");

    if (atexit(restore) != 0 || at_quick_exit(restore) != 0)
        return fail_no_memory();
    catch_signals();
    screen = newterm(NULL, stdout, stdin);
    if (!screen || !tigetstr("cup")) {
        terminal_stop();
        return fail(GPUGAUGE_E_UNSUPPORTED,
                    "cannot draw on a terminal of type '%s': try TERM=xterm-256color; " USE_WATCH,
                    type ? type : "");
    }
    hold_messages();
    cbreak();
    noecho();
    curs_set(0);
    keypad(stdscr, true);
    nodelay(stdscr, true);
    set_escdelay(50);
    return GPUGAUGE_OK;
}

void terminal_stop(void)
{
    SCREEN *ended = screen;

    restore();
    screen = NULL;
    if (ended)
        delscreen(ended);
    pthread_sigmask(SIG_SETMASK, &mask_outside, NULL);
}

bool terminal_wait(int64_t deadline)
{
    struct pollfd keys = { STDIN_FILENO, POLLIN };
    int64_t left_ns = MAX(deadline - gpugauge_now(), 0);

    ppoll(&keys, 1, &(struct timespec){ left_ns / SECOND, left_ns % SECOND }, &mask_outside);
    return !is_stopping && !(keys.revents & (POLLHUP | POLLERR | POLLNVAL));
}
