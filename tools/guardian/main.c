/*
 * gpugauge-guardian takes a clock lock for the process that started it, and undoes the lock when
 * that process says so or ends. clocks/protocol.h has its arguments.
 */
#include <err.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "clocks/choice.h"
#include "clocks/holds.h"
#include "clocks/protocol.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/text.h"
#include "sampling/options.h"

#define UNDO_DEADLINE (3 * SECOND)

enum { EXIT_USAGE = 2 };

struct guardian {
    uint32_t owner_pid;
    uint32_t mhz;
    int owner;   /* A pidfd, which a forked child of the owner does not keep alive. */
    int signals; /* Those that ask us to end, as when a scheduler ends a job. */
    struct gpugauge_context *context;
    struct holds holds;
};

static bool send_reply(const struct holds *holds, int request, int status)
{
    struct reply reply = { .request = request, .status = status };

    if (status)
        text_copy(reply.message, sizeof(reply.message), gpugauge_error_message());
    for (size_t i = 0; !status && request == REQUEST_LOCK && i < holds->count; i++)
        reply.methods[i] = (uint8_t)holds->items[i].journal.record.change.method;
    return send(STDIN_FILENO, &reply, sizeof(reply), MSG_NOSIGNAL | MSG_DONTWAIT) > 0;
}

static int parse_arguments(struct guardian *guardian, int argc, char **argv)
{
    uint64_t pid;
    uint64_t mhz;

    if (getauxval(AT_SECURE))
        return fail(GPUGAUGE_E_PERMISSION,
                    GUARDIAN_NAME " does not run setuid or with capabilities");
    if (argc <= ARGUMENT_GPUS || argc > ARGUMENT_GPUS + LOCK_MOST_GPUS ||
        strcmp(argv[ARGUMENT_VERSION], GPUGAUGE_VERSION) != 0 ||
        !text_to_u64(argv[ARGUMENT_OWNER], 10, &pid) || !text_to_u64(argv[ARGUMENT_MHZ], 10, &mhz))
        return fail(GPUGAUGE_E_ARGUMENT, "%s is of version %s, and the library of another", argv[0],
                    GPUGAUGE_VERSION);
    guardian->owner_pid = (uint32_t)pid;
    guardian->mhz = (uint32_t)mhz;
    return GPUGAUGE_OK;
}

/* Otherwise the owner's pipes and sockets would stay open for as long as we live. */
static void close_inherited_files(void)
{
    struct listing files;
    uint64_t fd;

    listing_read(AT_FDCWD, "/proc/self/fd", &files);
    for (size_t i = 0; i < files.count; i++) {
        if (text_to_u64(files.entries[i]->d_name, 10, &fd) && fd > STDERR_FILENO)
            close((int)fd);
    }
    listing_free(&files);
}

/* Returns in a process that is no child of the owner's, with every signal blocked. */
static int detach(struct guardian *guardian)
{
    sigset_t signals;

    sigfillset(&signals);
    sigprocmask(SIG_SETMASK, &signals, NULL);
    close_inherited_files();
    if ((guardian->owner = (int)syscall(SYS_pidfd_open, guardian->owner_pid, 0)) < 0)
        return fail_errno(GPUGAUGE_E_UNSUPPORTED, "a clock lock needs pidfd_open, from Linux 5.3");
    /* While it is still our parent, its pid cannot have passed to another. */
    if ((uint32_t)getppid() != guardian->owner_pid)
        return fail(GPUGAUGE_E_ARGUMENT,
                    "the owner of a clock lock must start its guardian itself");

    pid_t child = fork();

    if (child > 0)
        _exit(EXIT_SUCCESS);
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGHUP);
    sigaddset(&signals, SIGQUIT);
    if (child < 0 || (guardian->signals = signalfd(-1, &signals, SFD_CLOEXEC)) < 0)
        return fail_errno(GPUGAUGE_E_SYSTEM, "cannot start the guardian of the clock lock");
    return GPUGAUGE_OK;
}

