#include "exporter/node.h"

#include <malloc.h>
#include <string.h>

#include "cli/command.h"
#include "cli/machine_options.h"
#include "exporter/tenants.h"
#include "os/clock.h"
#include "os/error.h"
#include "os/text.h"
#include "os/thread.h"
#include "output/memory.h"

#define LONGEST_PAUSE (10 * SECOND)
#define PATIENCE_AT_STOP (SECOND / 2)

/* The first page waits this long for the first survey, so that its labels are not short-lived. */
#define PATIENCE_AT_START (5 * SECOND)

enum { SAMPLES_PER_PAUSE = 10, MOST_EVENTS = 4096 };

struct node {
    const struct settings *settings;
    struct metric_set metrics;
    atomic_uint references; /* The owner's, and one for each thread. */
    pthread_t threads[2];
    size_t thread_count;

    /* The scout's, and fixed once `watching_ns` is set. */
    struct gpugauge_context *context;
    struct gpugauge_watch *samples;
    struct gpugauge_watch *events;

    pthread_mutex_t lock; /* Over what follows. */
    pthread_cond_t changed;
    bool stopping;
    int exit_status;
    int64_t watching_ns;
    bool surveyed;
    struct survey survey; /* Empty once it has been taken. */
};

/* A trouble that goes on is logged once, and again only if it changes or comes back. */
struct complaint {
    char text[ERROR_MESSAGE_SIZE];
};

static void complain(struct complaint *last, int status)
{
    const char *text = status ? gpugauge_error_message() : "";

    if (status && strcmp(last->text, text) != 0)
        command_fail();
    text_copy(last->text, sizeof(last->text), text);
}

static void release(struct node *node)
{
    if (--node->references > 0)
        return;
    survey_clear(&node->survey);
    gpugauge_watch_close(node->events);
    gpugauge_watch_close(node->samples);
    gpugauge_context_close(node->context);
    pthread_cond_destroy(&node->changed);
    pthread_mutex_destroy(&node->lock);
    free(node);
}

/* Wait until the next slow job is due. False if the node is stopping. */
static bool pause_between_jobs(struct node *node)
{
    int64_t due =
        gpugauge_now() + MIN(SAMPLES_PER_PAUSE * node->settings->period_ns, LONGEST_PAUSE);

    pthread_mutex_lock(&node->lock);
    while (!node->stopping && condition_wait_until(&node->changed, &node->lock, due))
        continue;

    bool going_on = !node->stopping;

    pthread_mutex_unlock(&node->lock);
    return going_on;
}

/* Only events need a history: the collector takes each round of the rest as it comes. */
static int open_watch(const struct node *node, bool of_events, struct gpugauge_watch **watch)
{
    struct buffer names = { 0 };

    FOR_EACH_METRIC (id, &node->metrics) {
        if ((catalogue[id].kind == GPUGAUGE_METRIC_EVENT) == of_events) {
            buffer_add(&names, catalogue[id].name, strlen(catalogue[id].name));
            buffer_add(&names, ",", 1);
        }
    }
    if (names.length == 0)
        return GPUGAUGE_OK;
    names.bytes[names.length - 1] = '\0';

    int status = gpugauge_watch_open(node->context, node->settings->devices, names.bytes,
                                     node->settings->period_ns, watch);

    buffer_free(&names);
    return status ? status : gpugauge_watch_set_history(*watch, NEVER, of_events ? MOST_EVENTS : 0);
}

static bool has_gpu(const struct gpugauge_context *context)
{
    const struct gpugauge_device *first = gpugauge_context_get_device(context, 0);

    return first && first->kind == GPUGAUGE_DEVICE_GPU;
}

/* Returns an exit status. A device that is named may yet come, with its driver. */
static int start_watching(struct node *node)
{
    int status = open_watch(node, false, &node->samples);

    if (status == GPUGAUGE_E_NOT_FOUND && !has_gpu(node->context))
        return EXIT_SUCCESS;
    if (status == GPUGAUGE_E_NOT_FOUND || status == GPUGAUGE_E_ARGUMENT) {
        command_fail();
        return EXIT_USAGE;
    }
    if (status || gpugauge_watch_wait(node->samples, NEVER) ||
        open_watch(node, true, &node->events))
        return command_fail();
    pthread_mutex_lock(&node->lock);
    node->watching_ns = gpugauge_now();
    pthread_cond_broadcast(&node->changed);
    pthread_mutex_unlock(&node->lock);
    return EXIT_SUCCESS;
}

static int open_context(struct gpugauge_context **context)
{
    struct gpugauge_options *options = NULL;
    int status = machine_options_new(&options);

    if (!status)
        status = gpugauge_context_open(options, context);
    gpugauge_options_free(options);
    return status;
}

