#include "timeline/perfetto.h"

#include <gpugauge.h>
#include <math.h>

#include "analysis/counter.h"
#include "os/text.h"
#include "output/human.h"
#include "output/memory.h"
#include "timeline/perfetto_packets.h"
#include "timeline/presence.h"

enum { NAME_SIZE = 512 };

/* A track is made when it first has something, and is 0 until then. */
struct series_tracks {
    uint64_t values;
    uint64_t rates;
    struct gpugauge_reading latest; /* With a value. */
    int64_t written_ns;
    double rate;
};

struct device_tracks {
    const struct gpugauge_device *device;
    uint64_t group;
    uint64_t events;
    uint64_t gaps;
    struct presence presence;
};

struct perfetto {
    struct timeline_writer writer;
    const struct timeline *timeline;
    struct trace trace;
    struct series_tracks *series; /* By number, as are the devices. */
    size_t series_capacity;
    struct device_tracks *devices;
    size_t device_capacity;
};

static const char *get_label(const struct perfetto *perfetto)
{
    return perfetto->timeline->simulated ? " (simulated)" : "";
}

static struct device_tracks *get_device(struct perfetto *perfetto,
                                        const struct gpugauge_device *device)
{
    const struct member *member = member_of(device);
    char name[NAME_SIZE] = "";

    if (member->number >= perfetto->device_capacity)
        must_succeed(
            ARRAY_RESERVE(perfetto->devices, perfetto->device_capacity, member->number + 1));

    struct device_tracks *tracks = &perfetto->devices[member->number];

    if (tracks->group)
        return tracks;
    if (member->host && perfetto->timeline->has_several_files)
        text_format(name, sizeof(name), "%s ", member->host);
    text_append(name, sizeof(name), "%s%s%s%s", device->id, *device->name ? ": " : "", device->name,
                get_label(perfetto));
    tracks->device = device;
    tracks->group = trace_add_track(&perfetto->trace, 0, name, NULL);
    return tracks;
}

/* Named with its device, to make sense when it is pinned or queried by itself. */
static uint64_t add_track(struct perfetto *perfetto, const struct gpugauge_device *device,
                          const char *what, const char *ending, const char *unit)
{
    char name[NAME_SIZE];

    text_format(name, sizeof(name), "%s %s%s", device->id, what, ending);
    return trace_add_track(&perfetto->trace, get_device(perfetto, device)->group, name, unit);
}

static void add_event(struct perfetto *perfetto, const struct gpugauge_reading *event)
{
    struct device_tracks *tracks = get_device(perfetto, event->device);
    char text[NAME_SIZE];
    const struct trace_detail details[] = { { "metric", event->metric->name },
                                            { "value", NULL, event->value } };

    if (!tracks->events)
        tracks->events = add_track(perfetto, event->device, "events", "", NULL);
    gpugauge_event_describe(event, text, sizeof(text));
    trace_add_slice(&perfetto->trace, tracks->events, (struct period){ event->time_ns, NEVER },
                    text, details, ARRAY_LEN(details));
}

/* A counter track holds its last value and cannot show a gap, so a slice beside it does. */
static void add_absence(struct perfetto *perfetto, struct device_tracks *tracks,
                        struct absence absence)
{
    if (!absence.state)
        return;
    if (!tracks->gaps)
        tracks->gaps = add_track(perfetto, tracks->device, "no readings", "", NULL);
    trace_add_slice(&perfetto->trace, tracks->gaps, absence.period, absence_name(absence.state),
                    NULL, 0);
}

static void write_value(struct perfetto *perfetto, struct series_tracks *tracks,
                        const struct gpugauge_reading *reading)
{
    if (metric_is_integer(reading->metric))
        trace_add_integer(&perfetto->trace, tracks->values, reading->time_ns,
                          (int64_t)reading->integer);
    else
        trace_add_real(&perfetto->trace, tracks->values, reading->time_ns, reading->value);
    tracks->written_ns = reading->time_ns;
}

/* A count of bytes is a ramp, in which nobody sees when the traffic was. */
static void add_rate(struct perfetto *perfetto, struct series_tracks *tracks,
                     const struct gpugauge_reading *reading)
{
    int64_t elapsed_ns = reading->time_ns - tracks->latest.time_ns;
    double step;

    if (elapsed_ns <= 0 || !counter_get_step(&tracks->latest, reading, INFINITY, &step))
        return;

    double rate = step / to_seconds(elapsed_ns);

    if (!tracks->rates)
        tracks->rates =
            add_track(perfetto, reading->device, human_series(reading).text, " rate", "bytes/s");
    else if (rate == tracks->rate)
        return;
    trace_add_real(&perfetto->trace, tracks->rates, tracks->latest.time_ns, rate);
    tracks->rate = rate;
}

