#include "regions/event.h"

#include "os/error.h"

static runtime_result get_place(const struct runtime_calls *calls, struct place *place)
{
    *place = (struct place){ 0 };
    return calls->get_current_context ? calls->get_current_context(&place->context)
                                      : calls->get_current_device(&place->device);
}

static runtime_result set_place(const struct runtime_calls *calls, struct place place)
{
    return calls->set_current_context ? calls->set_current_context(place.context)
                                      : calls->set_current_device(place.device);
}

static bool is_same_place(const struct runtime_calls *calls, struct place a, struct place b)
{
    return calls->set_current_context ? a.context == b.context : a.device == b.device;
}

/* Recording into a capture would make the event part of the graph, or ruin the capture. */
static int check_not_capturing(const struct event *event)
{
    runtime_capture_status capture = RUNTIME_CAPTURE_STATUS_NONE;
    runtime_result result = event->runtime->calls.stream_is_capturing(event->stream, &capture);

    if (result == RUNTIME_CAPTURE_IMPLICIT || (!result && capture != RUNTIME_CAPTURE_STATUS_NONE))
        return fail(GPUGAUGE_E_BUSY, "the stream is being captured into a graph; put the region "
                                     "around the graph's launch instead");
    return runtime_check(event->runtime, result, "look at the stream");
}

static int record_here(struct event *event)
{
    const struct runtime *runtime = event->runtime;
    const struct runtime_calls *calls = &runtime->calls;
    int status = check_not_capturing(event);

    if (!status)
        status = runtime_check(runtime, calls->get_current_device(&event->place.device),
                               "name the stream's GPU");
    if (!status)
        status = runtime_check(runtime, calls->event_create(&event->handle, 0), "create an event");
    if (status)
        return status;
    event->ours = true;
    status = runtime_check(runtime, calls->event_record(event->handle, event->stream),
                           "record an event");
    if (status)
        event_destroy(event);
    return status;
}

/* An event must be made on its stream's GPU, which need not be the thread's. */
static int record_in_place(struct event *event)
{
    const struct runtime_calls *calls = &event->runtime->calls;
    struct place home;
    runtime_result result = get_place(calls, &home);
    bool away = !result && !is_same_place(calls, home, event->place);

    if (away)
        result = set_place(calls, event->place);
    if (result)
        return runtime_check(event->runtime, result, "use the stream's GPU");

    int status = record_here(event);

    if (away && (result = set_place(calls, home))) {
        event_destroy(event);
        return runtime_check(event->runtime, result, "give this thread its own GPU back");
    }
    return status;
}

int event_record(const struct runtime *runtime, runtime_stream stream, struct event *event)
{
    const struct runtime_calls *calls = &runtime->calls;
    runtime_result result = 0;

    *event = (struct event){ .runtime = runtime, .stream = stream };
    if (calls->stream_get_context)
        result = calls->stream_get_context(stream, &event->place.context);
    else if ((uintptr_t)stream <= RUNTIME_STREAM_PER_THREAD) /* A default stream, of any kind. */
        result = calls->get_current_device(&event->place.device);
    else if ((event->place.device = calls->stream_get_device(stream)) < 0)
        result = RUNTIME_INVALID_DEVICE;
    return result ? runtime_check(runtime, result, "find the stream's GPU")
                  : record_in_place(event);
}

int event_record_after(const struct event *earlier, struct event *event)
{
    *event = (struct event){ .runtime = earlier->runtime,
                             .place = earlier->place,
                             .stream = earlier->stream };
    return record_in_place(event);
}

int event_borrow(const struct runtime *runtime, runtime_event handle, struct event *event)
{
    if (!handle)
        return fail(GPUGAUGE_E_ARGUMENT, "the event is NULL; create and record it first");
    *event = (struct event){ .runtime = runtime, .handle = handle };

    runtime_result result = get_place(&runtime->calls, &event->place);

    if (!result)
        result = runtime->calls.get_current_device(&event->place.device);
    return runtime_check(runtime, result, "name this thread's GPU");
}

void event_destroy(struct event *event)
{
    if (event->ours && event->handle)
        event->runtime->calls.event_destroy(event->handle);
    event->handle = NULL;
}

bool events_share_stream(const struct event *a, const struct event *b)
{
    return a->ours && b->ours && a->runtime == b->runtime && a->stream == b->stream &&
           (uintptr_t)a->stream != RUNTIME_STREAM_PER_THREAD &&
           is_same_place(&a->runtime->calls, a->place, b->place);
}

/* In any other mode, a query would ruin a capture that some other thread has under way. */
int event_query(const struct event *event)
{
    const struct runtime_calls *calls = &event->runtime->calls;
    runtime_capture_mode mode = RUNTIME_CAPTURE_MODE_RELAXED;
    runtime_result result = calls->exchange_capture_mode(&mode);

    if (!result)
        result = set_place(calls, event->place);
    if (!result)
        result = calls->event_query(event->handle);
    if (result == RUNTIME_NOT_READY)
        return GPUGAUGE_E_PENDING;
    return runtime_check(event->runtime, result, "reach the event") ? GPUGAUGE_E_INVALID
                                                                    : GPUGAUGE_OK;
}

bool event_time_between(const struct event *begin, const struct event *end, double *seconds)
{
    float milliseconds;

    if (!end->runtime || begin->runtime != end->runtime ||
        end->runtime->calls.event_elapsed(&milliseconds, begin->handle, end->handle))
        return false;
    *seconds = milliseconds / 1e3;
    return true;
}
