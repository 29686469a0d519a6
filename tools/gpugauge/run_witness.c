#include "gpugauge/run_witness.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "os/text.h"
#include "witness/protocol.h"

enum { PATIENCE_SECONDS = 2 };

_Noreturn static void become_witness(int line)
{
    char path[PATH_MAX];
    sigset_t all;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, NULL);
    if (realpath("/proc/self/exe", path) && dup2(line, STDIN_FILENO) == STDIN_FILENO) {
        *strrchr(path, '/') = '\0';
        text_append(path, sizeof(path), "/" WITNESS_FILE);
        execl(path, WITNESS_NAME, NULL);
    }
    _exit(EXIT_FAILURE);
}

void witness_start(struct witness *witness)
{
    int line[2];

    *witness = (struct witness){ 0 };
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, line) != 0)
        return;

    pid_t pid = fork();

    if (pid == 0)
        become_witness(line[1]);
    close(line[1]);
    if (pid < 0) {
        close(line[0]);
        return;
    }
    setsockopt(line[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){ .tv_sec = PATIENCE_SECONDS },
               sizeof(struct timeval));
    *witness = (struct witness){ pid, line[0] };
}

void witness_stop(struct witness *witness)
{
    if (!witness->pid)
        return;
    kill(witness->pid, SIGKILL);
    waitpid(witness->pid, NULL, 0);
    close(witness->line);
    witness->pid = 0;
}

/* One that does not answer is dismissed: its answer could be taken for that to a later question. */
bool witness_has_seen(struct witness *witness, const siginfo_t *information)
{
    int number = information->si_signo;
    pid_t sender = WITNESS_NO_SENDER;

    if (witness->pid &&
        (send(witness->line, &number, sizeof(number), MSG_NOSIGNAL) != sizeof(number) ||
         TEMP_FAILURE_RETRY(read(witness->line, &sender, sizeof(sender))) != sizeof(sender)))
        witness_stop(witness);
    return sender == information->si_pid;
}
