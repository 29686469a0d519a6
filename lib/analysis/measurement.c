/* How far a device's sensors can be believed about a region. */
#include <inttypes.h>

#include "analysis/verdict.h"
#include "os/text.h"

/* In samples: a region that cannot be judged, and one whose edges are a tenth of it. */
enum { TOO_FEW_SAMPLES = 2, SHORTEST_REGION = 4, AMPLE_REGION = 10 };

/* A sensor has gaps if it sees less than this. Over enough samples they average out. */
#define GAPLESS_SHARE 0.8
enum { SAMPLES_TO_AVERAGE_GAPS = 400 };

#define TOLERABLE_UNSEEN_SHARE 0.05

/* A device is silent once it has missed a few polls. Without power, their spacing is a guess. */
#define SHORTEST_SILENCE (SECOND / 2)
#define USUAL_SPACING SECOND
enum { POLLS_IN_A_SILENCE = 3 };

static int64_t length_for(const struct metering *metering, int64_t samples)
{
    return metering->window_ns + samples * MAX(metering->spacing_ns, MILLISECOND);
}

static void report_too_short(const struct evidence *evidence)
{
    struct gpugauge_result *result = &evidence->draft->result;
    double ample = to_seconds(length_for(evidence->metering, AMPLE_REGION));
    char remedy[128];

    if (result->iterations > 0) {
        double needed = MIN(ample / result->seconds_per_iteration, 1e18);

        result->iterations_needed = MAX(result->iterations_needed, (uint64_t)needed + 1);
        text_format(remedy, sizeof(remedy), "measure %" PRIu64 " iterations or more as one region",
                    (uint64_t)needed + 1);
    } else {
        text_format(remedy, sizeof(remedy),
                    "repeat the work for %.*f s or more, and measure it all", ample < 1 ? 2 : 1,
                    ample);
    }
    evidence_report(evidence, (struct reason_kind){ "too_short", INCONCLUSIVE, remedy },
                    "too short for a sensor that is sampled every %.0f ms",
                    (double)MAX(evidence->metering->spacing_ns, MILLISECOND) / 1e6);
}

static uint64_t count_most_samples(const struct gpugauge_device_result *result)
{
    uint64_t most = 0;

    for (size_t i = 0; i < result->statistics_count; i++)
        most = MAX(most, result->statistics[i]->samples);
    return most;
}

static void judge_sample_count(const struct evidence *evidence)
{
    static const struct reason_kind few = { "too_few_samples", INCONCLUSIVE,
                                            "measure for longer, or sample more often" };
    const struct metering *metering = evidence->metering;
    uint64_t samples = metering->known ? metering->samples : count_most_samples(evidence->result);

    if (metering->known && (metering->unseen_ns == 0 || evidence->tally->slept) &&
        evidence->draft->result.seconds < to_seconds(length_for(metering, SHORTEST_REGION)))
        report_too_short(evidence);
    else if (samples < TOO_FEW_SAMPLES && evidence->tally->lost_ns == NEVER &&
             !evidence->tally->slept)
        evidence_report(evidence, few, "%s fresh sample", samples ? "only one" : "not one");
}

/* A counter gives the energy of a silence, but not what the clocks did meanwhile. */
static void judge_holes(const struct evidence *evidence)
{
    static const struct reason_kind asleep = { "device_asleep", NOTE,
                                               "if the work did not use it, leave it out" };
    const struct metering *metering = evidence->metering;
    double unseen = to_seconds(metering->unwatched_ns);
    double share = unseen / evidence->draft->result.seconds;
    struct reason_kind lost = { "lost_samples",
                                share > TOLERABLE_UNSEEN_SHARE ? INCONCLUSIVE : NOTE,
                                "check that the sampler kept running, and the driver answering" };

    if (evidence->tally->slept)
        evidence_report(
            evidence, asleep, "asleep for a time%s",
            !metering->known || metering->energy.partial ? ", whose energy is not counted" : "");
    else if (unseen > 0 && evidence->tally->lost_ns == NEVER)
        evidence_report(evidence, lost, "no readings for %.1f s, %.0f%% of the run", unseen,
                        100 * share);
}

