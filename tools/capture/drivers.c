/* Asking the drivers what to save. Each is on its own thread, since it may never return. */
#include <string.h>

#include "capture/capture.h"
#include "os/task.h"
#include "os/text.h"
#include "output/memory.h"

#define CAPTURE_DEADLINE (10 * GPUGAUGE_SECOND)

struct haul {
    struct capture_sink sink;
    struct gpugauge_context *context;
    const struct loaded_driver *driver;
    struct task *task;

    pthread_mutex_t lock; /* Over what follows. */
    struct string_set patterns;
    struct string_set secrets;
    struct bundle answers;
};

static void add_tree(struct capture_sink *sink, const char *pattern)
{
    struct haul *haul = CONTAINER_OF(sink, struct haul, sink);

    pthread_mutex_lock(&haul->lock);
    string_set_add(&haul->patterns, pattern);
    pthread_mutex_unlock(&haul->lock);
}

static void add_secret(struct capture_sink *sink, const char *text)
{
    struct haul *haul = CONTAINER_OF(sink, struct haul, sink);

    pthread_mutex_lock(&haul->lock);
    string_set_add(&haul->secrets, text);
    pthread_mutex_unlock(&haul->lock);
}

static void add_answers(struct capture_sink *sink, const char *name, const char *text)
{
    struct haul *haul = CONTAINER_OF(sink, struct haul, sink);
    char path[128];

    text_format(path, sizeof(path), "answers/%s", name);
    pthread_mutex_lock(&haul->lock);
    bundle_add_text(&haul->answers, path, "%s", text);
    pthread_mutex_unlock(&haul->lock);
}

static int ask(void *argument)
{
    struct haul *haul = argument;

    if (haul->driver->ops->capture)
        haul->driver->ops->capture(haul->driver->state, &haul->sink);
    return GPUGAUGE_OK;
}

static void haul_free(void *argument)
{
    struct haul *haul = argument;

    string_set_clear(&haul->patterns);
    string_set_clear(&haul->secrets);
    bundle_clear(&haul->answers);
    pthread_mutex_destroy(&haul->lock);
    context_release(haul->context);
    free(haul);
}

static struct haul *haul_start(struct gpugauge_context *context, const struct loaded_driver *driver)
{
    struct haul *haul = must(malloc(sizeof(*haul)));

    *haul = (struct haul){
        .sink = { .add_tree = add_tree, .add_answers = add_answers, .add_secret = add_secret },
        .context = context_retain(context),
        .driver = driver
    };
    pthread_mutex_init(&haul->lock, NULL);
    must_succeed(task_start(ask, haul, &haul->task));
    return haul;
}

static void haul_finish(struct haul *haul, struct capture *capture, int64_t deadline)
{
    bool is_done = task_wait(haul->task, deadline);

    if (!is_done)
        capture_note(capture, "the %s driver does not answer, so its part is incomplete",
                     haul->driver->ops->name);
    pthread_mutex_lock(&haul->lock);
    for (size_t i = 0; i < haul->patterns.count; i++)
        capture_tree(capture, haul->patterns.items[i]);
    for (size_t i = 0; i < haul->secrets.count; i++)
        string_set_add(&capture->secrets, haul->secrets.items[i]);
    for (size_t i = 0; i < haul->answers.count; i++)
        bundle_add_text(&capture->bundle, haul->answers.members[i].path, "%s",
                        haul->answers.members[i].content);
    pthread_mutex_unlock(&haul->lock);
    if (is_done) {
        task_finish(haul->task); /* For any shortage that it met. */
        haul_free(haul);
    } else {
        task_abandon(haul->task, haul_free);
    }
}

void capture_drivers(struct capture *capture)
{
    struct gpugauge_context *context = capture->context;
    size_t count = context->driver_count;
    struct haul **hauls = must(calloc(count + 1, sizeof(*hauls)));
    int64_t deadline = gpugauge_now() + CAPTURE_DEADLINE;

    for (size_t i = 0; i < count; i++)
        hauls[i] = haul_start(context, &context->drivers[i]);
    for (size_t i = 0; i < count; i++)
        haul_finish(hauls[i], capture, deadline);
    free(hauls);
}
