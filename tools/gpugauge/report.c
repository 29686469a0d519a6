#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "gpugauge/commands.h"
#include "gpugauge/overwrite.h"
#include "os/clock.h"
#include "os/error.h"
#include "os/text.h"
#include "output/memory.h"
#include "recording/job.h"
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
    const char *path;       /* NULL unless it is asked for. */
    char earlier[PATH_MAX]; /* The file that it replaces, if any. */
    char draft[PATH_MAX];   /* What the stream writes. */
    FILE *stream;
};

static struct extra_file exports[EXPORT_COUNT] = {
    [EXPORT_HTML] = { html_start },
    [EXPORT_PERFETTO] = { perfetto_start },
};

/* An earlier file gives way only to a whole one, which is made beside it. */
static int open_export(struct extra_file *export)
{
    struct stat earlier;
    bool replaces = stat(export->path, &earlier) == 0 && S_ISREG(earlier.st_mode);

    if (replaces && (access(export->path, W_OK) != 0 || !realpath(export->path, export->earlier)))
        return fail_errno(GPUGAUGE_E_SYSTEM, "cannot write %s", export->path);
    text_copy(export->draft, sizeof(export->draft), replaces ? export->earlier : export->path);
    if (replaces)
        text_append(export->draft, sizeof(export->draft), ".%d.part", getpid());
    if (!(export->stream = fopen(export->draft, replaces ? "wxe" : "we")))
        return fail_errno(GPUGAUGE_E_SYSTEM, "cannot write %s", export->draft);
    if (replaces) /* Not every file system has modes. */
        fchmod(fileno(export->stream), earlier.st_mode & ACCESSPERMS);
    return GPUGAUGE_OK;
}

static int start_export(struct extra_file *export, struct job *job)
{
    for (const struct extra_file *other = exports; other < export; other++) {
        if (other->path &&
            (strcmp(other->path, export->path) == 0 || is_same_file(other->path, export->path)))
            return fail(GPUGAUGE_E_ARGUMENT, "--html and --perfetto need a file each");
    }

    int status = overwrite_check(export->path, asked.paths, asked.path_count);

    if (!status && !(status = open_export(export)))
        job_add_writer(job, export->start(job_get_timeline(job), export->stream));
    return status;
}

/* Half a file would pass for a whole one, so after a failure there is none. */
static int finish_export(const struct extra_file *export, int status)
{
    struct stat file;
    bool failed = ferror(export->stream);

    if ((fclose(export->stream) != 0 || failed) && !status)
        status = fail_errno(GPUGAUGE_E_SYSTEM, "cannot write %s", export->path);
    if (!status && *export->earlier && rename(export->draft, export->earlier) != 0)
        status = fail_errno(GPUGAUGE_E_SYSTEM, "cannot replace %s", export->path);
    if (status && lstat(export->draft, &file) == 0 && S_ISREG(file.st_mode))
        remove(export->draft);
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
    if (!status)
        return EXIT_SUCCESS;
    command_fail();
    return status == GPUGAUGE_E_ARGUMENT ? EXIT_USAGE : EXIT_FAILURE;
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
