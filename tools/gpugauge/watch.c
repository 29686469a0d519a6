#include <gpugauge.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/analysis.h"
#include "analysis/period.h"
#include "cli/session.h"
#include "gpugauge/commands.h"
#include "model/device.h"
#include "os/clock.h"
#include "output/clean.h"
#include "output/overview.h"
#include "output/snapshot_csv.h"
#include "output/snapshot_json.h"
#include "recording/recorder.h"

#define SIGNAL_LATENCY (100 * MILLISECOND)
#define EVENT_METRICS "*_event*"

enum {
    EVENTS_HISTORY = 1 << 15,   /* More readings than there are between two samples. */
    RECORDED_HISTORY = 1 << 18, /* Outlasts a disk that stalls for 10 s, with 8 GPUs at 200 Hz. */
};

struct printer {
    const struct session *session;
    struct snapshot_csv csv;
    struct gpugauge_cursor cursor;
};

static int64_t interval_ns = SECOND;
static int64_t duration_ns = NEVER;
static uint64_t count = UINT64_MAX;
static bool quiet;
static volatile sig_atomic_t interrupted;

static void interrupt(int signal)
{
    (void)signal;
    interrupted = 1;
}

/* A second Ctrl-C is meant to kill. The others often come twice, as from a shell and its terminal.
 */
static void finish_on(int signal)
{
    const struct sigaction finish = {
        .sa_handler = interrupt,
        .sa_flags = SA_RESTART | (signal == SIGINT ? (int)SA_RESETHAND : 0),
    };

    if (!command_ignores_hangup(signal))
        sigaction(signal, &finish, NULL);
}

/* A stream cannot measure its columns first, so their widths are fixed. */
#define OVERVIEW_ROW "%-12s  %-7s %11s %5s %5s %9s %14s  %s%s%s\n"
#define READING_ROW "%-12s  %-7s %-44s %12s\n"
#define EVENT_ROW "%-12s  %-7s %s%s%s\n"

static void print_heading(void)
{
    if (shared.metrics)
        printf(READING_ROW, "TIME", "ID", "METRIC", "VALUE");
    else
        printf(OVERVIEW_ROW, "TIME", "ID", "POWER", "TEMP", "LOAD", "CLOCK", "MEMORY", "", "STATE",
               "");
}

static void print_rows(const struct gpugauge_snapshot *snapshot, const struct snapshot_span *span,
                       const char *time)
{
    char *id = clean_text(span->device->id, CLEAN_CONTROLS);

    if (!shared.metrics) {
        struct overview row = overview_of(snapshot, span);

        printf(OVERVIEW_ROW, time, id, row.power.text, row.temperature.text, row.load.text,
               row.clock.text, row.memory.text, color_code(stdout, row.state_color), row.state.text,
               color_code(stdout, COLOR_NONE));
    }
    for (size_t i = 0; shared.metrics && i < span->count; i++) {
        const struct gpugauge_reading *reading = &snapshot->readings[span->first + i];
        char *series = clean_text(human_series(reading).text, CLEAN_CONTROLS);

        printf(READING_ROW, time, id, series, human_reading(reading).text);
        free(series);
    }
    free(id);
}

static void print_event(const struct session *session, const struct gpugauge_reading *event,
                        json_t *document)
{
    int64_t unix_ns = gpugauge_context_to_unix_time(session->context, event->time_ns);
    char text[512];
    enum gpugauge_severity severity = gpugauge_event_describe(event, text, sizeof(text));

    if (document) {
        json_t *list = json_object_get(document, "events");
        json_t *object =
            json_push(list ? list : json_put(document, "events", json_array()), json_object());

        json_put(object, "time", json_of_text(human_utc_time(unix_ns).text));
        json_put(object, "device", json_of_text(event->device->id));
        json_put(object, "metric", json_of_text(event->metric->name));
        json_put(object, "value", json_of_reading(event));
        json_put(object, "severity", json_of_text(gpugauge_severity_name(severity)));
        json_put(object, "text", json_of_text(text));
        return;
    }

    FILE *stream = shared.format == FORMAT_TABLE ? stdout : stderr; /* CSV stays one table. */
    char *id = clean_text(event->device->id, CLEAN_CONTROLS);

    fprintf(stream, EVENT_ROW, human_time_of_day(unix_ns).text, id, color_code(stream, COLOR_BAD),
            text, color_code(stream, COLOR_NONE));
    free(id);
}

