/* The page is fixed, and comes from html_page/. Here are the blocks of JSON that it draws. */
#include "timeline/html.h"

#include <gpugauge.h>
#include <string.h>

#include "output/memory.h"
#include "output/report_parts.h"
#include "timeline/html_regions.h"
#include "timeline/html_tracer.h"
#include "timeline/presence.h"

enum { MOST_EVENTS_OF_DEVICE = 200 };

struct device_story {
    const struct gpugauge_device *device; /* NULL if it had no readings. */
    struct presence presence;
    struct curve *absences; /* Their value is the state. NULL if it always answered. */
    size_t event_count;
};

struct html {
    struct timeline_writer writer;
    const struct timeline *timeline;
    FILE *stream;
    struct curves curves;
    struct tracer *series; /* By number, as are the devices. */
    size_t series_capacity;
    struct device_story *devices;
    size_t device_capacity;
    json_t *events;
};

static json_t *json_of_time(const struct html *html, int64_t time_ns)
{
    return json_of_number(to_seconds(time_ns - html->timeline->first_ns));
}

static json_t *json_of_member(const struct gpugauge_device *device)
{
    return json_of_number((double)member_of(device)->number);
}

static void add_event(struct html *html, struct device_story *story,
                      const struct gpugauge_reading *event)
{
    char text[512];

    if (event->status || ++story->event_count > MOST_EVENTS_OF_DEVICE)
        return;

    json_t *object = json_push(html->events, json_object());

    gpugauge_event_describe(event, text, sizeof(text));
    json_put(object, "device", json_of_member(event->device));
    json_put(object, "time", json_of_time(html, event->time_ns));
    json_put(object, "text", json_of_text(text));
}

static void add_absence(struct html *html, struct device_story *story, struct absence absence)
{
    if (absence.state)
        curves_add_value(&html->curves, &story->absences, absence.period, absence.state);
}

static void take(struct timeline_writer *writer, const struct gpugauge_reading *readings,
                 size_t count)
{
    struct html *html = CONTAINER_OF(writer, struct html, writer);

    for (const struct gpugauge_reading *reading = readings; reading < readings + count; reading++) {
        size_t number = member_of(reading->device)->number;

        if (number >= html->device_capacity || reading->series >= html->series_capacity)
            must_succeed(
                ARRAY_RESERVE(html->devices, html->device_capacity, number + 1) ||
                ARRAY_RESERVE(html->series, html->series_capacity, (size_t)reading->series + 1));

        struct device_story *story = &html->devices[number];

        story->device = reading->device;
        if (reading->metric->kind == GPUGAUGE_METRIC_EVENT) {
            add_event(html, story, reading);
        } else {
            add_absence(html, story, presence_follow(&story->presence, reading));
            tracer_feed(&html->series[reading->series], &html->curves, reading);
        }
    }
}

static const char *name_unit(enum unit unit)
{
    return gpugauge_metric_get_unit(&(struct gpugauge_metric){ .unit = unit });
}

/* So that the page writes a number as the tables do. */
static void put_scales(json_t *array)
{
    const struct scale *scale;

    for (size_t i = 0; (scale = human_get_scale(i)); i++)
        json_push(array,
                  json_pack("{ss sf sf ss si}", "unit", name_unit(scale->unit), "from", scale->from,
                            "size", scale->size, "symbol", scale->symbol, "digits", scale->digits));
}

static void put_devices(json_t *array, const struct html *html)
{
    for (size_t i = 0; i < html->device_capacity; i++) {
        const struct device_story *story = &html->devices[i];

        if (!story->device)
            continue;

        json_t *object = json_push(array, json_of_device(story->device));

        json_put(object, "number", json_of_member(story->device));
        json_put(object, "host", json_of_text(member_of(story->device)->host));
        json_put(object, "event_count", json_of_number((double)story->event_count));
    }
}

