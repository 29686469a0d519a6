#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "gpugauge/commands.h"
#include "os/clock.h"
#include "os/error.h"
#include "output/memory.h"
#include "recording/job.h"
#include "recording/recording.h"
#include "recording/smi_log.h"
#include "timeline/html.h"
#include "timeline/perfetto.h"
#include "timeline/samples.h"

enum { KEY_FROM = 0x100, KEY_TO, KEY_MODEL, KEY_HTML, KEY_PERFETTO, KEY_SUMMARY };

static struct job_request asked = { .to_ns = NEVER };
static size_t path_capacity;
static bool wants_summary;

/* The files that can be written besides the report. */
enum { EXPORT_HTML, EXPORT_PERFETTO, EXPORT_COUNT };

struct extra_file {
    struct timeline_writer *(*start)(const struct timeline *timeline, FILE *stream);
    const char *path; /* NULL unless it is asked for. */
    FILE *stream;
};

static struct extra_file exports[EXPORT_COUNT] = {
    [EXPORT_HTML] = { html_start },
    [EXPORT_PERFETTO] = { perfetto_start },
};

/* `report --perfetto a.db b.db` must not cost a measurement. */
static bool holds_readings(const char *path)
{
    struct stat target;
    struct stat input;

    if (stat(path, &target) != 0 || !S_ISREG(target.st_mode))
        return false;
    for (size_t i = 0; i < asked.path_count; i++) {
        if (stat(asked.paths[i], &input) == 0 && input.st_dev == target.st_dev &&
            input.st_ino == target.st_ino)
            return true;
    }
    return recording_is_database(path) || smi_log_is_log(path);
}

static int start_export(struct extra_file *export, struct job *job)
{
    if (holds_readings(export->path))
        return fail(GPUGAUGE_E_ARGUMENT, "%s holds readings, and so was not replaced",
                    export->path);
    if (!(export->stream = fopen(export->path, "we")))
        return fail_errno(GPUGAUGE_E_SYSTEM, "cannot write %s", export->path);
    job_add_writer(job, export->start(job_get_timeline(job), export->stream));
    return GPUGAUGE_OK;
}

/* Half a file would pass for a whole one, so after a failure there is none. */
static int finish_export(const struct extra_file *export, int status)
{
    struct stat file;
    bool failed = ferror(export->stream);

    if ((fclose(export->stream) != 0 || failed) && !status)
        status = fail_errno(GPUGAUGE_E_SYSTEM, "cannot write %s", export->path);
    if (status && lstat(export->path, &file) == 0 && S_ISREG(file.st_mode))
        remove(export->path);
    return status;
}

static int run(void)
{
    struct job *job = NULL;
    struct report report;

    asked.devices = shared.devices;
    asked.metrics = shared.metrics;

    int status = job_open(&asked, &job);

    /* A log is a CSV of samples already. */
    bool prints_samples =
        !status && shared.format == FORMAT_CSV && !wants_summary && job_get_timeline(job)->facts;

    for (size_t i = 0; !status && i < EXPORT_COUNT; i++)
        status = exports[i].path ? start_export(&exports[i], job) : GPUGAUGE_OK;
    if (!status && prints_samples)
        job_add_writer(job, samples_start(job_get_timeline(job), stdout));
    if (!status)
        status = job_analyse(job, !prints_samples || !isatty(STDOUT_FILENO), &report);
    if (!status && !prints_samples)
        report_print(&report, shared.format, stdout);
    job_close(job);
    for (size_t i = 0; i < EXPORT_COUNT; i++)
        status = exports[i].stream ? finish_export(&exports[i], status) : status;
    return status ? command_fail() : EXIT_SUCCESS;
}

static int64_t parse_start(struct argp_state *state, const char *text)
{
    char *unit;
    bool is_zero = strtod(text, &unit) == 0 && unit != text && !unit[strspn(unit, " dhimnsu")];

    return is_zero ? 0 : command_parse_duration(state, "--from", text);
}

static error_t parse(int key, char *text, struct argp_state *state)
{
    switch (key) {
    case KEY_FROM:
        asked.from_ns = parse_start(state, text);
        return 0;
    case KEY_TO:
        asked.to_ns = command_parse_duration(state, "--to", text);
        return 0;
    case KEY_MODEL:
        asked.model = text;
        return 0;
    case KEY_HTML:
    case KEY_PERFETTO:
        if (strcmp(text, "-") == 0)
            argp_error(state,
                       "--html and --perfetto need a file: the report is on standard output");
        exports[key == KEY_HTML ? EXPORT_HTML : EXPORT_PERFETTO].path = text;
        return 0;
    case KEY_SUMMARY:
        wants_summary = true;
        return 0;
    case ARGP_KEY_ARG:
        must_succeed(ARRAY_RESERVE(asked.paths, path_capacity, asked.path_count + 1));
        asked.paths[asked.path_count++] = text;
        return 0;
    case ARGP_KEY_END:
        if (asked.path_count == 0)
            argp_error(state, "name a file to report on, or - for standard input");
        if (asked.from_ns >= asked.to_ns)
            argp_error(state, "--from must be before --to");
        if (exports[EXPORT_HTML].path && exports[EXPORT_PERFETTO].path &&
            strcmp(exports[EXPORT_HTML].path, exports[EXPORT_PERFETTO].path) == 0)
            argp_error(state, "--html and --perfetto need a file each");
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

const struct command report_command = {
    .name = "report",
    .summary = "Report on what was recorded earlier",
    .arguments = "FILE...",
    .help = "Report the energy, the statistics and the verdict of recordings, or of nvidia-smi "
            "logs. Several files make one report, in which a GPU that has a UUID counts once. Of "
            "recordings, --format csv gives the samples.\v"
            "Examples:\n"
            "  gpugauge report train.db --html train.html\n"
            "  gpugauge report job-*.db --perfetto job.pftrace\n"
            "  nvidia-smi --query-gpu=timestamp,index,name,power.draw.instant \\\n"
            "             --format=csv -lms 20 > log.csv\n"
            "  gpugauge report log.csv\n"
            "  gpugauge report log.csv --from 12.5 --to 2m --json",
    .takes = TAKES_DEVICES | TAKES_METRICS | TAKES_FORMAT,
    .options =
        (const struct argp_option[]){
            { "from", KEY_FROM, "S", 0, "Start this many seconds after the first sample" },
            { "to", KEY_TO, "S", 0, "End this many seconds after the first sample" },
            { "model", KEY_MODEL, "NAME", 0, "The product, for a log that names no GPU" },
            { "html", KEY_HTML, "FILE", 0, "Also write a page with charts, which works offline" },
            { "perfetto", KEY_PERFETTO, "FILE", 0, "Also write a trace, for ui.perfetto.dev" },
            { "summary", KEY_SUMMARY, NULL, 0, "In CSV, a row for each region and device" },
            { 0 },
        },
    .parse = parse,
    .run = run,
};
