/* What happened to a device during a region, other than its work. */
#include <inttypes.h>

#include "analysis/verdict.h"
#include "analysis/xid.h"
#include "model/throttle.h"

/* Throttling disturbs from this share of the time. Less is a note, unless it is a mere blip. */
#define THROTTLED_SHARE 0.01
#define THROTTLED_BLIP_SECONDS 0.01

#define COOL_CELSIUS 55.0
#define FULL_CLOCK_SHARE 0.97

/* A boost clock wanders by a few steps, and by more while it follows a power cap. */
#define DRIFT_SHARE 0.05
#define DRIFT_SHARE_AT_CAP 0.10

#define WARMING_CELSIUS 5.0
#define STILL_WARMING_CELSIUS 2.0

#define SEE_HEALTH "run 'gpugauge health' before trusting this GPU"

/*
 * The share of the time for which a cause held the clocks down. A counter that rose has the last
 * word: a flag misses spells between polls, or is raised for a whole poll by a moment of it.
 */
static double get_throttled_share(const struct evidence *evidence, const char *cause)
{
    const struct gpugauge_statistics *time =
        device_result_find(evidence->result, METRIC_THROTTLE_TIME, cause);
    const struct gpugauge_statistics *state =
        device_result_find(evidence->result, METRIC_THROTTLE_STATE, cause);
    double share = time && time->increase > 0 ? MIN(time->rate, 1) : state ? state->mean : 0;
    bool blip =
        share < THROTTLED_SHARE && share * evidence->draft->result.seconds < THROTTLED_BLIP_SECONDS;

    return blip ? 0 : share;
}

static double get_thermal_share(const struct evidence *evidence)
{
    static const char *const causes[] = { CAUSE_THERMAL, CAUSE_THERMAL_SOFTWARE,
                                          CAUSE_THERMAL_HARDWARE, CAUSE_THERMAL_MEMORY,
                                          CAUSE_THERMAL_REGULATOR };
    double share = 0;

    for (size_t i = 0; i < ARRAY_LEN(causes); i++)
        share = MAX(share, get_throttled_share(evidence, causes[i]));
    return share;
}

/* Some firmware raises its thermal flag on a GPU that is neither hot nor slowed. */
static bool is_cool_at_full_clock(const struct gpugauge_device_result *result)
{
    const struct gpugauge_statistics *heat = device_result_find(result, METRIC_TEMPERATURE, NULL);
    const struct gpugauge_statistics *clock = device_result_find(result, METRIC_CLOCK_CORE, NULL);
    const struct gpugauge_statistics *top = device_result_find(result, METRIC_CLOCK_CORE_MAX, NULL);

    return heat && clock && top && heat->max < COOL_CELSIUS &&
           clock->min >= FULL_CLOCK_SHARE * top->max;
}

static void report_share(const struct evidence *evidence, struct reason_kind kind, const char *what,
                         double share)
{
    if (share < THROTTLED_SHARE)
        kind.effect = NOTE;
    if (share > 0)
        evidence_report(evidence, kind, "%s for %.*f%% of the run", what,
                        share < THROTTLED_SHARE ? 2 : 0, 100 * share);
}

static void judge_throttling(const struct evidence *evidence)
{
    static const struct reason_kind hot = { "thermal_throttled", DISTURBED,
                                            "improve its cooling, or lock the clocks lower" };
    static const struct reason_kind flagged = { "thermal_flag_unconfirmed", NOTE };
    static const struct reason_kind braked = { "power_brake", DISTURBED,
                                               "check the power supplies and their cables" };
    static const struct reason_kind slowed = { "hardware_slowdown", DISTURBED,
                                               "check the GPU's cooling and its power supply" };
    static const struct reason_kind held = { "sync_boost", DISTURBED,
                                             "find the slowest GPU of the group" };
    static const struct reason_kind capped = {
        "power_capped", NOTE, "lock the clocks lower to compare one GPU with another"
    };
    static const struct reason_kind limited = { "current_limited", NOTE, NULL };
    double thermal = get_thermal_share(evidence);
    double brake = get_throttled_share(evidence, CAUSE_POWER_BRAKE);
    double hardware = get_throttled_share(evidence, CAUSE_HARDWARE);

    if (is_cool_at_full_clock(evidence->result))
        report_share(evidence, flagged, "cool and at full clock, yet flagged as hot", thermal);
    else
        report_share(evidence, hot, "slowed by heat", thermal);
    report_share(evidence, braked, "slowed by the power supply", brake);

    /* Heat and the brake raise this cause too, and say more. */
    if (hardware > thermal + brake + THROTTLED_SHARE || thermal + brake == 0)
        report_share(evidence, slowed, "in an emergency slowdown", hardware);
    report_share(evidence, held, "held to a slower GPU's clock",
                 get_throttled_share(evidence, CAUSE_SYNC_BOOST));
    report_share(evidence, capped, "at its power cap", get_throttled_share(evidence, CAUSE_POWER));
    report_share(evidence, limited, "at its current limit",
                 get_throttled_share(evidence, CAUSE_CURRENT));
}

