#include "clocks/guardian.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "os/clock.h"
#include "os/confine.h"
#include "os/file.h"
#include "os/text.h"
#include "sampling/context.h"

/* Its own deadlines are shorter. These are for a guardian that has been stopped. */
#define LOCK_DEADLINE (120 * SECOND)
#define REPLY_DEADLINE (15 * SECOND)

/* Returns an errno value. It starts out of reach of whatever is sent to our process group. */
static int spawn(char *const *arguments, int socket, pid_t *pid)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t all;
    int cause;

    sigfillset(&all);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
    posix_spawn_file_actions_init(&actions);
    if (!(cause = posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO)) &&
        !(cause = posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY,
                                                   0)) &&
        !(cause = posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO)))
        cause = posix_spawn(pid, arguments[0], &actions, &attributes, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return cause;
}

static int await_reply(int fd, int request, int64_t patience, struct reply *reply, bool *gone)
{
    int64_t deadline = gpugauge_now() + patience;

    for (int64_t left; (left = deadline - gpugauge_now()) > 0;) {
        if (poll(&(struct pollfd){ fd, POLLIN }, 1, (int)(left / MILLISECOND) + 1) <= 0)
            continue;

        ssize_t length = recv(fd, reply, sizeof(*reply), 0);

        if (length < 0 && errno != ECONNRESET)
            continue;
        if ((*gone = length != sizeof(*reply)))
            return fail(GPUGAUGE_E_LOST, "the guardian of the clock lock has gone");
        reply->message[sizeof(reply->message) - 1] = '\0';
        if (reply->request == request)
            return reply->status ? fail(reply->status, "%s", reply->message) : GPUGAUGE_OK;
    }
    return fail(GPUGAUGE_E_TIMEOUT, "the guardian of the clock lock does not answer");
}

static int launch(char *const *arguments, int *fd)
{
    int ends[2];
    pid_t pid = 0;

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return fail_errno(GPUGAUGE_E_SYSTEM, "cannot start %s", arguments[0]);
    *fd = ends[0];

    int cause = spawn(arguments, ends[1], &pid);

    file_close(&ends[1]);
    if (cause) {
        error_set_errno(cause, "cannot start %s", arguments[0]);
        return GPUGAUGE_E_SYSTEM;
    }
    /* It goes on in a child of its own, so our host is left with none to wait for. */
    TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
    return GPUGAUGE_OK;
}

int guardian_start(const struct device_list *gpus, uint32_t mhz, int *fd, struct reply *reply)
{
    const struct machine *machine = &gpus->items[0]->context->machine;
    char program[PATH_MAX];
    char version[] = GPUGAUGE_VERSION;
    char owner[16];
    char frequency[16];
    char root[PATH_MAX] = "";
    char *arguments[ARGUMENT_GPUS + LOCK_MOST_GPUS + 1] = { program, version, owner, frequency,
                                                            root };
    bool gone;
    int status = guardian_find(program);

    if (status)
        return status;
    /* The path that the root was opened by may lead elsewhere by now. */
    if (machine->root_path && !descriptor_get_path(machine->root, root))
        return fail_errno(GPUGAUGE_E_SYSTEM, "cannot find %s again", machine->root_path);
    text_format(owner, sizeof(owner), "%d", getpid());
    text_format(frequency, sizeof(frequency), "%u", mhz);
    for (size_t i = 0; i < gpus->count; i++)
        arguments[ARGUMENT_GPUS + i] = gpus->items[i]->pci;
    status = launch(arguments, fd);
    return status ? status : await_reply(*fd, REQUEST_LOCK, LOCK_DEADLINE, reply, &gone);
}

int guardian_ask(int fd, char request, bool *gone)
{
    struct reply reply;

    *gone = false;
    /* One that has gone may have left its reply. */
    if (send(fd, &request, 1, MSG_NOSIGNAL | MSG_DONTWAIT) < 0 && errno != EPIPE &&
        errno != ECONNRESET)
        return fail_errno(GPUGAUGE_E_SYSTEM, "cannot reach the guardian of the clock lock");
    return await_reply(fd, request, REPLY_DEADLINE, &reply, gone);
}