static void add_value(struct perfetto *perfetto, const struct gpugauge_reading *reading)
{
    const struct gpugauge_metric *metric = reading->metric;

    if (reading->series >= perfetto->series_capacity)
        must_succeed(ARRAY_RESERVE(perfetto->series, perfetto->series_capacity,
                                   (size_t)reading->series + 1));

    struct series_tracks *tracks = &perfetto->series[reading->series];
    bool is_first = !tracks->values;

    if (is_first)
        tracks->values = add_track(perfetto, reading->device, human_series(reading).text, "",
                                   gpugauge_metric_get_unit(metric));
    else if (metric->kind == GPUGAUGE_METRIC_COUNTER && metric->unit == UNIT_BYTES)
        add_rate(perfetto, tracks, reading);
    if (is_first || reading->value != tracks->latest.value ||
        reading->integer != tracks->latest.integer)
        write_value(perfetto, tracks, reading);
    tracks->latest = *reading;
}

static void take(struct timeline_writer *writer, const struct gpugauge_reading *readings,
                 size_t count)
{
    struct perfetto *perfetto = CONTAINER_OF(writer, struct perfetto, writer);

    for (const struct gpugauge_reading *reading = readings; reading < readings + count; reading++) {
        struct device_tracks *tracks = get_device(perfetto, reading->device);
        bool is_event = reading->metric->kind == GPUGAUGE_METRIC_EVENT;

        add_absence(perfetto, tracks, presence_follow(&tracks->presence, reading));
        if (!reading->status)
            (is_event ? add_event : add_value)(perfetto, reading);
    }
}

static void add_region(struct perfetto *perfetto, uint64_t track,
                       const struct gpugauge_result *region)
{
    const struct gpugauge_energy *energy = region->energy;
    char reasons[4 * NAME_SIZE] = "";

    for (size_t i = 0; i < region->reason_count; i++) {
        const struct gpugauge_reason *reason = region->reasons[i];

        text_append(reasons, sizeof(reasons), "%s%s%s%s", i > 0 ? "; " : "",
                    reason->device ? reason->device->id : "", reason->device ? ": " : "",
                    reason->text);
    }

    const struct trace_detail details[] = {
        { "verdict", gpugauge_verdict_name(region->verdict) },
        { "reasons", *reasons ? reasons : NULL, NAN },
        { "joules", NULL, energy ? energy->joules : NAN },
        { "low_joules", NULL, energy ? energy->low_joules : NAN },
        { "high_joules", NULL, energy ? energy->high_joules : NAN },
    };

    trace_add_slice(&perfetto->trace, track, (struct period){ region->begin_ns, region->end_ns },
                    region->name, details, ARRAY_LEN(details));
}

/* Regions may overlap without nesting, so each takes a free track. Perfetto shows these as one. */
static void add_regions(struct perfetto *perfetto, const struct report *report)
{
    struct row {
        uint64_t track;
        int64_t free_ns;
    } *rows = must(calloc(report->region_count, sizeof(*rows)));
    char name[NAME_SIZE];

    text_format(name, sizeof(name), "regions%s", get_label(perfetto));

    uint64_t group = trace_add_track(&perfetto->trace, 0, name, NULL);

    for (size_t i = 0; i < report->region_count; i++) {
        const struct gpugauge_result *region = report->regions[i];
        struct row *row = rows;

        while (row->track && row->free_ns >= region->begin_ns)
            row++;
        if (!row->track)
            row->track = trace_add_track(&perfetto->trace, group, "regions", NULL);
        row->free_ns = region->end_ns;
        add_region(perfetto, row->track, region);
    }
    free(rows);
}

static void finish(struct timeline_writer *writer, const struct report *report)
{
    struct perfetto *perfetto = CONTAINER_OF(writer, struct perfetto, writer);

    /* A value that has not changed is written once more, for its track to reach the end. */
    for (size_t i = 0; i < perfetto->series_capacity; i++) {
        struct series_tracks *tracks = &perfetto->series[i];

        if (tracks->values && tracks->written_ns < tracks->latest.time_ns)
            write_value(perfetto, tracks, &tracks->latest);
    }
    for (size_t i = 0; i < perfetto->device_capacity; i++)
        add_absence(perfetto, &perfetto->devices[i], perfetto->devices[i].presence.current);
    if (report)
        add_regions(perfetto, report);
    free(perfetto->series);
    free(perfetto->devices);
    free(perfetto);
}

struct timeline_writer *perfetto_start(const struct timeline *timeline, FILE *stream)
{
    struct perfetto *perfetto = must(calloc(1, sizeof(*perfetto)));

    perfetto->writer = (struct timeline_writer){ take, finish };
    perfetto->timeline = timeline;
    trace_start(&perfetto->trace, timeline, stream);
    return &perfetto->writer;
}
