#include "exporter/running.h"

#include <math.h>

#include "analysis/counter.h"

#define MOST_WATTS 4000.0            /* More than any board, or two on one sensor. */
#define COUNTER_LAG (SECOND / 4)     /* What a step may cover beyond the time between reads. */
#define SHORTEST_FREEZE (2 * SECOND) /* A counter that stands still for less may only be slow. */
#define PEAK_SLOT (5 * SECOND)

void running_sum_feed(struct running_sum *sum, const struct gpugauge_reading *reading)
{
    static const struct period always = { 0, NEVER };
    struct sample sample = { .over = { reading->time_ns, reading->time_ns },
                             .watts = reading->value,
                             .after_failure = sum->failed };

    sum->failed = reading->status != GPUGAUGE_OK;
    if (!sum->failed && reading->time_ns > sum->integral.latest.over.end_ns)
        integral_add(&sum->integral, &always, &sample);
}

void running_energy_feed(struct running_energy *energy, const struct gpugauge_reading *power,
                         const struct gpugauge_reading *count)
{
    running_sum_feed(&energy->power, power);

    double joules = energy->joules + (running_sum_get(&energy->power) - energy->power_booked);

    if (!count->status && energy->count.device) {
        int64_t elapsed_ns = count->time_ns - energy->count.time_ns;
        double plausible = MOST_WATTS * to_seconds(elapsed_ns + COUNTER_LAG);
        double step;

        if (count->value == energy->count.value && elapsed_ns < SHORTEST_FREEZE)
            return;

        /* A step across failed reads replaces what power gave for them. */
        if (counter_get_step(&energy->count, count, plausible, &step) && step > 0 &&
            step <= plausible)
            joules = MAX(energy->joules_at_count + step, energy->joules);
    }
    energy->joules = joules;
    energy->power_booked = running_sum_get(&energy->power);
    if (!count->status) {
        energy->count = *count;
        energy->joules_at_count = joules;
    }
}

static int64_t slot_number(int64_t time_ns)
{
    return time_ns / PEAK_SLOT + PEAK_SLOTS;
}

void running_peak_feed(struct running_peak *peak, const struct gpugauge_reading *reading)
{
    int64_t number = slot_number(reading->time_ns);
    size_t at = (size_t)(number % PEAK_SLOTS);

    if (reading->status)
        return;
    if (peak->slots[at].number != number || reading->value > peak->slots[at].value)
        peak->slots[at].value = reading->value;
    peak->slots[at].number = number;
}

double running_peak_get(const struct running_peak *peak, int64_t now)
{
    double highest = NAN;

    for (size_t i = 0; i < PEAK_SLOTS; i++) {
        if (peak->slots[i].number > slot_number(now) - PEAK_SLOTS &&
            (isnan(highest) || peak->slots[i].value > highest))
            highest = peak->slots[i].value;
    }
    return highest;
}

void running_rate_feed(struct running_rate *rate, uint64_t count, int64_t time_ns)
{
    if (time_ns <= rate->time_ns)
        return;
    rate->known = rate->time_ns > 0 && count >= rate->count;
    rate->per_second = (double)(count - rate->count) / to_seconds(time_ns - rate->time_ns);
    rate->count = count;
    rate->time_ns = time_ns;
}
