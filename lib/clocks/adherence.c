#include "clocks/adherence.h"

#include <math.h>
#include <string.h>

#include "drivers/clock_ops.h"
#include "os/text.h"

#define BUSY_UTILIZATION 0.8
#define TOLERANCE 0.03 /* Of the frequency: a few of a clock's steps. */

/* Utilization lags the clock, so a few samples at the end of each burst prove nothing. */
#define MOST_SHARE_OFF 0.05
enum { MOST_SAMPLES_OFF = 2 };

struct tally {
    uint64_t all;
    uint64_t busy;
    uint32_t lowest_mhz;
    uint32_t highest_mhz;
};

void adherence_init(struct adherence *adherence, const struct gpugauge_locked_gpu *lock)
{
    memset(adherence, 0, sizeof(*adherence));
    adherence->lock = *lock;
    adherence->target_mhz = lock->hertz / MEGAHERTZ;
}

static bool is_too_fast(const struct adherence *adherence, uint32_t mhz)
{
    return mhz > (1 + TOLERANCE) * adherence->target_mhz;
}

/* An idle GPU may slow down, but none may run faster than its lock. */
static void count_samples(const struct adherence *adherence, uint32_t mhz, uint64_t busy,
                          uint64_t idle, struct adherence_count *count)
{
    uint64_t judged = busy + (is_too_fast(adherence, mhz) ? idle : 0);

    count->all += busy + idle;
    count->judged += judged;
    if (fabs(mhz - adherence->target_mhz) > TOLERANCE * adherence->target_mhz)
        count->off += judged;
}

void adherence_feed(struct adherence *adherence, const struct gpugauge_reading *reading)
{
    if (reading->metric->id == METRIC_UTILIZATION) {
        /* Where the load is unknown, only a ceiling has an excuse for a low clock. */
        adherence->is_busy =
            reading->status ? !adherence->lock.ceiling : reading->value >= BUSY_UTILIZATION;
    } else if (!reading->status) {
        uint32_t mhz = (uint32_t)MIN(reading->value / MEGAHERTZ + 0.5, ADHERENCE_MOST_MHZ);

        adherence->samples[mhz].busy += adherence->is_busy;
        adherence->samples[mhz].idle += !adherence->is_busy;
        count_samples(adherence, mhz, adherence->is_busy, !adherence->is_busy, &adherence->so_far);
    }
}

static struct tally add_up(const struct adherence *adherence)
{
    struct tally tally = { 0 };

    for (uint32_t mhz = 0; mhz <= ADHERENCE_MOST_MHZ; mhz++) {
        uint64_t here = (uint64_t)adherence->samples[mhz].busy + adherence->samples[mhz].idle;

        if (tally.all == 0)
            tally.lowest_mhz = mhz;
        if (here > 0)
            tally.highest_mhz = mhz;
        tally.all += here;
        tally.busy += adherence->samples[mhz].busy;
    }
    return tally;
}

/* No driver tells the rated level's frequency, so the median while busy stands in for it. */
void adherence_aim(struct adherence *adherence)
{
    uint64_t busy = isnan(adherence->lock.hertz) ? add_up(adherence).busy : 0;
    uint64_t below = 0;
    uint32_t mhz = 0;

    if (busy == 0)
        return;
    while (2 * (below += adherence->samples[mhz].busy) <= busy)
        mhz++;
    adherence->target_mhz = mhz;
}

static void describe_request(const struct gpugauge_locked_gpu *lock, struct adherence_reason *out)
{
    if (isnan(lock->hertz))
        text_format(out->text, sizeof(out->text), "asked for the rated level");
    else
        text_format(out->text, sizeof(out->text), "asked for %s%.0f MHz",
                    lock->ceiling ? "a ceiling of " : "", lock->hertz / MEGAHERTZ);
    text_append(out->text, sizeof(out->text), " (%s); the clock ", lock->method);
    out->reason = (struct gpugauge_reason){ "clock_locked", out->text, .device = lock->device,
                                            .effect = GPUGAUGE_EFFECT_NOTE };
}

/* Against the busy time, so that a long idle set-up cannot hide a short, slowed benchmark. */
static bool has_failed(struct adherence_count count)
{
    return count.off > MOST_SAMPLES_OFF &&
           (double)count.off >= MOST_SHARE_OFF * (double)count.judged;
}

static void describe_failure(const struct adherence *adherence, struct adherence_count count,
                             struct adherence_reason *out)
{
    text_append(out->text, sizeof(out->text), " off the lock for %.0f%% of the time",
                MAX(100 * (double)count.off / (double)count.all, 1));
    out->reason.code = "clock_lock_failed";
    out->reason.remedy =
        is_too_fast(adherence, add_up(adherence).highest_mhz) && !isnan(adherence->lock.hertz)
            ? "find what else sets this GPU's clocks"
            : "lock to a lower frequency, which the GPU can keep up";
    out->reason.effect = GPUGAUGE_EFFECT_DISTURBED;
}

void adherence_judge(struct adherence *adherence, struct adherence_reason *out)
{
    struct tally tally = add_up(adherence);
    struct adherence_count count = { 0 };

    adherence_aim(adherence);
    for (uint32_t mhz = 0; mhz <= ADHERENCE_MOST_MHZ; mhz++)
        count_samples(adherence, mhz, adherence->samples[mhz].busy, adherence->samples[mhz].idle,
                      &count);
    describe_request(&adherence->lock, out);
    if (tally.all == 0)
        text_append(out->text, sizeof(out->text), "was not read");
    else if (tally.lowest_mhz == tally.highest_mhz)
        text_append(out->text, sizeof(out->text), "stayed at %u MHz", tally.lowest_mhz);
    else
        text_append(out->text, sizeof(out->text), "ran from %u to %u MHz", tally.lowest_mhz,
                    tally.highest_mhz);
    if (has_failed(count)) {
        text_append(out->text, sizeof(out->text), ",");
        describe_failure(adherence, count, out);
    }
}

bool adherence_judge_since(const struct adherence *adherence, struct adherence_count then,
                           struct adherence_reason *out)
{
    struct adherence_count now = adherence->so_far;
    struct adherence_count count = { now.all - then.all, now.judged - then.judged,
                                     now.off - then.off };

    if (!has_failed(count))
        return false;
    describe_request(&adherence->lock, out);
    text_append(out->text, sizeof(out->text), "was");
    describe_failure(adherence, count, out);
    return true;
}
