#include "cli/session.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/machine_options.h"
#include "os/clock.h"
#include "output/clean.h"
#include "output/table.h"
#include "sampling/context.h"
#include "sampling/snapshot.h"

replay_opener *session_replay_opener;

static void say_what_is_slow(union sigval unused)
{
    (void)unused;
    fputs("gpugauge: waiting for the GPU driver to start; without persistence mode, NVIDIA's "
          "takes seconds a card\n",
          stderr);
}

/* Tell a terminal, if opening takes long enough for someone to wonder. */
static int open_context(const struct gpugauge_options *options, struct gpugauge_context **context)
{
    struct sigevent event = { .sigev_notify = SIGEV_THREAD,
                              .sigev_notify_function = say_what_is_slow };
    const struct itimerspec patience = { .it_value = { .tv_sec = 1, .tv_nsec = SECOND / 2 } };
    timer_t timer;
    bool armed = isatty(STDERR_FILENO) && timer_create(CLOCK_MONOTONIC, &event, &timer) == 0;

    if (armed)
        timer_settime(timer, 0, &patience, NULL);

    int status = gpugauge_context_open(options, context);

    if (armed)
        timer_delete(timer);
    return status;
}

int session_open(struct session *session)
{
    struct gpugauge_options *options = NULL;
    int status = machine_options_new(&options);

    if (!status && shared.replay)
        status = session_replay_opener(shared.replay, options, &session->context, &session->replay);
    else if (!status)
        status = open_context(options, &session->context);
    gpugauge_options_free(options);
    if (status)
        return command_fail();

    session->context->machine.is_own_process = true;
    status = gpugauge_context_check_drivers(session->context);
    if (status && status != GPUGAUGE_E_NOT_FOUND)
        command_fail();
    return EXIT_SUCCESS;
}

int session_fail_selection(const struct session *session, int status)
{
    bool misnamed =
        shared.devices && (status == GPUGAUGE_E_NOT_FOUND || status == GPUGAUGE_E_ARGUMENT);

    command_fail();
    return misnamed && gpugauge_context_get_device(session->context, 0) ? EXIT_USAGE : EXIT_FAILURE;
}

int session_watch(struct session *session, const char *metrics, int64_t period_ns)
{
    struct selection selection;

    if (!session->context && session_open(session))
        return EXIT_FAILURE;

    int status = selection_parse(&selection, session->context, shared.devices, metrics);

    if (!status && selection.devices.count == 0)
        status = selection_fail_empty(session->context, shared.devices);
    selection_clear(&selection);
    if (status)
        return session_fail_selection(session, status);
    if (gpugauge_watch_open(session->context, shared.devices, metrics, period_ns,
                            &session->watch) ||
        gpugauge_watch_set_history(session->watch, NEVER, session->history))
        return command_fail();
    return EXIT_SUCCESS;
}

int session_sample(struct session *session, const struct gpugauge_snapshot **snapshot)
{
    if (gpugauge_watch_wait(session->watch, NEVER) ||
        gpugauge_watch_get_latest(session->watch, snapshot))
        return command_fail();
    return EXIT_SUCCESS;
}

static bool awaits_a_rate(const struct gpugauge_snapshot *snapshot)
{
    for (size_t i = 0; i < snapshot->count; i++) {
        const struct gpugauge_reading *reading = &snapshot->readings[i];

        if (reading->status == GPUGAUGE_E_PENDING && reading->metric->is_rate)
            return true;
    }
    return false;
}

int session_sample_rates(struct session *session, const struct gpugauge_snapshot **snapshot)
{
    int64_t give_up = gpugauge_now() + DRIVER_DEADLINE;
    int status;

    do {
        status = session_sample(session, snapshot);
    } while (!status && awaits_a_rate(*snapshot) && gpugauge_now() < give_up);
    return status;
}

int64_t session_get_end(const struct session *session)
{
    if (!session->replay)
        return NEVER;
    return session->replay->failed ? 0 : session->replay->end_ns;
}

void session_print_notice(const struct session *session)
{
    if (shared.format == FORMAT_TABLE && session->replay) {
        char *notice = clean_text(session->replay->notice, CLEAN_CONTROLS);

        printf("%s%s%s\n", color_code(stdout, COLOR_WARNING), notice,
               color_code(stdout, COLOR_NONE));
        free(notice);
    }
    if (shared.format == FORMAT_TABLE && gpugauge_context_is_simulated(session->context))
        printf("%s" SIMULATED_NOTICE "%s\n", color_code(stdout, COLOR_WARNING),
               color_code(stdout, COLOR_NONE));
}

int session_close(struct session *session, int status)
{
    fflush(stdout);
    if (!status && session->replay && session->replay->failed)
        status = EXIT_FAILURE;
    gpugauge_context_close(session->context);
    gpugauge_watch_close(session->watch);
    *session = (struct session){ 0 };
    return status;
}