/* Those since the last call. In JSON they go into `document`. */
static void print_events(struct printer *printer, json_t *document)
{
    const struct session *session = printer->session;
    struct gpugauge_reading readings[256];
    size_t taken = ARRAY_LEN(readings);

    while (taken == ARRAY_LEN(readings) &&
           !gpugauge_watch_read(session->watch, &printer->cursor, readings, taken, &taken)) {
        for (size_t i = 0; i < taken; i++) {
            if (readings[i].metric->kind == GPUGAUGE_METRIC_EVENT)
                print_event(session, &readings[i], document);
        }
    }
}

static void print_sample(struct printer *printer, const struct gpugauge_snapshot *snapshot)
{
    const struct gpugauge_context *context = printer->session->context;
    int64_t now = gpugauge_now();
    json_t *document =
        shared.format == FORMAT_JSON ? json_of_snapshot(context, snapshot, now) : NULL;

    print_events(printer, document);
    if (document) {
        json_print_line(stdout, document);
    } else if (shared.format == FORMAT_CSV) {
        snapshot_csv_print(&printer->csv, context, snapshot, now);
    } else {
        struct label time = human_time_of_day(gpugauge_context_to_unix_time(context, now));

        for (size_t i = 0; i < snapshot->span_count; i++)
            print_rows(snapshot, &snapshot->spans[i], time.text);
    }
}

/* Repeated values look like measurements, so say which metrics cannot keep up with the rows. */
static void tell_of_repeats(const struct gpugauge_snapshot *snapshot)
{
    int64_t periods[METRIC_COUNT] = { 0 };

    for (size_t i = 0; i < snapshot->count; i++) {
        const struct gpugauge_metric *metric = snapshot->readings[i].metric;
        const struct channel *channel = reading_find_channel(&snapshot->readings[i]);

        if (channel && channel->source->period_ns > interval_ns)
            periods[metric->id] = MAX(periods[metric->id], channel->source->period_ns);
    }
    for (enum metric_id id = 0; id < METRIC_COUNT; id++) {
        unsigned others = 0;

        if (periods[id] == 0)
            continue;
        for (enum metric_id other = id + 1; other < METRIC_COUNT; other++) {
            if (periods[other] == periods[id]) {
                periods[other] = 0;
                others++;
            }
        }
        fprintf(stderr, "gpugauge: %s", catalogue[id].name);
        if (others > 0)
            fprintf(stderr, " and %u more", others);
        fprintf(stderr, " can be read only every %s; rows in between repeat the latest value\n",
                human_value(UNIT_SECONDS, to_seconds(periods[id])).text);
    }
}

static int follow(const struct session *session)
{
    struct printer printer = { .session = session, .csv = { .csv = { stdout } } };
    int64_t end = clock_add(gpugauge_now(), duration_ns);
    const struct gpugauge_snapshot *snapshot;
    int status = GPUGAUGE_OK;

    /* However short the duration, there is a first sample. */
    for (uint64_t printed = 0; !status && !interrupted && printed < count;) {
        int64_t left = printed > 0 ? MIN(end, session_get_end(session)) - gpugauge_now() : NEVER;

        if (left <= 0)
            break;
        if (gpugauge_watch_wait(session->watch, MIN(left, SIGNAL_LATENCY)))
            continue;
        if ((status = gpugauge_watch_get_latest(session->watch, &snapshot)))
            break;
        if (printed == 0 && shared.metrics)
            tell_of_repeats(snapshot);
        print_sample(&printer, snapshot);
        printed++;
        if (fflush(stdout) != 0)
            break;
    }
    snapshot_csv_clear(&printer.csv);
    return status ? command_fail() : EXIT_SUCCESS;
}

