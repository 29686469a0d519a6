#include "analysis/energy.h"

#include "analysis/counter.h"

/*
 * Each board reads high or low by a fixed share: commonly under 5%, and 11% on the worst that Yang,
 * Adamek and Armour measured. Nothing on the machine tells which board this is.
 */
#define GAIN_ERROR 0.11

#define BURST_OVER_LIMIT 1.25 /* A power cap holds on average, not at every moment. */
#define ANY_BOARD_WATTS 1500.0

/* The counter and the power of one board agree within 1% over long runs. */
#define AGREEMENT 0.1

/* Until it has shown its pace, a counter has frozen once it stands still for both of these. */
#define SHORTEST_FREEZE SECOND
enum { UPDATES_IN_A_FREEZE = 10 };

int64_t sensor_get_delay(const struct sensor_timing *timing)
{
    return timing->window_ns + timing->update_ns + timing->update_ns / 4;
}

static double get_ceiling(const struct sensors *sensors)
{
    double rated = sensors->limit_watts > 0 ? sensors->limit_watts : ANY_BOARD_WATTS;

    return BURST_OVER_LIMIT * MAX(rated, sensors->peak_watts);
}

/* False for a poll that has nothing to add. */
static bool track_hear(struct track *track, const struct period *region,
                       const struct gpugauge_reading *reading)
{
    track->expected = !status_is_refusal(reading->status);
    track->heard_ns = reading->time_ns;
    track->failed |= reading->status != GPUGAUGE_OK;
    if (reading->status == GPUGAUGE_E_ASLEEP)
        integral_add_sleep(&track->integral, region, reading->time_ns);
    return reading->status == GPUGAUGE_OK && !track->integral.closed &&
           (!track->cadence.started || reading->time_ns > track->cadence.polled_ns);
}

void sensors_feed_power(struct sensors *sensors, const struct period *region,
                        const struct gpugauge_reading *reading)
{
    const struct sensor_timing *timing = &sensors->device->power_timing;
    struct update updates[MOST_UPDATES_PER_POLL];

    if (!track_hear(&sensors->power, region, reading))
        return;

    size_t count = cadence_poll(&sensors->power.cadence, timing->update_ns, reading->time_ns,
                                reading->value, updates);

    for (const struct update *update = updates; update < updates + count; update++) {
        struct sample sample = { { update->time_ns - timing->window_ns, update->time_ns },
                                 update->jitter_ns,
                                 update->value,
                                 sensors->power.failed };

        creep_feed(&sensors->creep, region, update);
        sensors->peak_watts = MAX(sensors->peak_watts, update->value);
        integral_add(&sensors->power.integral, region, &sample);
    }
    sensors->power.failed &= count == 0;
}

static void find_fault(struct sensors *sensors, const struct period *region, struct period during,
                       enum counter_fault fault, double figure)
{
    sensors->counter.failed = true;
    if (period_overlap(*region, during) > 0 && (!sensors->fault || sensors->fault == fault)) {
        sensors->fault = fault;
        sensors->fault_figure = MAX(sensors->fault_figure, figure);
    }
}

static void add_count(struct sensors *sensors, const struct period *region,
                      const struct gpugauge_reading *reading, struct update update)
{
    const struct update *before = &sensors->counter.cadence.latest;
    struct period over = { before->time_ns, update.time_ns };
    int64_t jitter_ns = MAX(before->jitter_ns, update.jitter_ns);

    /* Twice the ceiling, since the sensor may cover a second GPU and the cap only this one. */
    double plausible = 2 * get_ceiling(sensors) *
                       to_seconds(period_length(over) + 2 * jitter_ns + 10 * MILLISECOND);
    double joules;

    if (!counter_get_step(&sensors->count, reading, plausible, &joules)) {
        find_fault(sensors, region, over, COUNTER_STEPPED_BACK, before->value - update.value);
    } else if (joules > plausible) {
        find_fault(sensors, region, over, COUNTER_LEAPT, joules);
    } else {
        struct sample sample = { over, jitter_ns, joules / to_seconds(period_length(over)),
                                 sensors->counter.failed };

        integral_add(&sensors->counter.integral, region, &sample);
        sensors->counter.failed = false;
    }
}

