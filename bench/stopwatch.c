/*
 * stopwatch REPEATS COMMAND...: prints [[seconds, CPU seconds, peak bytes, reads], ...].
 * A child's peak memory is at least its parent's, so the parent must be this small.
 */
#include <err.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static double seconds_of(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

/* Calls of read() and its like, by this process and by the children that it has waited for. */
static long count_reads(void)
{
    char text[256] = "";
    int file = open("/proc/self/io", O_RDONLY | O_CLOEXEC);

    if (file < 0 || read(file, text, sizeof(text) - 1) < 0)
        err(1, "/proc/self/io");
    close(file);
    return strtol(strstr(text, "syscr:") + strlen("syscr:"), NULL, 10);
}

int main(int argc, char **argv)
{
    posix_spawn_file_actions_t quiet;

    if (argc < 3)
        errx(2, "usage: stopwatch REPEATS COMMAND...");
    posix_spawn_file_actions_init(&quiet);
    posix_spawn_file_actions_addopen(&quiet, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    for (long i = 0, repeats = strtol(argv[1], NULL, 10); i < repeats; i++) {
        long reads = count_reads() + 1; /* With the one that asked. */
        double start = now();
        struct rusage usage;
        pid_t child;
        int status;

        if (posix_spawnp(&child, argv[2], &quiet, NULL, &argv[2], environ) != 0 ||
            wait4(child, &status, 0, &usage) < 0 || status != 0)
            errx(1, "%s failed", argv[2]);

        double seconds = now() - start;

        printf("%c[%.9f, %.6f, %ld, %ld]", i > 0 ? ',' : '[', seconds,
               seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime), usage.ru_maxrss * 1024,
               count_reads() - reads);
    }
    puts("]");
    return 0;
}
