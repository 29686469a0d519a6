#include "recording/recorder.h"

#include <inttypes.h>
#include <unistd.h>

#include "os/clock.h"
#include "os/text.h"
#include "os/thread.h"
#include "output/human.h"
#include "output/memory.h"
#include "recording/file_name.h"
#include "recording/survey.h"
#include "recording/warning.h"
#include "sampling/context.h"
#include "sampling/watch.h"

/* A kill loses this much, and the time that a commit takes. */
#define COMMIT_PERIOD (400 * MILLISECOND)
#define LAST_WAIT_FOR_READERS (2 * SECOND)
#define LAST_WAIT_FOR_SURVEY (100 * MILLISECOND)

enum { MOST_WAITING = 1 << 22, READINGS_AT_ONCE = 1024 };

struct recorder {
    struct gpugauge_watch *watch;
    char path[PATH_MAX];
    struct recording_facts facts;
    size_t most_waiting;
    pthread_t thread;
    atomic_bool failed;

    pthread_mutex_t lock; /* Over the next two. */
    struct annotations annotations;
    bool finishing;
    pthread_cond_t finish;

    /* The thread's. */
    struct store store;
    struct survey *survey;
    struct device_list watched;
    struct gpugauge_cursor cursor;
    struct gpugauge_reading *backlog;
    size_t backlog_count;
    size_t backlog_capacity;
    int64_t collected_ns;
    uint64_t dropped;
    bool has_written;
};

static void note_drops(struct recorder *recorder, int64_t now)
{
    uint64_t count = recorder->cursor.dropped - recorder->dropped;

    if (count == 0)
        return;
    recorder->dropped += count;
    pthread_mutex_lock(&recorder->lock);
    annotations_add_drop(&recorder->annotations,
                         (struct recorded_drop){ recorder->collected_ns, now, count });
    pthread_mutex_unlock(&recorder->lock);
}

static void collect(struct recorder *recorder)
{
    struct gpugauge_watch *watch = recorder->watch;
    size_t count = READINGS_AT_ONCE;
    int64_t now = gpugauge_now();

    while (count == READINGS_AT_ONCE &&
           !ARRAY_RESERVE(recorder->backlog, recorder->backlog_capacity,
                          recorder->backlog_count + READINGS_AT_ONCE) &&
           !gpugauge_watch_read(watch, &recorder->cursor,
                                &recorder->backlog[recorder->backlog_count], count, &count))
        recorder->backlog_count += count;
    note_drops(recorder, now);
    recorder->collected_ns = now;

    pthread_mutex_lock(&watch->lock);
    for (size_t i = recorder->watched.count; i < watch->started.count; i++)
        must_succeed(device_list_add(&recorder->watched, watch->started.items[i]));
    pthread_mutex_unlock(&watch->lock);
}

static int write_backlog(struct recorder *recorder, bool is_last)
{
    struct store *store = &recorder->store;
    int status = store_begin(store);

    if (status)
        return status;
    pthread_mutex_lock(&recorder->lock);

    struct annotations annotations = recorder->annotations;

    recorder->annotations = (struct annotations){ 0 };
    pthread_mutex_unlock(&recorder->lock);

    store_add_devices(store, &recorder->watched);
    survey_store(recorder->survey, store, is_last ? gpugauge_now() + LAST_WAIT_FOR_SURVEY : 0);
    if (recorder->backlog_count > 0)
        store_add_readings(store, recorder->backlog, recorder->backlog_count);
    store_add_annotations(store, &annotations);
    if (is_last)
        store_add_end(store);
    annotations_clear(&annotations);
    recorder->backlog_count = 0;
    status = store_commit(store);
    recorder->has_written |= !status;
    return status;
}

/* False once it is time to finish. */
static bool rest_until(struct recorder *recorder, int64_t deadline)
{
    pthread_mutex_lock(&recorder->lock);
    while (!recorder->finishing &&
           condition_wait_until(&recorder->finish, &recorder->lock, deadline))
        continue;

    bool finishing = recorder->finishing;

    pthread_mutex_unlock(&recorder->lock);
    return !finishing;
}

static bool has_full_backlog(const struct recorder *recorder)
{
    return recorder->backlog_count >= recorder->most_waiting;
}

static int write_some(struct recorder *recorder)
{
    if (!has_full_backlog(recorder))
        collect(recorder);
    survey_start(recorder->survey, &recorder->watched);

    int status = write_backlog(recorder, false);

    if (status != GPUGAUGE_E_BUSY || !has_full_backlog(recorder) ||
        (status = store_move_to_copy(&recorder->store)))
        return status;
    warn_of_file(recorder->path,
                 "another program keeps it locked, so the recording goes on in %s, which takes "
                 "its name at the end",
                 recorder->store.copy_path);
    return write_backlog(recorder, false);
}

