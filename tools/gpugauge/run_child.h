/*
 * The command that `run` measures. It is forked before anything else happens, and held, so that it
 * inherits no descriptor, signal handler or other trace of the vendors' libraries.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "gpugauge/run_witness.h"

struct child {
    char *const *arguments;
    pid_t pid;
    int gate;
    struct witness witness;
    int stop_signal; /* One that we got, and will obey once the command has. */
    bool stopped;
    bool interrupted; /* From the terminal. */
    int wait_status;
};

/* Fill those of the standard descriptors that are closed, for this process only. Do this first. */
void reserve_standard_streams(void);

/* Exits if it cannot. A child that is never released ends when we do, and runs nothing. */
void child_fork(struct child *child, char *const *arguments);

/* Run the command. Returns 0, or after printing the cause 126 or 127, as a shell does. */
int child_release(struct child *child);

/* Pass signals on, until the command has ended (true) or the time is up. */
bool child_wait(struct child *child, int64_t timeout_ns);

/* Its exit status, as a shell gives it. */
int child_get_status(const struct child *child);

/* If Ctrl-C killed it, die the same way: only that stops the script or loop that runs us. */
void child_follow_interrupt(const struct child *child);
