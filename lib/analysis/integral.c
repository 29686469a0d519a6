#include "analysis/integral.h"

#include "analysis/pause.h"

/* A load can swing by this share of its mean, one way or the other, where no sample shows it. */
#define UNSEEN_SWING 0.3

#define RISE_DOUBT 0.25     /* How far out a time constant may be. */
#define MOST_OVERSTATED 0.8 /* How much of what a creeping sensor read may be its lag. */
enum { SAMPLES_TO_SHOW_A_CURVE = 4 };

/* Standard deviations in a margin of 95%. */
#define COVERAGE 2.0

static void range_add(struct range *range, double watts)
{
    range->min = MIN(range->min, watts);
    range->max = MAX(range->max, watts);
}

static bool is_hole(const struct integral *integral, int64_t pause_ns)
{
    return pause_is_hole(pause_ns, integral->spacing_ns);
}

bool integral_has_stalled(const struct integral *integral, int64_t pause_ns)
{
    return pause_is_stall(pause_ns, integral->spacing_ns);
}

static void sum_until(struct integral *integral, int64_t time_ns)
{
    integral->joules += integral->last.watts * to_seconds(time_ns - integral->summed_until_ns);
    integral->summed_until_ns = time_ns;
}

/* A sample from before a sleep may come after it, since a repeated value counts late. */
static bool follows_sleep(const struct integral *integral, const struct sample *sample)
{
    return integral->has_slept && sample->over.end_ns > integral->slept_ns;
}

/* Account for the time from the last sample inside to the next. Their windows may overlap. */
static void join(struct integral *integral, const struct sample *next)
{
    const struct sample *last = &integral->last;
    struct period pause = { last->over.end_ns, next->over.begin_ns };
    int64_t pause_ns = period_length(pause);

    if ((follows_sleep(integral, next) && pause_ns > 0) ||
        pause_is_left_out(pause_ns, integral->spacing_ns, next->after_failure)) {
        sum_until(integral, pause.begin_ns);
        integral->summed_until_ns = pause.end_ns;
        integral->missing_ns += pause_ns;
        return;
    }
    sum_until(integral, period_middle(pause));

    double blind = to_seconds(MAX(pause_ns, 0));
    double misplaced = (next->watts - last->watts) * to_seconds(next->jitter_ns);

    if (integral->spacing_ns > 0 && is_hole(integral, pause_ns)) {
        integral->bridged_ns += pause_ns;
        integral->bridged_joules += blind * (last->watts + next->watts) / 2;
    } else {
        integral->blind_squares += blind * blind;
    }
    integral->jitter_variance += misplaced * misplaced / 3;
}

static void add_inside(struct integral *integral, const struct sample *sample)
{
    if (integral->inside++ == 0) {
        integral->first = *sample;
        integral->began_asleep = follows_sleep(integral, sample);
        integral->summed_until_ns = sample->over.begin_ns;
        range_add(&integral->head, sample->watts);
    } else {
        join(integral, sample);
    }
    integral->has_slept &= !follows_sleep(integral, sample);
    integral->last = *sample;
    integral->tail = (struct range){ sample->watts, sample->watts };
    moments_add(&integral->powers, sample->watts, 1);
}

static void keep_if_nearest(struct integral *integral, const struct period *region,
                            const struct sample *sample)
{
    int64_t middle = period_middle(sample->over);

    /* It is nearer than the one before, unless the region's middle is in the earlier half. */
    if (integral->seen == 0 || region->end_ns == NEVER ||
        midpoint(period_middle(integral->nearest.over), middle) < period_middle(*region))
        integral->nearest = *sample;
}