void sensors_feed_counter(struct sensors *sensors, const struct period *region,
                          const struct gpugauge_reading *reading)
{
    struct cadence *cadence = &sensors->counter.cadence;
    int64_t update_ns = sensors->device->energy_timing.update_ns;

    if (!track_hear(&sensors->counter, region, reading))
        return;
    if (cadence->started && reading->value == sensors->count.value) {
        struct period still = { sensors->count.time_ns, reading->time_ns };

        if (period_length(still) > MAX(SHORTEST_FREEZE, UPDATES_IN_A_FREEZE * update_ns) ||
            integral_has_stalled(&sensors->counter.integral, period_length(still)))
            find_fault(sensors, region, still, COUNTER_FROZE, to_seconds(period_length(still)));
    } else {
        struct update update = cadence_place(cadence, update_ns, reading->time_ns, reading->value);

        if (cadence->started)
            add_count(sensors, region, reading, update);
        cadence->started = true;
        cadence->latest = update;
        sensors->count = *reading;
    }
    cadence->polled_ns = reading->time_ns;
}

static bool track_has_passed(const struct track *track, const struct sensor_timing *timing,
                             int64_t end_ns)
{
    return !track->expected || track->integral.closed ||
           track->heard_ns - sensor_get_delay(timing) >= end_ns;
}

bool sensors_has_passed(const struct sensors *sensors, struct period region)
{
    const struct gpugauge_device *device = sensors->device;
    bool counter_is_too_slow =
        sensors->power.expected && period_length(region) < device->energy_timing.update_ns;

    return track_has_passed(&sensors->power, &device->power_timing, region.end_ns) &&
           (counter_is_too_slow ||
            track_has_passed(&sensors->counter, &device->energy_timing, region.end_ns));
}

/* A sensor that is not known to take a mean may creep; but so may the load itself. */
static struct sensor_model model_power_sensor(const struct sensors *sensors)
{
    const struct sensor_timing *timing = &sensors->device->power_timing;
    struct sensor_model sensor = { .ceiling_watts = get_ceiling(sensors) };

    sensor.creep.rise_seconds = to_seconds(timing->rise_ns);
    sensor.may_creep = timing->rise_ns == 0 && timing->window_ns == 0;
    if (sensor.may_creep)
        creep_fit(&sensors->creep, &sensor.creep);
    return sensor;
}

/* No board runs on nothing, so a sensor that says so is not working. */
static bool estimate_from(const struct track *track, struct period region,
                          struct sensor_model sensor, struct estimate *estimate)
{
    return integral_estimate(&track->integral, region, &sensor, estimate) && estimate->joules > 0;
}

static bool disagree(const struct estimate *a, const struct estimate *b)
{
    const struct estimate *low = a->joules < b->joules ? a : b;
    const struct estimate *high = low == a ? b : a;
    double margin = low->above + high->below + low->noise + high->noise;

    return a->missing_ns == 0 && b->missing_ns == 0 &&
           high->joules - low->joules > margin + AGREEMENT * high->joules;
}

/* Whether the counter's steps take in most of the region, so that little is left to its edges. */
static bool counter_spans(const struct sensors *sensors, struct period region)
{
    const struct integral *integral = &sensors->counter.integral;

    return integral->inside > 0 &&
           integral->last.over.end_ns - integral->first.over.begin_ns >= period_length(region) / 2;
}

static struct gpugauge_energy allow_for_gain(const struct estimate *estimate)
{
    double gain = GAIN_ERROR * estimate->joules;
    double below = in_quadrature(estimate->below, gain);
    double above = in_quadrature(estimate->above, gain);
    double widest = MAX(below, above);
    double noise = in_quadrature(widest, estimate->noise) - widest;

    return (struct gpugauge_energy){
        .joules = estimate->joules,
        .low_joules = MAX(estimate->joules - in_quadrature(below, estimate->noise), 0),
        .high_joules = estimate->joules + in_quadrature(above, estimate->noise),
        .noise_joules = noise,
        .partial = estimate->missing_ns > 0,
    };
}

