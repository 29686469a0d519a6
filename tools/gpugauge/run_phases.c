#include "gpugauge/run_phases.h"

#include <inttypes.h>
#include <string.h>

#include "analysis/analysis.h"
#include "cli/command.h"
#include "os/clock.h"
#include "output/memory.h"
#include "regions/region.h"

enum { MOST_MARKED = 10000 }; /* Each keeps its result until the report. */

static const struct gpugauge_reason *const not_ended[] = {
    &(const struct gpugauge_reason){ .code = "mark_not_ended",
                                     .text =
                                         "it was never ended, so it lasts to the end of the run",
                                     .remedy = "mark its end, under the same name",
                                     .effect = GPUGAUGE_EFFECT_INCONCLUSIVE },
    NULL,
};

static struct phase *begin_phase(struct phases *phases, const char *name, int64_t time)
{
    struct phase *phase = must(malloc(sizeof(*phase)));

    *phase = (struct phase){ .name = must(strdup(name)), .begin_ns = time };
    must_succeed(ARRAY_RESERVE(phases->items, phases->capacity, phases->count + 1));
    phases->items[phases->count++] = phase;
    if (phases->meter)
        must_succeed(region_begin_at(phases->meter, name, time, &phase->region));
    return phase;
}

static void end_phase(struct phase *phase, int64_t time,
                      const struct gpugauge_reason *const *reasons)
{
    phase->end_ns = MAX(time, phase->begin_ns);
    if (phase->region)
        must_succeed(region_end_at(phase->region, phase->end_ns, reasons));
}

void phases_begin(struct phases *phases, const char *name, int64_t time)
{
    begin_phase(phases, name, time);
}

/* An end belongs to the latest begin of its name: that of its own thread, if it made one. */
static struct phase *take_open(struct phases *phases, const struct mark *end)
{
    struct phase **best = NULL;

    for (struct phase **link = &phases->open; *link; link = &(*link)->next_open) {
        if (strcmp((*link)->name, end->name) == 0 &&
            (!best || ((*best)->thread != end->thread && (*link)->thread == end->thread)))
            best = link;
    }
    if (!best)
        return NULL;

    struct phase *phase = *best;

    *best = phase->next_open;
    return phase;
}

void phases_take_mark(struct phases *phases, const struct mark *mark)
{
    int64_t time = MAX(MIN(mark->time_ns, gpugauge_now()), phases->items[0]->begin_ns);
    struct phase *phase;

    if (mark->begins && phases->count > MOST_MARKED) {
        phases->left_out++;
    } else if (mark->begins) {
        phase = begin_phase(phases, mark->name, time);
        phase->thread = mark->thread;
        phase->span = lock_span_begin(phases->lock, time);
        phase->next_open = phases->open;
        phases->open = phase;
    } else if ((phase = take_open(phases, mark))) {
        end_phase(phase, time, lock_span_end(phase->span, phases->lock, time));
    } else if (phases->left_out == 0 && phases->stray_ends++ == 0) {
        phases->first_stray_end = must(strdup(mark->name));
    }
}

void phases_end(struct phases *phases, int64_t time, const struct gpugauge_reason *const *reasons)
{
    end_phase(phases->items[0], time, reasons);
    for (; phases->open; phases->open = phases->open->next_open)
        end_phase(phases->open, time, not_ended);
    if (phases->stray_ends > 0) {
        error_set("the end of '%s' was marked without a begin", phases->first_stray_end);
        if (phases->stray_ends > 1)
            error_set("%s, as were %" PRIu64 " more", gpugauge_error_message(),
                      phases->stray_ends - 1);
        command_fail();
    }
    if (phases->left_out > 0)
        warnx("only the first %d marked regions are reported, and not the other %" PRIu64
              "; mark longer phases",
              MOST_MARKED, phases->left_out);
}

/* With no device there is still a duration, and a reason to give. */
static int time_alone(struct phase *phase, const struct gpugauge_result **out)
{
    struct analysis *analysis;
    int status = analysis_new(phase->begin_ns, &analysis);

    if (status)
        return status;
    analysis_set_end(analysis, phase->end_ns);
    status =
        analysis_finish(analysis, &(struct region_label){ .name = phase->name }, &phase->result);
    analysis_free(analysis);
    *out = phase->result;
    return status;
}

int phases_get_results(struct phases *phases, const struct gpugauge_result ***out)
{
    const struct gpugauge_result **results = must(calloc(phases->count, sizeof(*results)));
    int status = GPUGAUGE_OK;

    for (size_t i = 0; !status && i < phases->count; i++) {
        struct phase *phase = phases->items[i];

        status = phase->region ? gpugauge_region_wait(phase->region, NEVER, &results[i])
                               : time_alone(phase, &results[i]);
    }
    *out = results;
    return status;
}

void phases_clear(struct phases *phases)
{
    for (size_t i = 0; i < phases->count; i++) {
        gpugauge_region_free(phases->items[i]->region);
        result_free(phases->items[i]->result);
        lock_span_free(phases->items[i]->span);
        free(phases->items[i]->name);
        free(phases->items[i]);
    }
    free(phases->items);
    free(phases->first_stray_end);
    *phases = (struct phases){ 0 };
}