void integral_add(struct integral *integral, const struct period *region,
                  const struct sample *sample)
{
    struct period widest = { sample->over.begin_ns - sample->jitter_ns,
                             sample->over.end_ns + sample->jitter_ns };

    if (integral->closed)
        return;
    if (integral->seen == 0 || widest.end_ns <= region->begin_ns)
        integral->head = (struct range){ sample->watts, sample->watts };
    if (widest.end_ns <= region->begin_ns)
        integral->before_watts = sample->watts;
    else if (widest.end_ns <= region->end_ns)
        integral->ending = *sample;
    if (widest.begin_ns >= region->begin_ns && widest.end_ns <= region->end_ns) {
        add_inside(integral, sample);
    } else {
        range_add(integral->inside ? &integral->tail : &integral->head, sample->watts);
        keep_if_nearest(integral, region, sample);
        integral->closed = widest.begin_ns >= region->end_ns;
    }
    if (integral->seen++ > 0 && !integral->closed)
        integral->spacing_ns = sample->over.end_ns - integral->latest.over.end_ns;
    integral->latest = *sample;
}

void integral_add_sleep(struct integral *integral, const struct period *region, int64_t time_ns)
{
    if (integral->has_slept || !period_has(*region, time_ns))
        return;
    integral->has_slept = true;
    integral->slept_ns = time_ns;
}

/*
 * A long mean that is renewed often has one sample of the region and the time just before it, and
 * one of that time alone. The region made the difference, if the power before it was even.
 */
static bool infer_from_change(const struct integral *integral, struct period region,
                              struct estimate *estimate)
{
    const struct sample *ending = &integral->ending;
    double before = integral->before_watts;
    double seconds = to_seconds(period_length(region));
    double window = to_seconds(period_length(ending->over));
    double inside = to_seconds(period_overlap(region, ending->over));
    double spacing = to_seconds(integral->spacing_ns);

    if (before == 0 || window < 2 * spacing || inside < spacing || inside == 0)
        return false;

    double watts = MAX(before + (ending->watts - before) * window / inside, ending->watts / 4);
    double assumed = MIN(inside, window - inside) + seconds - inside + spacing;

    estimate->joules = watts * seconds;
    estimate->above = estimate->below = COVERAGE * UNSEEN_SWING * MAX(before, watts) * assumed;
    return true;
}

/* The board may have drawn anything that it can, for all that the sensor could tell. */
static bool guess_from_nearest(const struct integral *integral, struct period region,
                               const struct sensor_model *sensor, struct estimate *estimate)
{
    const struct sample *nearest = &integral->nearest;
    double seconds = to_seconds(period_length(region));

    if (integral->seen == 0 || is_hole(integral, MAX(region.end_ns - nearest->over.end_ns,
                                                     nearest->over.begin_ns - region.begin_ns)))
        return false;
    estimate->joules = nearest->watts * seconds;
    estimate->below = estimate->joules;
    estimate->above = MAX(sensor->ceiling_watts - nearest->watts, 0) * seconds;
    return true;
}

/* Carry the outermost sample on to its edge, which is `reach_ns` away. */
static void add_edge(const struct integral *integral, const struct sensor_model *sensor,
                     const struct sample *sample, struct range around, int64_t reach_ns,
                     struct estimate *estimate)
{
    if (is_hole(integral, reach_ns)) {
        estimate->missing_ns += reach_ns;
        return;
    }

    double reach = to_seconds(reach_ns);
    double spacing = to_seconds(MAX(integral->spacing_ns, MILLISECOND));

    /* Where windows overlap, the sum gives the two halves of the outermost unequal weights. */
    double lopsided = MAX(to_seconds(period_length(sample->over)) - spacing, 0) / 8;

    /* A reading that creeps shows only a part of each step at once. */
    double doubtful = (reach + lopsided) * (1 + sensor->creep.rise_seconds / spacing);
    double unseen = UNSEEN_SWING * around.max * (reach + lopsided);

    if (sensor->counts)
        unseen = in_quadrature(unseen, sample->watts * to_seconds(sample->jitter_ns));
    estimate->joules += sample->watts * reach;
    estimate->below = in_quadrature(estimate->below,
                                    in_quadrature((sample->watts - around.min) * doubtful, unseen));
    estimate->above = in_quadrature(estimate->above,
                                    in_quadrature((around.max - sample->watts) * doubtful, unseen));
}

