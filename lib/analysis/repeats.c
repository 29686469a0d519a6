#include "analysis/repeats.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/energy.h"
#include "os/error.h"

/* Over whole repeats, or over one iteration of each. */
struct sums {
    struct moments seconds;
    struct moments joules;
    struct gpugauge_energy total;
    double noise_squares;
};

struct repeats {
    struct gpugauge_summary summary;
    struct sums whole;
    struct sums iterated;
    struct gpugauge_energy mean;
    char name[];
};

static struct gpugauge_spread to_spread(const struct moments *moments)
{
    double count = moments->weight;

    if (count == 0)
        return (struct gpugauge_spread){ NAN, NAN, NAN, NAN };
    return (struct gpugauge_spread){
        .mean = moments_get_mean(moments),
        .min = moments->min,
        .max = moments->max,
        .deviation = count > 1 ? moments_get_deviation(moments) * sqrt(count / (count - 1)) : NAN,
    };
}

/* Only the noise averages out. A board's gain, and a sensor's lag, err the same way each time. */
static struct gpugauge_energy get_mean_energy(const struct sums *sums)
{
    struct gpugauge_energy sum = sums->total;
    double averaged_out = sum.noise_joules - sqrt(sums->noise_squares);

    sum.low_joules += averaged_out;
    sum.high_joules -= averaged_out;
    sum.noise_joules -= averaged_out;
    return energy_scale(sum, 1 / sums->joules.weight);
}

static void write_figures(struct repeats *repeats, const struct sums *sums)
{
    repeats->summary.seconds = to_spread(&sums->seconds);
    repeats->summary.joules = to_spread(&sums->joules);
    repeats->summary.energy = NULL;
    if (sums->joules.weight > 0) {
        repeats->mean = get_mean_energy(sums);
        repeats->summary.energy = &repeats->mean;
    }
}

int repeats_new(const char *name, struct repeats **out)
{
    size_t size = strlen(name) + 1;
    struct repeats *repeats = calloc(1, sizeof(*repeats) + size);

    if (!repeats)
        return fail_no_memory();
    repeats->summary.name = memcpy(repeats->name, name, size);
    write_figures(repeats, &repeats->whole);
    *out = repeats;
    return GPUGAUGE_OK;
}

void repeats_free(struct repeats *repeats)
{
    free(repeats);
}

static void add_figures(struct sums *sums, double seconds, const struct gpugauge_energy *energy)
{
    moments_add(&sums->seconds, seconds, 1);
    if (!energy)
        return;
    moments_add(&sums->joules, energy->joules, 1);
    energy_add(&sums->total, energy);
    sums->noise_squares += energy->noise_joules * energy->noise_joules;
}

void repeats_add(struct repeats *repeats, const struct gpugauge_result *result)
{
    struct gpugauge_summary *summary = &repeats->summary;

    summary->repeats++;
    summary->iterations += result->iterations;
    summary->verdict = MAX(summary->verdict, result->verdict);
    summary->inconclusive_repeats += result->verdict == GPUGAUGE_VERDICT_INCONCLUSIVE;
    summary->disturbed_repeats += result->verdict == GPUGAUGE_VERDICT_DISTURBED;
    if (result->iterations > 0)
        add_figures(&repeats->iterated, result->seconds_per_iteration,
                    result->energy_per_iteration);
    else
        add_figures(&repeats->whole, result->seconds, result->energy);
    write_figures(repeats, summary->iterations > 0 ? &repeats->iterated : &repeats->whole);
}

const struct gpugauge_summary *repeats_get_summary(const struct repeats *repeats)
{
    return &repeats->summary;
}