static void judge_counter(const struct evidence *evidence)
{
    static const struct reason_kind disagree = {
        "energy_sources_disagree", INCONCLUSIVE,
        "the interval takes in both; measure again, for longer"
    };
    const struct sensors *sensors = &evidence->tally->sensors;
    const struct metering *metering = evidence->metering;
    bool replaced = metering->known && metering->energy.method == GPUGAUGE_ENERGY_POWER;
    struct reason_kind unsound = { "energy_counter_unsound", replaced ? NOTE : INCONCLUSIVE,
                                   replaced
                                       ? "the energy is from power readings instead"
                                       : "no power reading can stand in for it; measure again" };

    if (sensors->fault == COUNTER_FROZE)
        evidence_report(evidence, unsound, "its energy counter stood still for %.1f s",
                        sensors->fault_figure);
    else if (sensors->fault)
        evidence_report(evidence, unsound, "its energy counter %s by %.4g J",
                        sensors->fault == COUNTER_LEAPT ? "leapt" : "stepped back",
                        sensors->fault_figure);
    else if (metering->other_joules > 0)
        evidence_report(evidence, disagree, "%.0f J by its counter, but %.0f J by its power",
                        metering->other_joules, metering->energy.joules);
}

static void judge_sensor(const struct evidence *evidence)
{
    static const struct reason_kind gaps = { "sensor_gaps", NOTE,
                                             "a load that pulses can fool it: measure for longer" };
    static const struct reason_kind shared = { "shared_power", NOTE, "the total counts it once" };
    static const struct reason_kind none = { "no_energy", NOTE, NULL };
    const struct metering *metering = evidence->metering;
    const struct tally *tally = evidence->tally;

    if (!metering->known) {
        if (tally->lost_ns == NEVER && !tally->slept && !tally->sensors.fault &&
            evidence->draft->result.seconds > 0)
            evidence_report(evidence, none,
                            "no usable reading of its power, so its energy is unknown");
        return;
    }
    if (metering->seen_share < GAPLESS_SHARE && metering->samples > 0 &&
        metering->samples < SAMPLES_TO_AVERAGE_GAPS)
        evidence_report(evidence, gaps, "its power readings cover only %.*g%% of the time",
                        metering->seen_share < 0.09 ? 1 : 2, 100 * metering->seen_share);
    if (metering->energy.shared)
        evidence_report(evidence, shared, "its power sensor covers another GPU too");
}

/* Without these, "steady" says only that nothing was seen. */
static void judge_blindness(const struct evidence *evidence)
{
    static const enum metric_id witnesses[] = { METRIC_CLOCK_CORE, METRIC_THROTTLE_STATE,
                                                METRIC_THROTTLE_TIME };
    static const struct reason_kind unseen = { "throttling_unseen", NOTE,
                                               "record its clock too, if it gives one" };

    for (size_t i = 0; i < ARRAY_LEN(witnesses); i++) {
        if (device_result_find(evidence->result, witnesses[i], NULL))
            return;
    }
    if (evidence->tally->lost_ns == NEVER && !evidence->tally->slept)
        evidence_report(evidence, unseen,
                        "no clock or throttle reading, so a slowdown would not show");
}

/* A GPU that hangs reports no failure. True if it fell silent, which explains what is missing. */
static bool judge_silence(const struct evidence *evidence)
{
    static const struct reason_kind silent = { "device_silent", INCONCLUSIVE,
                                               "its driver may hang: run 'gpugauge health'" };
    const struct tally *tally = evidence->tally;
    const struct gpugauge_result *result = &evidence->draft->result;
    int64_t spacing_ns = tally->sensors.power.integral.spacing_ns;
    int64_t patience_ns =
        MAX(SHORTEST_SILENCE, POLLS_IN_A_SILENCE * (spacing_ns ? spacing_ns : USUAL_SPACING));

    if (tally->series &&
        (!tally->expected || tally->lost_ns != NEVER ||
         tally->heard_ns + patience_ns >= result->end_ns ||
         to_seconds(result->end_ns - tally->heard_ns) < TOLERABLE_UNSEEN_SHARE * result->seconds))
        return false;
    if (tally->heard_ns <= result->begin_ns)
        evidence_report(evidence, silent, "gave no reading at all");
    else
        evidence_report(evidence, silent, "its readings stopped after %.1f s",
                        to_seconds(tally->heard_ns - result->begin_ns));
    return true;
}

void judge_measurement(const struct evidence *evidence)
{
    if (judge_silence(evidence))
        return;
    judge_sample_count(evidence);
    judge_holes(evidence);
    judge_counter(evidence);
    judge_sensor(evidence);
    judge_blindness(evidence);
}