static json_t *json_of_facts(const struct html *html, const struct report *report)
{
    const struct timeline *timeline = html->timeline;
    json_t *facts = json_object();
    json_t *states = json_put(facts, "states", json_array());

    for (int state = GPUGAUGE_OK; state <= ABSENCE_SILENT; state++)
        json_push(states, json_of_text(absence_name(state)));
    json_put(facts, "version", json_of_text(gpugauge_version()));
    json_put(facts, "notice", json_of_text(timeline->simulated ? SIMULATED_NOTICE : NULL));
    json_put(facts, "job", json_of_text(timeline->facts ? timeline->facts->job : NULL));
    json_put(facts, "start", json_of_text(human_utc_time(timeline->first_ns).text));
    json_put(facts, "is_utc", json_boolean(timeline->facts));
    json_put(facts, "begin", json_of_time(html, report->regions[0]->begin_ns));
    json_put(facts, "end", json_of_time(html, report->regions[0]->end_ns));
    json_put(facts, "tick", json_of_number(to_seconds(CURVE_TICK)));
    json_put(facts, "bin_seconds", json_of_number(to_seconds(html->curves.width_ns)));
    json_put(facts, "has_chosen_metrics", json_boolean(report->metrics));
    json_put(facts, "events", json_incref(html->events));
    put_scales(json_put(facts, "scales", json_array()));
    put_devices(json_put(facts, "devices", json_array()), html);
    html_put_regions(facts, report, timeline->first_ns);
    return facts;
}

static void describe_series(json_t *object, json_t *metrics, const struct gpugauge_reading *latest)
{
    const struct gpugauge_metric *metric = latest->metric;
    bool is_rate = tracer_draws_rate(metric);

    json_put(object, "metric", json_of_text(metric->name));
    json_put(object, "instance", json_of_text(latest->instance));
    json_put(metrics, metric->name,
             json_pack("{ss ss si sb}", "help", metric->help, "unit",
                       name_unit(is_rate ? UNIT_BYTES_PER_SECOND : metric->unit), "order",
                       metric->id, "is_increase",
                       metric->kind == GPUGAUGE_METRIC_COUNTER && !is_rate));
}

/*
 * Print a curve as the next item of an array, and return its entry in `list`. Through jansson the
 * bins would take ten times the memory.
 */
static json_t *print_curve(const struct html *html, const struct curve *curve,
                           const struct gpugauge_device *device, json_t *list)
{
    if (json_array_size(list) > 0)
        fputs(",\n", html->stream);
    curve_print(curve, html->timeline->first_ns, html->stream);

    json_t *object = json_push(list, json_object());

    json_put(object, "device", json_of_member(device));
    return object;
}

static void print_bins(const struct html *html, json_t *facts)
{
    json_t *list = json_put(facts, "series", json_array());
    json_t *metrics = json_put(facts, "metrics", json_object());

    fputs("<script type=\"application/json\" id=\"bins\">[", html->stream);
    for (size_t i = 0; i < html->series_capacity; i++) {
        const struct tracer *tracer = &html->series[i];

        if (tracer->curve)
            describe_series(print_curve(html, tracer->curve, tracer->latest.device, list), metrics,
                            &tracer->latest);
    }
    for (size_t i = 0; i < html->device_capacity; i++) {
        if (html->devices[i].absences)
            print_curve(html, html->devices[i].absences, html->devices[i].device, list);
    }
    fputs("]</script>\n", html->stream);
}

/* In JSON a '<' can only be inside a string. Without any, no name can end the element. */
static void print_block(const char *id, json_t *document, FILE *stream)
{
    char *text = json_dumps(document, JSON_COMPACT | JSON_REAL_PRECISION(12));

    fprintf(stream, "<script type=\"application/json\" id=\"%s\">", id);
    for (char *rest = text; rest;) {
        fputs(strsep(&rest, "<"), stream);
        fputs(rest ? "\\u003c" : "</script>\n", stream);
    }
    free(text);
    json_decref(document);
}

/* The whole run, as --json gives it. */
static json_t *json_of_run(const struct report *report)
{
    struct report run = *report;

    run.region_count = 1;
    return json_of_report(&run);
}

static void print_page(struct html *html, const struct report *report)
{
    for (size_t i = 0; i < html->series_capacity; i++)
        tracer_finish(&html->series[i], &html->curves);
    for (size_t i = 0; i < html->device_capacity; i++)
        add_absence(html, &html->devices[i], html->devices[i].presence.current);

    json_t *facts = json_of_facts(html, report);

    fputs((const char *)html_page, html->stream);
    print_bins(html, facts);
    print_block("facts", facts, html->stream);
    print_block("report", json_of_run(report), html->stream);
}

static void finish(struct timeline_writer *writer, const struct report *report)
{
    struct html *html = CONTAINER_OF(writer, struct html, writer);

    if (report)
        print_page(html, report);
    json_decref(html->events);
    curves_clear(&html->curves);
    free(html->series);
    free(html->devices);
    free(html);
}

struct timeline_writer *html_start(const struct timeline *timeline, FILE *stream)
{
    struct html *html = must(malloc(sizeof(*html)));

    *html = (struct html){ { take, finish }, timeline, stream, .events = json_array() };
    return &html->writer;
}