static int scout(struct node *node)
{
    struct complaint drivers = { "" };
    int status = GPUGAUGE_OK;

    if (open_context(&node->context))
        return command_fail();
    for (;; status = gpugauge_context_refresh(node->context)) {
        complain(&drivers, status ? status : gpugauge_context_check_drivers(node->context));

        int exit_status = node->samples ? EXIT_SUCCESS : start_watching(node);

        if (exit_status || !pause_between_jobs(node))
            return exit_status;
    }
}

static void *run_scout(void *argument)
{
    struct node *node = argument;
    int exit_status = scout(node);

    pthread_mutex_lock(&node->lock);
    node->exit_status = exit_status;
    pthread_mutex_unlock(&node->lock);
    release(node);
    return NULL;
}

struct surveyor {
    struct gpugauge_processes *processes;
    struct survey known; /* The members alone. */
    struct complaint of_pods;
    struct complaint of_jobs;
    struct complaint of_processes;
};

static int add_processes(const struct node *node, struct surveyor *surveyor, struct survey *survey)
{
    const struct settings *settings = node->settings;
    int status = surveyor->processes
                     ? GPUGAUGE_OK
                     : gpugauge_processes_open(node->context, settings->devices,
                                               settings->process_flags, &surveyor->processes);

    return status ? status
                  : tenants_add_processes(survey, surveyor->processes, settings->each_process);
}

static void take_survey(struct node *node, struct surveyor *surveyor)
{
    const struct settings *settings = node->settings;
    struct survey survey = { 0 };

    survey_list_members(&survey, node->context, &surveyor->known);
    survey_copy_members(&surveyor->known, &survey);
    if (settings->kubernetes)
        complain(&surveyor->of_pods, tenants_add_pods(&survey, settings));
    if (settings->job_folder)
        complain(&surveyor->of_jobs, tenants_add_job_files(&survey, settings->job_folder));
    complain(&surveyor->of_processes, add_processes(node, surveyor, &survey));
    survey.time_ns = gpugauge_now();

    pthread_mutex_lock(&node->lock);
    survey_clear(&node->survey);
    node->survey = survey;
    node->surveyed = true;
    pthread_mutex_unlock(&node->lock);
}

static void *run_surveyor(void *argument)
{
    struct node *node = argument;
    struct surveyor surveyor = { 0 };

    pthread_mutex_lock(&node->lock);
    while (!node->stopping && !node->watching_ns)
        condition_wait_until(&node->changed, &node->lock, NEVER);

    bool going_on = !node->stopping;

    pthread_mutex_unlock(&node->lock);
    for (; going_on; going_on = pause_between_jobs(node)) {
        take_survey(node, &surveyor);
        malloc_trim(0); /* Starting drivers and describing devices leave holes in the heap. */
    }
    gpugauge_processes_close(surveyor.processes);
    survey_clear(&surveyor.known);
    release(node);
    return NULL;
}

static int start_thread(struct node *node, void *(*body)(void *))
{
    node->references++;

    int status = thread_start(&node->threads[node->thread_count], body, node);

    if (status)
        node->references--;
    else
        node->thread_count++;
    return status;
}

int node_start(const struct settings *settings, struct metric_set metrics, struct node **out)
{
    struct node *node = must(calloc(1, sizeof(*node)));

    node->settings = settings;
    node->metrics = metrics;
    node->references = 1;
    pthread_mutex_init(&node->lock, NULL);
    condition_init(&node->changed);

    int status = start_thread(node, run_scout);

    if (!status)
        status = start_thread(node, run_surveyor);
    if (status)
        node_stop(node);
    else
        *out = node;
    return status;
}

struct node_news node_get_news(struct node *node, struct survey *survey)
{
    struct node_news news = { 0 };

    pthread_mutex_lock(&node->lock);
    news.exit_status = node->exit_status;
    if (node->surveyed ||
        (node->watching_ns && gpugauge_now() - node->watching_ns > PATIENCE_AT_START)) {
        news.samples = node->samples;
        news.events = node->events;
    }
    if (node->survey.members) {
        survey_clear(survey);
        *survey = node->survey;
        node->survey = (struct survey){ 0 };
    }
    pthread_mutex_unlock(&node->lock);
    return news;
}

bool node_stop(struct node *node)
{
    int64_t deadline = gpugauge_now() + PATIENCE_AT_STOP;
    bool ended = true;

    pthread_mutex_lock(&node->lock);
    node->stopping = true;
    pthread_cond_broadcast(&node->changed);
    pthread_mutex_unlock(&node->lock);
    for (size_t i = 0; i < node->thread_count; i++)
        ended &= thread_join_or_abandon(node->threads[i], deadline);
    release(node);
    return ended;
}
