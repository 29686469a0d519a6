#include "recording/job.h"

#include <limits.h>
#include <string.h>

#include "os/error.h"
#include "os/text.h"
#include "output/memory.h"
#include "recording/choice.h"
#include "recording/ledger.h"
#include "recording/progress_line.h"
#include "recording/recorded_input.h"
#include "recording/recording.h"
#include "recording/smi_log.h"

enum { READINGS_AT_ONCE = 256 };

struct job {
    const struct job_request *request;
    struct input **inputs; /* The earliest first, so that a GPU goes on where the last left it. */
    size_t input_count;
    struct timeline timeline;
    struct period window; /* Of --from and --to. */
    struct choice choice;
    char name[PATH_MAX];
    struct agenda agenda;

    struct roster roster;
    struct input_sink sink;
    struct ledger *ledger;
    struct progress_line progress;
    struct report report;

    struct timeline_writer **writers;
    size_t writer_count;
    size_t writer_capacity;
};

static int blame(const char *path, int status)
{
    return status ? fail(status, "%s: %s", path, gpugauge_error_message()) : GPUGAUGE_OK;
}

/* Files that start together are taken in an order that does not depend on the command line's. */
static int compare_starts(const void *left, const void *right)
{
    const struct input *a = *(struct input *const *)left;
    const struct input *b = *(struct input *const *)right;

    if (a->first_ns != b->first_ns)
        return a->first_ns < b->first_ns ? -1 : 1;
    return strverscmp(a->path, b->path);
}

/* A log does not name its host, so several go by what tells their paths apart. */
static const char *name_host(const struct job_request *request, const char *path)
{
    const char *name = basename(path);

    for (size_t i = 0; i < request->path_count; i++) {
        size_t same = 0;

        while (path + same < name && path[same] == request->paths[i][same])
            same++;
        while (same > 0 && path[same - 1] != '/')
            same--;
        name = path + same;
    }
    return request->path_count > 1 ? name : NULL;
}

static int open_input(const struct job_request *request, const char *path, struct input **out)
{
    if (strcmp(path, "-") != 0 && recording_is_database(path))
        return recorded_input_open(path, out);
    return smi_log_open(path, request->model, name_host(request, path), out);
}

static int open_inputs(struct job *job)
{
    const struct job_request *request = job->request;

    job->inputs = must(calloc(request->path_count, sizeof(*job->inputs)));
    for (size_t i = 0; i < request->path_count; i++) {
        int status = open_input(request, request->paths[i], &job->inputs[i]);

        if (status)
            return blame(request->paths[i], status);
        job->input_count++;
        if (!job->inputs[i]->recording != !job->inputs[0]->recording)
            return fail(GPUGAUGE_E_ARGUMENT,
                        "%s and %s cannot make one report: a log names no time zone, so it does "
                        "not line up with a recording",
                        request->paths[0], request->paths[i]);
    }
    qsort(job->inputs, job->input_count, sizeof(*job->inputs), compare_starts);
    return GPUGAUGE_OK;
}

/* Before any file is played, so that a device has one id throughout, and -d goes by that. */
static int enrol_devices(struct job *job)
{
    for (size_t i = 0; i < job->input_count && job->inputs[i]->enrol; i++) {
        struct input *input = job->inputs[i];

        job->roster.file = i;

        int status = input->enrol(input, &job->roster);

        if (status)
            return blame(input->path, status);
    }
    roster_tell_apart(&job->roster);
    return GPUGAUGE_OK;
}

static int64_t get_last(const struct job *job)
{
    int64_t last_ns = job->timeline.first_ns;

    for (size_t i = 0; i < job->input_count; i++)
        last_ns = MAX(last_ns, job->inputs[i]->last_ns);
    return last_ns;
}

/* Once the last reading is known. A window that ends after it is as one without an end. */
static int fit_window(struct job *job)
{
    int64_t from_ns = job->request->from_ns;
    int64_t length_ns = get_last(job) - job->timeline.first_ns;

    if (job->window.end_ns > get_last(job))
        job->window.end_ns = NEVER;
    if (from_ns == 0 || from_ns < length_ns)
        return GPUGAUGE_OK;
    return fail(GPUGAUGE_E_ARGUMENT, "--from %.10g is outside the readings, which span %.10g s",
                to_seconds(from_ns), to_seconds(length_ns - length_ns % MILLISECOND));
}

int job_open(const struct job_request *request, struct job **out)
{
    struct job *job = *out = must(calloc(1, sizeof(*job)));

    job->request = request;

    int status = open_inputs(job);

    if (status || (status = enrol_devices(job)) ||
        (status = choice_init(&job->choice, request->devices, request->metrics)))
        return status;

    const struct input *first = job->inputs[0];

    job->timeline = (struct timeline){
        .first_ns = first->first_ns,
        .has_several_files = job->input_count > 1,
        .facts = first->recording ? &first->recording->facts : NULL,
    };
    for (size_t i = 0; first->recording && i < job->input_count; i++)
        job->timeline.simulated |= job->inputs[i]->recording->facts.simulated;
    job->window = (struct period){ first->first_ns + request->from_ns,
                                   clock_add(first->first_ns, request->to_ns) };
    return first->recording ? fit_window(job) : GPUGAUGE_OK; /* A log's end is not known yet. */
}