static struct metering describe(const struct sensors *sensors, struct period region,
                                enum gpugauge_energy_method method, const struct estimate *estimate)
{
    bool counts = method == GPUGAUGE_ENERGY_COUNTER;
    const struct track *track = counts ? &sensors->counter : &sensors->power;
    const struct integral *integral = &track->integral;
    struct metering metering = {
        .known = true,
        .energy = allow_for_gain(estimate),
        .watts = estimate->joules / to_seconds(period_length(region) - estimate->missing_ns),
        .samples = integral->inside,
        .window_ns = counts ? 0 : sensors->device->power_timing.window_ns,
        .spacing_ns = integral->spacing_ns,
        .unseen_ns = estimate->missing_ns + integral->bridged_ns,
        .seen_share = 1,
    };

    metering.unwatched_ns = metering.unseen_ns;
    if (integral->inside > 1) {
        int64_t span_ns = integral->last.over.end_ns - integral->first.over.end_ns;

        metering.spacing_ns = (span_ns - integral->missing_ns - integral->bridged_ns) /
                              (int64_t)(integral->inside - 1);
    }
    if (!counts)
        metering.spacing_ns = MAX(metering.spacing_ns, sensors->device->power_timing.update_ns);
    if (metering.window_ns > 0 && metering.window_ns < metering.spacing_ns)
        metering.seen_share = (double)metering.window_ns / (double)metering.spacing_ns;
    metering.energy.method = method;
    metering.energy.shared = sensors->device->power_domain[0] != '\0';
    return metering;
}

static struct metering choose(const struct sensors *sensors, struct period region)
{
    struct sensor_model counter_sensor = { .ceiling_watts = get_ceiling(sensors), .counts = true };
    struct estimate power;
    struct estimate counted;
    bool has_power = estimate_from(&sensors->power, region, model_power_sensor(sensors), &power);
    bool has_count = estimate_from(&sensors->counter, region, counter_sensor, &counted);

    if (!has_power && (!has_count || sensors->fault == COUNTER_FROZE))
        return (struct metering){ .known = false };
    if (!has_power)
        return describe(sensors, region, GPUGAUGE_ENERGY_COUNTER, &counted);

    struct metering metering = describe(sensors, region, GPUGAUGE_ENERGY_POWER, &power);

    if (!has_count || sensors->fault || !counter_spans(sensors, region) ||
        (counted.missing_ns > 0 && power.missing_ns == 0))
        return metering;
    if (!disagree(&power, &counted)) {
        struct metering better = describe(sensors, region, GPUGAUGE_ENERGY_COUNTER, &counted);

        better.unwatched_ns = MAX(better.unseen_ns, metering.unseen_ns);
        return better;
    }

    /* Counters are wrong more often than power is, but either may be. */
    struct gpugauge_energy other = allow_for_gain(&counted);

    metering.other_joules = other.joules;
    metering.energy.low_joules = MIN(metering.energy.low_joules, other.low_joules);
    metering.energy.high_joules = MAX(metering.energy.high_joules, other.high_joules);
    return metering;
}

struct metering sensors_finish(const struct sensors *sensors, struct period region, double seconds)
{
    if (seconds <= 0)
        return (struct metering){ .known = false };
    region.end_ns = MAX(region.end_ns, region.begin_ns + 1);

    struct metering metering = choose(sensors, region);

    metering.energy = energy_scale(metering.energy, seconds / to_seconds(period_length(region)));
    return metering;
}

struct gpugauge_energy energy_scale(struct gpugauge_energy energy, double factor)
{
    energy.joules *= factor;
    energy.low_joules *= factor;
    energy.high_joules *= factor;
    energy.noise_joules *= factor;
    return energy;
}

void energy_add(struct gpugauge_energy *total, const struct gpugauge_energy *part)
{
    total->joules += part->joules;
    total->low_joules += part->low_joules;
    total->high_joules += part->high_joules;
    total->noise_joules += part->noise_joules;
    if (part->method != GPUGAUGE_ENERGY_COUNTER)
        total->method = part->method;
    total->partial |= part->partial;
    total->shared |= part->shared;
}
