/*
 * lock_owner DEVICES HERTZ: takes a lock, and then obeys its input. After each step it prints the
 * status and any message. "-" stands for no DEVICES.
 */
#include <gpugauge.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static int say(int status)
{
    printf("%s %s\n", gpugauge_status_name(status), status ? gpugauge_error_message() : "");
    fflush(stdout);
    return status;
}

/* The child either releases its copy of the lock, or keeps it until the input ends. */
static void fork_child(struct gpugauge_lock *lock, bool releases)
{
    char byte;

    if (fork() != 0)
        return;
    say(gpugauge_lock_check(lock));
    if (releases)
        say(gpugauge_lock_release(lock));
    while (!releases && read(STDIN_FILENO, &byte, 1) > 0)
        continue;
    _exit(EXIT_SUCCESS);
}

int main(int argc, char **argv)
{
    struct gpugauge_context *context = NULL;
    struct gpugauge_lock *lock = NULL;
    char line[32];

    if (argc != 3)
        return EXIT_FAILURE;

    const char *devices = strcmp(argv[1], "-") == 0 ? NULL : argv[1];
    int status = gpugauge_context_open(NULL, &context);

    say(status ? status : gpugauge_lock_acquire(context, devices, strtod(argv[2], NULL), &lock));
    gpugauge_context_close(context); /* Objects may be closed in any order. */
    while (lock && fgets(line, sizeof(line), stdin)) {
        if (strcmp(line, "check\n") == 0) {
            say(gpugauge_lock_check(lock));
        } else if (strcmp(line, "release\n") == 0) {
            say(gpugauge_lock_release(lock));
            lock = NULL;
        } else if (strcmp(line, "children\n") == 0) {
            puts(waitpid(-1, NULL, WNOHANG) < 0 ? "none" : "some");
            fflush(stdout);
        } else if (strcmp(line, "exec\n") == 0) {
            execlp("cat", "cat", NULL);
        } else {
            fork_child(lock, strcmp(line, "fork and release\n") == 0);
        }
    }
    return gpugauge_lock_release(lock) ? EXIT_FAILURE : EXIT_SUCCESS;
}
