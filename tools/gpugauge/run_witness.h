/*
 * Nothing in a signal says whether it was sent to `run` alone, or to the command as well: through
 * their process group, or to each process of a job in turn. So an idle process stands beside the
 * command, and bears witness. It is another program, out of the way of pkill and pidof.
 */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <sys/types.h>

struct witness {
    pid_t pid; /* 0 if there is none. */
    int line;
};

void witness_start(struct witness *witness);
void witness_stop(struct witness *witness);

/* Ask once for each signal that we get. False in any doubt, so that a signal is never lost. */
bool witness_has_seen(struct witness *witness, const siginfo_t *information);