static void judge_drift(const struct evidence *evidence, const struct trend_point *parts)
{
    static const struct reason_kind drifted = { "clock_drift", DISTURBED,
                                                "warm the GPU up first, or lock the clocks" };
    bool capped = get_throttled_share(evidence, CAUSE_POWER) >= THROTTLED_SHARE;
    size_t low = 0;
    size_t high = 0;

    for (size_t i = 1; i < TREND_PARTS; i++) {
        low = parts[i].hertz < parts[low].hertz ? i : low;
        high = parts[i].hertz > parts[high].hertz ? i : high;
    }
    if (parts[low].hertz < (1 - (capped ? DRIFT_SHARE_AT_CAP : DRIFT_SHARE)) * parts[high].hertz)
        evidence_report(evidence, drifted, "its clock %s from %.0f to %.0f MHz while it was busy",
                        high < low ? "fell" : "rose", parts[MIN(low, high)].hertz / 1e6,
                        parts[MAX(low, high)].hertz / 1e6);
}

/* Every GPU warms up under load. That disturbs only once it moves the clock, which is drift. */
static void judge_warming(const struct evidence *evidence, const struct trend_point *parts)
{
    static const struct reason_kind warming = {
        "warming_up", NOTE, "a warm GPU draws more: run the load for a while first"
    };

    if (parts[2].celsius - parts[0].celsius >= WARMING_CELSIUS &&
        parts[2].celsius - parts[1].celsius >= STILL_WARMING_CELSIUS)
        evidence_report(evidence, warming, "still warming up, from %.0f to %.0f C",
                        parts[0].celsius, parts[2].celsius);
}

static const char *plural(double count)
{
    return count == 1 ? "" : "s";
}

static void judge_neighbours(const struct evidence *evidence)
{
    static const struct reason_kind shared = {
        "other_process", DISTURBED, "'gpugauge ps' shows who; measure on a GPU of your own"
    };
    const struct gpugauge_statistics *others =
        device_result_find(evidence->result, METRIC_OTHER_PROCESSES, NULL);

    if (others && others->max > 0)
        evidence_report(evidence, shared, "shared with %.0f other process%s", others->max,
                        others->max == 1 ? "" : "es");
}

static void judge_xids(const struct evidence *evidence)
{
    const struct gpugauge_statistics *events =
        device_result_find(evidence->result, METRIC_XID_EVENT, NULL);
    uint64_t code = evidence->tally->worst_xid;

    if (!events)
        return;

    const struct xid *xid = xid_describe(evidence->tally->device, code);
    struct reason_kind kind = { "xid", xid->severity == XID_INFO ? NOTE : DISTURBED, xid->remedy };

    if (events->samples == 1)
        evidence_report(evidence, kind, "XID %" PRIu64 ": %s", code, xid->meaning);
    else
        evidence_report(evidence, kind, "XID %" PRIu64 ", the worst of %" PRIu64 ": %s", code,
                        events->samples, xid->meaning);
}

static void judge_counted_faults(const struct evidence *evidence)
{
    static const struct {
        enum metric_id metric;
        const char *what;
        struct reason_kind kind;
    } faults[] = {
        { METRIC_RESET_EVENT, "reset", { "gpu_reset", DISTURBED, SEE_HEALTH } },
        { METRIC_ECC_UNCORRECTED, "uncorrectable error", { "ecc_errors", DISTURBED, SEE_HEALTH } },
        { METRIC_PAGE_FAULT_EVENT,
          "page fault",
          { "page_fault", DISTURBED, "a program used a bad address: debug it" } },
    };

    for (size_t i = 0; i < ARRAY_LEN(faults); i++) {
        const struct gpugauge_statistics *found =
            device_result_find(evidence->result, faults[i].metric, NULL);

        if (!found)
            continue;

        bool of_events = found->metric->kind == GPUGAUGE_METRIC_EVENT;
        double count = of_events ? (double)found->samples : found->increase;

        if (count > 0)
            evidence_report(evidence, faults[i].kind, "had %.0f %s%s", count, faults[i].what,
                            plural(count));
    }
}

/* A link that was never up is one that nobody connected. */
static void judge_links(const struct evidence *evidence)
{
    static const struct reason_kind down = { "link_down", DISTURBED,
                                             "'gpugauge links' shows which, and their errors" };
    double count = 0;

    for (const struct series *each = evidence->tally->series; each; each = each->next_of_tally) {
        if (each->metric->id == METRIC_LINK_UP || each->metric->id == METRIC_RDMA_UP)
            count += each->gauge.fell_to_zero;
    }
    if (count > 0)
        evidence_report(evidence, down, "%.0f link%s went down", count, plural(count));
}

static void judge_loss(const struct evidence *evidence)
{
    static const struct reason_kind lost = { "device_lost", DISTURBED, SEE_HEALTH };
    int64_t lost_ns = evidence->tally->lost_ns;
    int64_t begin_ns = evidence->draft->result.begin_ns;

    if (lost_ns <= begin_ns)
        evidence_report(evidence, lost, "lost from the start");
    else if (lost_ns != NEVER)
        evidence_report(evidence, lost, "lost after %.1f s", to_seconds(lost_ns - begin_ns));
}

void judge_conditions(const struct evidence *evidence)
{
    struct trend_point parts[TREND_PARTS];

    judge_loss(evidence);
    judge_xids(evidence);
    judge_counted_faults(evidence);
    judge_links(evidence);
    judge_neighbours(evidence);
    judge_throttling(evidence);

    /* Heat that slows the GPU explains its clock, and warming it up would be the wrong remedy. */
    if (get_thermal_share(evidence) < THROTTLED_SHARE &&
        trend_get_parts(&evidence->tally->trend, parts)) {
        judge_drift(evidence, parts);
        judge_warming(evidence, parts);
    }
}