void job_close(struct job *job)
{
    for (size_t i = 0; i < job->writer_count; i++)
        job->writers[i]->finish(job->writers[i], job->report.regions ? &job->report : NULL);
    ledger_free(job->ledger);
    agenda_clear(&job->agenda);
    roster_clear(&job->roster);
    choice_clear(&job->choice);
    for (size_t i = 0; i < job->input_count; i++)
        job->inputs[i]->close(job->inputs[i]);
    free(job->writers);
    free(job->inputs);
    free(job);
}

const struct timeline *job_get_timeline(const struct job *job)
{
    return &job->timeline;
}

void job_add_writer(struct job *job, struct timeline_writer *writer)
{
    must_succeed(ARRAY_RESERVE(job->writers, job->writer_capacity, job->writer_count + 1));
    job->writers[job->writer_count++] = writer;
}

static void pass_to_writers(struct job *job, const struct gpugauge_reading *readings, size_t count)
{
    struct gpugauge_reading chosen[READINGS_AT_ONCE];

    for (const struct gpugauge_reading *end = readings + count; readings < end;) {
        size_t kept = 0;

        for (; readings < end && kept < ARRAY_LEN(chosen); readings++) {
            if (period_has(job->window, readings->time_ns) && choice_has(&job->choice, readings))
                chosen[kept++] = *readings;
        }
        for (size_t i = 0; kept > 0 && i < job->writer_count; i++)
            job->writers[i]->take(job->writers[i], chosen, kept);
    }
}

static int take(struct input_sink *sink, const struct gpugauge_reading *readings, size_t count)
{
    struct job *job = CONTAINER_OF(sink, struct job, sink);

    if (count == 0)
        return GPUGAUGE_OK;
    choice_follow(&job->choice, &job->roster);
    choice_note_metrics(&job->choice, readings, count);
    if (job->writer_count > 0)
        pass_to_writers(job, readings, count);
    progress_line_show(&job->progress, job->inputs[job->roster.file], job->roster.file,
                       readings->time_ns);
    return ledger_feed(job->ledger, readings, count);
}

/* A recorded run has a name of its own. */
static void name_job(const struct job *job, char *name, size_t size)
{
    const struct job_request *request = job->request;
    const struct recording *recording = job->inputs[0]->recording;
    const struct recorded_region *run = recording ? recording_get_run(recording) : NULL;

    text_copy(name, size, run ? run->name : basename(request->paths[0]));
    if (!run && request->path_count > 1)
        text_append(name, size, " and %zu more", request->path_count - 1);
    if (request->from_ns > 0)
        text_append(name, size, " from %.10g s", to_seconds(request->from_ns));
    if (job->window.end_ns != NEVER)
        text_append(name, size, " to %.10g s", to_seconds(request->to_ns));
}

/* Logs tell their end only once the last is played, and the agenda has to follow. */
static int end_logs(struct job *job)
{
    int status = fit_window(job);

    job->agenda.items[0].period.end_ns = job->window.end_ns;
    name_job(job, job->name, sizeof(job->name));
    return status;
}

static int play(struct job *job)
{
    int status = GPUGAUGE_OK;

    job->sink.take = take;
    for (size_t i = 0; !status && i < job->input_count; i++) {
        struct input *input = job->inputs[i];
        bool is_last = i + 1 == job->input_count;

        job->roster.file = i;
        ledger_begin_file(job->ledger, input, is_last);
        status = input->play(input, &job->roster, &job->sink);
        choice_follow(&job->choice, &job->roster);
        if (!status && is_last && !input->recording)
            status = end_logs(job);
        status = blame(input->path, status ? status : ledger_end_file(job->ledger));
    }
    progress_line_clear(&job->progress);
    return status;
}

int job_analyse(struct job *job, bool may_show_progress, struct report *report)
{
    bool is_windowed = job->request->from_ns > 0 || job->window.end_ns != NEVER;

    name_job(job, job->name, sizeof(job->name));
    agenda_draw_up(&job->agenda, job->inputs, job->input_count, job->name,
                   is_windowed ? &job->window : NULL);
    job->ledger = ledger_new(&job->agenda, &job->roster, &job->choice);
    if (may_show_progress)
        progress_line_start(&job->progress, job->input_count);

    int status = play(job);

    if (status || (status = choice_check(&job->choice, &job->roster)) ||
        (status = ledger_finish(job->ledger, get_last(job), &job->report)))
        return status;
    job->report.metrics = job->request->metrics;
    job->report.simulated = job->timeline.simulated;
    job->report.host = job->timeline.facts ? job->timeline.facts->host : NULL;
    *report = job->report;
    return GPUGAUGE_OK;
}