/* A curve may start a sample after the load changed. */
static bool is_on_curve(const struct integral *integral, const struct creep_curve *creep,
                        const struct sample *sample)
{
    return period_length(creep->over) > 0 &&
           period_distance(creep->over, sample->over.end_ns) < 3 * integral->spacing_ns / 2;
}

/*
 * What a creeping reading has still to catch up on is its time constant times its change. At the
 * edges the truth is the level that it was heading for.
 */
static void add_creep(const struct integral *integral, struct period region,
                      const struct sensor_model *sensor, struct estimate *estimate)
{
    const struct creep_curve *creep = &sensor->creep;
    const struct sample *first = &integral->first;
    const struct sample *last = &integral->last;
    double change = last->watts - first->watts;
    double owed = creep->rise_seconds * change;
    double level = MIN(creep->level_watts, sensor->ceiling_watts);

    if (estimate->missing_ns == 0 && is_on_curve(integral, creep, first))
        owed += (level - first->watts) * to_seconds(first->over.begin_ns - region.begin_ns);
    if (estimate->missing_ns == 0 && is_on_curve(integral, creep, last))
        owed += (level - last->watts) * to_seconds(region.end_ns - last->over.end_ns);
    owed = MAX(owed, -MOST_OVERSTATED * estimate->joules);

    /* If it was the load that crept, nothing is owed at all. */
    double too_little = RISE_DOUBT * owed;
    double too_much = sensor->may_creep ? owed : too_little;

    if (sensor->may_creep && integral->inside < SAMPLES_TO_SHOW_A_CURVE)
        too_little = MIN(SLOWEST_RISE_SECONDS * fabs(change),
                         sensor->ceiling_watts * to_seconds(period_length(region)));
    estimate->joules += owed;
    estimate->below = in_quadrature(estimate->below, change > 0 ? too_much : too_little);
    estimate->above = in_quadrature(estimate->above, change > 0 ? too_little : too_much);
}

/* Between samples the load varies as it does among them, and more than a few of them can show. */
static double get_noise(const struct integral *integral, const struct sensor_model *sensor)
{
    double unseen = UNSEEN_SWING * integral->powers.max / sqrt((double)integral->inside);
    double swing = in_quadrature(moments_get_deviation(&integral->powers), unseen);
    double variance = swing * swing * integral->blind_squares;

    return COVERAGE * sqrt(variance + (sensor->counts ? 0 : integral->jitter_variance));
}

bool integral_estimate(const struct integral *integral, struct period region,
                       const struct sensor_model *sensor, struct estimate *estimate)
{
    const struct sample *first = &integral->first;
    const struct sample *last = &integral->last;

    *estimate = (struct estimate){ 0 };
    if (integral->inside == 0)
        return infer_from_change(integral, region, estimate) ||
               guess_from_nearest(integral, region, sensor, estimate);

    estimate->joules =
        integral->joules + last->watts * to_seconds(last->over.end_ns - integral->summed_until_ns);
    estimate->missing_ns = integral->missing_ns;
    estimate->noise = get_noise(integral, sensor);
    if (integral->began_asleep)
        estimate->missing_ns += first->over.begin_ns - region.begin_ns;
    else
        add_edge(integral, sensor, first, integral->head, first->over.begin_ns - region.begin_ns,
                 estimate);
    if (integral->has_slept ||
        integral_has_stalled(integral, region.end_ns - integral->latest.over.end_ns))
        estimate->missing_ns += region.end_ns - last->over.end_ns;
    else
        add_edge(integral, sensor, last, integral->tail, region.end_ns - last->over.end_ns,
                 estimate);
    add_creep(integral, region, sensor, estimate);

    estimate->below += integral->bridged_joules;
    estimate->above +=
        MAX(sensor->ceiling_watts * to_seconds(integral->bridged_ns) - integral->bridged_joules, 0);
    return true;
}