/* The owner's next request, where its end or a signal counts as a release. -1 if time runs out. */
static int await_request(const struct guardian *guardian, int timeout_ms)
{
    struct pollfd events[] = { { STDIN_FILENO, POLLIN },
                               { guardian->owner, POLLIN },
                               { guardian->signals, POLLIN } };
    char request;

    if (poll(events, ARRAY_LEN(events), timeout_ms) <= 0)
        return -1;
    if (events[1].revents || events[2].revents || recv(STDIN_FILENO, &request, 1, 0) != 1)
        return REQUEST_RELEASE;
    return request;
}

static int find_gpus(struct guardian *guardian, char **argv, struct device_list *gpus)
{
    const struct gpugauge_options options = { .root = *argv[ARGUMENT_ROOT] ? argv[ARGUMENT_ROOT]
                                                                           : NULL };

    unsetenv("CUDA_VISIBLE_DEVICES"); /* It could hide from NvPerf a GPU that was named. */

    int status = gpugauge_context_open(&options, &guardian->context);

    if (!status)
        status = choice_check_writable(guardian->context);
    for (char **address = &argv[ARGUMENT_GPUS]; !status && *address; address++) {
        const struct gpugauge_device *device;

        if (!(status = gpugauge_context_find_device(guardian->context, *address, &device)))
            status = device_list_add(gpus, device_physical(device));
    }
    return status;
}

static int take_lock(struct guardian *guardian, char **argv)
{
    struct device_list gpus = { 0 };
    int status = find_gpus(guardian, argv, &gpus);

    if (!status)
        status = holds_prepare(&guardian->holds, &gpus, guardian->mhz, guardian->owner_pid);
    device_list_clear(&gpus);
    if (!status && await_request(guardian, 0) == REQUEST_RELEASE) /* That can take seconds. */
        status = fail(GPUGAUGE_E_LOST, "the guardian of the clock lock was told to end");
    return status ? status : holds_apply(&guardian->holds);
}

/* A reply that cannot be sent ends the lock too, or the owner would wait for it. */
static void keep_lock(struct guardian *guardian)
{
    bool answered = send_reply(&guardian->holds, REQUEST_LOCK, GPUGAUGE_OK);

    for (int request; answered && (request = await_request(guardian, -1)) != REQUEST_RELEASE;) {
        if (request == REQUEST_CHECK)
            answered = send_reply(&guardian->holds, request, holds_check(&guardian->holds));
    }
}

/* Undo the lock or what there is of it, and only then answer. We outlast a driver that hangs. */
static void end_lock(struct guardian *guardian, int lock_status)
{
    char cause[ERROR_MESSAGE_SIZE];

    text_copy(cause, sizeof(cause), gpugauge_error_message());

    int status = holds_undo(&guardian->holds, gpugauge_now() + UNDO_DEADLINE);

    if (lock_status) {
        error_set("%s%s%s", cause, status ? "; " : "", status ? gpugauge_error_message() : "");
        send_reply(&guardian->holds, REQUEST_LOCK, lock_status);
    } else {
        send_reply(&guardian->holds, REQUEST_RELEASE,
                   status == GPUGAUGE_E_PENDING ? GPUGAUGE_E_TIMEOUT : status);
    }
    if (status == GPUGAUGE_E_PENDING)
        holds_undo(&guardian->holds, NEVER);
}

int main(int argc, char **argv)
{
    struct guardian guardian = { 0 };
    int type = 0;

    getsockopt(STDIN_FILENO, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){ sizeof(type) });
    if (type != SOCK_SEQPACKET)
        errx(EXIT_USAGE, "this is the library's own helper; try 'gpugauge run --lock-clocks'");

    int status = parse_arguments(&guardian, argc, argv);

    if (!status)
        status = detach(&guardian);
    if (!status)
        status = take_lock(&guardian, argv);
    if (!status)
        keep_lock(&guardian);
    end_lock(&guardian, status);
    gpugauge_context_close(guardian.context);
    return status ? EXIT_FAILURE : EXIT_SUCCESS;
}