/* With nothing to print, there is no need to wake for each sample. */
static void idle(const struct session *session, const struct recorder *recorder)
{
    int64_t length_ns = count - 1 < (uint64_t)(duration_ns / interval_ns)
                            ? (int64_t)(count - 1) * interval_ns + MIN(interval_ns, SECOND) / 2
                            : duration_ns;
    int64_t end = clock_add(gpugauge_now(), length_ns);

    gpugauge_watch_wait(session->watch, NEVER);
    for (int64_t now;
         !interrupted && !recorder_has_failed(recorder) && (now = gpugauge_now()) < end;)
        clock_sleep_until(MIN(end, now + SIGNAL_LATENCY));
}

static const char *choose_metrics(void)
{
    static const char *const defaults[] = {
        [FORMAT_TABLE] = OVERVIEW_METRICS "," EVENT_METRICS,
        [FORMAT_JSON] = "quick," EVENT_METRICS,
        [FORMAT_CSV] = "basic," EVENT_METRICS,
    };

    if (shared.metrics)
        return shared.metrics;
    if (shared.record && shared.format == FORMAT_TABLE) /* A report needs more than the rows. */
        return OVERVIEW_METRICS "," ANALYSIS_METRICS ",rdma_*_bytes";
    return defaults[shared.format];
}

static int show(const struct session *session)
{
    session_print_notice(session);
    if (shared.format == FORMAT_TABLE)
        print_heading();
    return follow(session);
}

static int run(void)
{
    struct session session = { .history = shared.record ? RECORDED_HISTORY : EVENTS_HISTORY };
    int status = session_watch(&session, choose_metrics(), interval_ns);

    if (status)
        return session_close(&session, status);
    finish_on(SIGINT);
    finish_on(SIGTERM);
    finish_on(SIGHUP);

    struct recorder *recorder = session_record(session.watch, shared.devices);

    if (shared.record && !recorder)
        return session_close(&session, EXIT_FAILURE);
    if (recorder) /* A reader of the rows that goes away ends the recording properly. */
        finish_on(SIGPIPE);
    if (quiet)
        idle(&session, recorder);
    else
        status = show(&session);
    if (recorder && !recorder_finish(recorder))
        status = EXIT_FAILURE;
    return session_close(&session, status);
}

static error_t parse(int key, char *text, struct argp_state *state)
{
    switch (key) {
    case 'i':
        interval_ns = command_parse_duration(state, "--interval", text);
        if (interval_ns < MILLISECOND)
            argp_error(state, "--interval is at least 1ms: no sensor changes faster");
        return 0;
    case 'n':
        count = command_parse_count(state, "--count", text);
        return 0;
    case 't':
        duration_ns = command_parse_duration(state, "--duration", text);
        return 0;
    case 'q':
        quiet = true;
        return 0;
    case ARGP_KEY_END:
        if (quiet && !shared.record)
            argp_error(state, "--quiet leaves nothing to do without --record");
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

const struct command watch_command = {
    .name = "watch",
    .summary = "Print a row for each sample",
    .help = "Print a row for each device and sample; in JSON, a status object on each line. A "
            "source that refreshes less often than the interval repeats its latest value. Events, "
            "such as XIDs, are shown as they happen.\v"
            "Examples:\n"
            "  gpugauge watch\n"
            "  gpugauge watch -i 100ms -t 1m --format csv > samples.csv\n"
            "  gpugauge watch -d gpu0 -m power_watts -n 10 --json\n"
            "  gpugauge watch -i 100ms --quiet --record node-%h.db",
    .takes = TAKES_ALL | TAKES_RECORD,
    .options =
        (const struct argp_option[]){
            { "interval", 'i', "TIME", 0, "Time between samples, such as 100ms (default 1s)" },
            { "count", 'n', "N", 0, "Stop after N samples" },
            { "duration", 't', "TIME", 0, "Stop after this long" },
            { "quiet", 'q', NULL, 0, "Only record, and print nothing" },
            { 0 },
        },
    .parse = parse,
    .run = run,
};
