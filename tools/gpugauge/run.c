#include <stdlib.h>
#include <string.h>

#include "cli/session.h"
#include "gpugauge/commands.h"
#include "gpugauge/run_child.h"
#include "gpugauge/run_lock.h"
#include "gpugauge/run_marks.h"
#include "gpugauge/run_output.h"
#include "gpugauge/run_phases.h"
#include "gpugauge/run_record.h"
#include "os/clock.h"
#include "os/error.h"
#include "output/human.h"

/* Well within the time for which a meter can still place an edge. */
#define MARKS_PERIOD (250 * MILLISECOND)

enum { KEY_REQUIRE_STEADY = 0x100, KEY_LOCK_CLOCKS };

static char **arguments;
static const char *output_pattern; /* NULL unless it is given. */
static bool require_steady;

struct run {
    struct child child;
    struct marks_file marks;
    struct session session;
    struct run_lock lock;
    struct gpugauge_meter *meter; /* NULL if there is nothing to measure. */
    struct phases phases;
    struct run_record record;
    struct run_output output;
};

/* Having no GPU is no reason to hold the command back, but asking for the wrong one is. */
static int open_meter(struct run *run)
{
    int status = gpugauge_meter_open(run->session.context, shared.devices, shared.metrics,
                                     GPUGAUGE_PERIOD_DEFAULT, &run->meter);

    if (status && session_fail_selection(&run->session, status) == EXIT_USAGE)
        return EXIT_USAGE;
    return EXIT_SUCCESS;
}

static void take_marks(struct run *run)
{
    int64_t now = gpugauge_now(); /* A mark that is not there yet will be later than this. */
    struct mark mark;

    while (marks_file_next(&run->marks, &mark))
        phases_take_mark(&run->phases, &mark);
    run_lock_follow(&run->lock, now);
    run_record_follow(&run->record, &run->phases);
}

/* Its arguments stay out of the report, which should be safe to share. */
static const char *get_command_name(void)
{
    return *basename(arguments[0]) ? basename(arguments[0]) : "command";
}

/* Fails only if the command could not be started. */
static int measure(struct run *run)
{
    run->phases.meter = run->meter;
    run->phases.lock = &run->lock;
    phases_begin(&run->phases, get_command_name(), gpugauge_now());

    int status = child_release(&run->child);

    if (status)
        return status;

    /* Only now, so that a command which cannot run replaces nothing. The meter has the readings. */
    run_output_start(&run->output);
    run_record_start(&run->record, run->meter);
    run_record_follow(&run->record, &run->phases);
    while (!child_wait(&run->child, MARKS_PERIOD))
        take_marks(run);

    int64_t end = gpugauge_now();

    take_marks(run);
    marks_file_close(&run->marks);
    phases_end(&run->phases, end, run_lock_judge(&run->lock));
    return EXIT_SUCCESS;
}

static int print_report(struct run *run, const struct gpugauge_result *const *results)
{
    const struct report report = { .regions = results,
                                   .region_count = run->phases.count,
                                   .host = human_host(),
                                   .metrics = shared.metrics,
                                   .simulated =
                                       gpugauge_context_is_simulated(run->session.context) };

    return run_output_print(&run->output, &report);
}

/* Once there are marks, set-up and the like outside them do not count. A failed lock does. */
static int check_steady(const struct run *run, const struct gpugauge_result *const *results)
{
    const struct phases *phases = &run->phases;

    for (size_t i = phases->count > 1 && !run->lock.failed ? 1 : 0; i < phases->count; i++) {
        if (results[i]->verdict == GPUGAUGE_VERDICT_STEADY)
            continue;
        error_set("'%s' is %s: %s", results[i]->name, gpugauge_verdict_name(results[i]->verdict),
                  results[i]->reasons[0]->text);
        if (output_pattern) /* Otherwise the report has just said so. */
            command_fail();
        return EXIT_CHECK_FAILED;
    }
    return phases->left_out > 0 ? EXIT_CHECK_FAILED : EXIT_SUCCESS;
}

/* Returns the exit status, in which the command's own failure comes first. */
static int conclude(struct run *run)
{
    const struct gpugauge_result **results;
    int status = phases_get_results(&run->phases, &results) ? command_fail() : EXIT_SUCCESS;
    int release_status = run_lock_release(&run->lock);

    if (!status)
        run_record_settle(&run->record, &run->phases, results);
    run_record_finish(&run->record); /* Before the report, whose reader may go away. */
    if (!status)
        status = print_report(run, results);
    if (!status)
        status = release_status;
    if (!status && require_steady)
        status = check_steady(run, results);
    free(results);
    return child_get_status(&run->child) ? child_get_status(&run->child) : status;
}

static int run_and_report(void)
{
    struct run run = { 0 };

    reserve_standard_streams();
    marks_file_open(&run.marks);
    child_fork(&run.child, arguments);

    int status = session_open(&run.session);

    if (!status)
        status = run_lock_acquire(&run.lock, &run.session);
    if (!status)
        status = open_meter(&run);
    if (!status)
        status = run_output_open(&run.output, output_pattern);
    if (!status)
        status = measure(&run);
    if (!status)
        status = conclude(&run);
    marks_file_close(&run.marks);
    run_record_finish(&run.record);
    run_output_close(&run.output);
    phases_clear(&run.phases);
    gpugauge_meter_close(run.meter);
    run_lock_clear(&run.lock);
    session_close(&run.session, status);
    child_follow_interrupt(&run.child);
    return status;
}

static error_t parse(int key, char *text, struct argp_state *state)
{
    switch (key) {
    case 'o':
        output_pattern = command_parse_file_name(state, text);
        return 0;
    case KEY_LOCK_CLOCKS:
        run_lock_parse(state, text);
        return 0;
    case KEY_REQUIRE_STEADY:
        require_steady = true;
        return 0;
    case ARGP_KEY_ARG: /* From here on, every argument is the command's. */
        arguments = &state->argv[state->next - 1];
        state->next = state->argc;
        return 0;
    case ARGP_KEY_NO_ARGS:
        argp_error(state, "give a command to run, as in: gpugauge run -- python train.py");
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

const struct command run_command = {
    .name = "run",
    .summary = "Run a command, and report what the GPUs did meanwhile",
    .arguments = "[--] COMMAND [ARGUMENT...]",
    .help =
        "Run COMMAND and report its time, the energy of the GPUs that it could use, and whether "
        "the run can be trusted. The report goes to standard error, and the exit status is the "
        "command's.\v"
        "Examples:\n"
        "  gpugauge run -- python train.py\n"
        "  gpugauge run -d gpu0 --lock-clocks --require-steady -- ./benchmark\n"
        "  gpugauge run --json -o report.json -- ./job.sh\n"
        "  srun gpugauge run --record job-%j-%h.db -- ./job.sh",
    .takes = (TAKES_ALL & ~TAKES_REPLAY) | TAKES_RECORD,
    .options =
        (const struct argp_option[]){
            { "output", 'o', "FILE", 0,
              "Write the report to FILE, named as for --record, or with - to standard output" },
            { "lock-clocks", KEY_LOCK_CLOCKS, "MHZ", OPTION_ARG_OPTIONAL,
              "Hold the core clocks at MHZ, or else at the vendor's rated level, until the run "
              "ends" },
            { "require-steady", KEY_REQUIRE_STEADY, NULL, 0,
              "Exit with 3 unless the run, or else each of its marked regions, is steady" },
            { 0 },
        },
    .parse = parse,
    .run = run_and_report,
};
