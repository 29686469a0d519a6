/* gpugauge-witness idles beside the command of `gpugauge run`, and tells which signals reach it. */
#include <err.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "witness/protocol.h"

enum { EXIT_USAGE = 2 };

/* A blocked signal stays pending. One that goes to each process in turn may yet be on its way. */
static pid_t find_sender(int number)
{
    static const struct timespec grace = { .tv_nsec = 100000000 };
    siginfo_t information;
    sigset_t wanted;

    sigemptyset(&wanted);
    sigaddset(&wanted, number);
    return sigtimedwait(&wanted, &information, &grace) == number ? information.si_pid
                                                                 : WITNESS_NO_SENDER;
}

int main(int argc, char **argv)
{
    if (argc != 1 || strcmp(argv[0], WITNESS_NAME) != 0)
        errx(EXIT_USAGE, "this is a helper of 'gpugauge run'");
    prctl(PR_SET_NAME, WITNESS_NAME);
    for (int number; read(STDIN_FILENO, &number, sizeof(number)) == sizeof(number);) {
        pid_t sender = find_sender(number);

        send(STDIN_FILENO, &sender, sizeof(sender), MSG_NOSIGNAL);
    }
    return 0;
}