static int write_last(struct recorder *recorder)
{
    int64_t give_up = gpugauge_now() + LAST_WAIT_FOR_READERS;
    int status;

    collect(recorder);
    do {
        status = write_backlog(recorder, true);
    } while (status == GPUGAUGE_E_BUSY && gpugauge_now() < give_up);
    if (status == GPUGAUGE_E_BUSY && !(status = store_move_to_copy(&recorder->store)))
        status = write_backlog(recorder, true);
    return status;
}

static struct recording_facts gather_facts(const struct gpugauge_watch *watch)
{
    const struct gpugauge_context *context = watch->context;
    const char *job = file_name_get_job();
    struct recording_facts facts = {
        .simulated = context->simulated,
        .period_ns = watch->period_ns,
        .unix_offset_ns = context->unix_offset_ns,
        .monotonic_offset_ns = clock_read(CLOCK_MONOTONIC) - gpugauge_now(),
    };

    text_copy(facts.host, sizeof(facts.host), human_host());
    text_copy(facts.job, sizeof(facts.job), job ? job : "");
    return facts;
}

static int record(struct recorder *recorder)
{
    int status = store_create(&recorder->store, recorder->path, &recorder->facts);
    int64_t next_ns;

    if (status)
        return status;
    do {
        next_ns = gpugauge_now() + COMMIT_PERIOD;
        status = write_some(recorder);
        if (status && status != GPUGAUGE_E_BUSY)
            return status;
    } while (rest_until(recorder, next_ns));
    return write_last(recorder);
}

/* Every write is on this thread, whose signals are blocked: SIGXFSZ would end the program. */
static void *run_thread(void *argument)
{
    struct recorder *recorder = argument;
    int status = record(recorder);

    recorder->failed = store_close(&recorder->store) || status;
    if (recorder->failed)
        warn_of_file(recorder->path, "the recording has stopped: %s%s", gpugauge_error_message(),
                     recorder->has_written ? "; what was written until now is kept" : "");
    else if (recorder->dropped > 0)
        warn_of_file(recorder->path, "%" PRIu64 " readings were lost before they could be written",
                     recorder->dropped);
    return NULL;
}

static void recorder_free(struct recorder *recorder)
{
    survey_free(recorder->survey);
    annotations_clear(&recorder->annotations);
    device_list_clear(&recorder->watched);
    pthread_cond_destroy(&recorder->finish);
    pthread_mutex_destroy(&recorder->lock);
    free(recorder->backlog);
    free(recorder);
}

struct recorder *recorder_start(struct gpugauge_watch *watch,
                                const struct recorder_request *request)
{
    struct recorder *recorder = must(calloc(1, sizeof(*recorder)));

    recorder->watch = watch;
    recorder->facts = gather_facts(watch);
    recorder->most_waiting = request->most_waiting ? request->most_waiting : MOST_WAITING;
    recorder->collected_ns = gpugauge_now();
    pthread_mutex_init(&recorder->lock, NULL);
    condition_init(&recorder->finish);
    if (file_name_claim(request->path, request->overwrite, recorder->path) ||
        survey_new(watch->context, request->devices, &recorder->survey) ||
        thread_start(&recorder->thread, run_thread, recorder)) {
        warn_of_file(recorder->path, "nothing is recorded: %s", gpugauge_error_message());
        recorder_free(recorder);
        return NULL;
    }
    return recorder;
}

void recorder_put_region(struct recorder *recorder, struct recorded_region region)
{
    if (recorder_has_failed(recorder))
        return;
    pthread_mutex_lock(&recorder->lock);
    annotations_add_region(&recorder->annotations, region);
    pthread_mutex_unlock(&recorder->lock);
}

void recorder_add_reason(struct recorder *recorder, struct recorded_reason reason)
{
    if (recorder_has_failed(recorder))
        return;
    pthread_mutex_lock(&recorder->lock);
    annotations_add_reason(&recorder->annotations, reason);
    pthread_mutex_unlock(&recorder->lock);
}

bool recorder_has_failed(const struct recorder *recorder)
{
    return !recorder || recorder->failed;
}

bool recorder_finish(struct recorder *recorder)
{
    if (!recorder)
        return false;
    pthread_mutex_lock(&recorder->lock);
    recorder->finishing = true;
    pthread_cond_signal(&recorder->finish);
    pthread_mutex_unlock(&recorder->lock);
    pthread_join(recorder->thread, NULL);

    bool failed = recorder->failed;

    recorder_free(recorder);
    return !failed;
}
