#include "recording/agenda.h"

#include <string.h>

#include "output/memory.h"
#include "recording/recording.h"

static const struct recorded_reason unfinished = { .reason = {
    .code = "recording_unfinished",
    .text = "the recording was cut short, or is still being written; this ends where it does",
    .effect = GPUGAUGE_EFFECT_NOTE, },
};

struct mark {
    const struct recorded_region *region;
    const struct recording *recording;
    size_t file;
};

static struct agenda_item *add_item(struct agenda *agenda)
{
    must_succeed(ARRAY_RESERVE(agenda->items, agenda->capacity, agenda->count + 1));
    agenda->items[agenda->count].period = (struct period){ NEVER, INT64_MIN };
    return &agenda->items[agenda->count++];
}

static bool is_same_reason(const struct recorded_reason *a, const struct recorded_reason *b)
{
    return a->reason.device == b->reason.device && strcmp(a->reason.code, b->reason.code) == 0;
}

static void add_reason(struct agenda_item *item, const struct recorded_reason *reason)
{
    for (size_t i = 0; i < item->reason_count; i++) {
        if (is_same_reason(item->reasons[i], reason))
            return;
    }
    must_succeed(ARRAY_RESERVE(item->reasons, item->reason_capacity, item->reason_count + 1));
    item->reasons[item->reason_count++] = reason;
}

static void widen(struct agenda_item *item, int64_t begin_ns, int64_t end_ns)
{
    item->period.begin_ns = MIN(item->period.begin_ns, begin_ns);
    item->period.end_ns = MAX(item->period.end_ns, end_ns);
}

static void take_in(struct agenda_item *item, const struct recording *recording,
                    const struct recorded_region *region)
{
    const struct annotations *annotations = &recording->annotations;
    bool is_open = region->end_ns == NEVER;

    widen(item, region->begin_ns,
          is_open ? MAX(recording->last_ns, region->begin_ns) : region->end_ns);
    if (is_open)
        add_reason(item, &unfinished);
    for (size_t i = 0; i < annotations->reason_count; i++) {
        if (annotations->reasons[i].region == region->number)
            add_reason(item, &annotations->reasons[i]);
    }
}

static void add_whole(struct agenda *agenda, struct input *const *inputs, size_t count,
                      const struct period *window)
{
    struct agenda_item *whole = add_item(agenda);

    for (size_t i = 0; i < count; i++) {
        const struct recording *recording = inputs[i]->recording;
        const struct recorded_region *run = recording ? recording_get_run(recording) : NULL;

        if (run)
            take_in(whole, recording, run);
        else
            widen(whole, inputs[i]->first_ns, recording ? recording->last_ns : NEVER);
        if (recording && !recording->finished)
            add_reason(whole, &unfinished);
        whole->was_measured = count == 1 && !window && run && run->end_ns != NEVER;
    }
    if (!window)
        return;
    whole->period.begin_ns = window->begin_ns;
    if (window->end_ns != NEVER || whole->period.end_ns <= window->begin_ns)
        whole->period.end_ns = window->end_ns;
}

static int compare_marks(const void *left, const void *right)
{
    const struct recorded_region *a = ((const struct mark *)left)->region;
    const struct recorded_region *b = ((const struct mark *)right)->region;
    int order = strcmp(a->name, b->name);

    return order ? order : (a->begin_ns > b->begin_ns) - (a->begin_ns < b->begin_ns);
}

/* By name, and then by time. */
static struct mark *list_marks(struct input *const *inputs, size_t input_count,
                               const struct period *window, size_t *count)
{
    struct mark *marks = NULL;
    size_t capacity = 0;

    for (size_t file = 0; file < input_count && inputs[file]->recording; file++) {
        const struct recording *recording = inputs[file]->recording;

        for (size_t i = 0; i < recording->annotations.region_count; i++) {
            const struct recorded_region *region = &recording->annotations.regions[i];

            if (region->number == WHOLE_RUN || (window && (region->end_ns <= window->begin_ns ||
                                                           region->begin_ns >= window->end_ns)))
                continue;
            must_succeed(ARRAY_RESERVE(marks, capacity, *count + 1));
            marks[(*count)++] = (struct mark){ region, recording, file };
        }
    }
    if (marks)
        qsort(marks, *count, sizeof(*marks), compare_marks);
    return marks;
}

/* An outer region comes before those inside it. */
static int compare_items(const void *left, const void *right)
{
    const struct period *a = &((const struct agenda_item *)left)->period;
    const struct period *b = &((const struct agenda_item *)right)->period;

    if (a->begin_ns != b->begin_ns)
        return a->begin_ns < b->begin_ns ? -1 : 1;
    return (a->end_ns < b->end_ns) - (a->end_ns > b->end_ns);
}

static void add_marks(struct agenda *agenda, struct input *const *inputs, size_t input_count,
                      const struct period *window)
{
    size_t count = 0;
    struct mark *marks = list_marks(inputs, input_count, window, &count);
    size_t *joined = must(calloc(input_count, sizeof(*joined))); /* Each file's latest item. */
    struct agenda_item *item = NULL;

    for (size_t i = 0; i < count; i++) {
        const struct recorded_region *region = marks[i].region;

        if (item && joined[marks[i].file] != agenda->count &&
            region->begin_ns < item->period.end_ns && strcmp(region->name, item->label.name) == 0) {
            item->label.seconds = 0;
        } else {
            item = add_item(agenda);
            item->label =
                (struct region_label){ region->name, region->iterations, region->seconds };
            item->was_measured = input_count == 1 && region->end_ns != NEVER;
        }
        joined[marks[i].file] = agenda->count;
        take_in(item, marks[i].recording, region);
    }
    qsort(agenda->items + 1, agenda->count - 1, sizeof(*agenda->items), compare_items);
    free(joined);
    free(marks);
}

static void add_drops(struct agenda *agenda, const struct annotations *annotations)
{
    for (size_t i = 0; i < annotations->drop_count; i++) {
        const struct recorded_drop *drop = &annotations->drops[i];

        for (struct agenda_item *item = agenda->items; item < agenda->items + agenda->count;
             item++) {
            if (drop->begin_ns <= item->period.end_ns && drop->end_ns >= item->period.begin_ns)
                item->dropped += drop->readings;
        }
    }
}

void agenda_draw_up(struct agenda *agenda, struct input *const *inputs, size_t count,
                    const char *name, const struct period *window)
{
    add_whole(agenda, inputs, count, window);
    agenda->items[0].label.name = name;
    add_marks(agenda, inputs, count, window);
    for (size_t i = 0; i < count && inputs[i]->recording; i++)
        add_drops(agenda, &inputs[i]->recording->annotations);
}

void agenda_clear(struct agenda *agenda)
{
    for (size_t i = 0; i < agenda->count; i++)
        free(agenda->items[i].reasons);
    free(agenda->items);
    *agenda = (struct agenda){ 0 };
}
