/* The reasons to doubt a region, each with its figure and its remedy. */
#pragma once

#include "analysis/analysis.h"
#include "analysis/draft.h"
#include "analysis/tally.h"

/* What is known of one device when it is judged. The draft has its times and iterations. */
struct evidence {
    struct draft *draft;
    const struct tally *tally;
    const struct gpugauge_device_result *result;
    const struct metering *metering;
};

/* Throttling, drifting clocks, other users and faults. */
void judge_conditions(const struct evidence *evidence);

/* Whether the sensors saw enough, and agree. */
void judge_measurement(const struct evidence *evidence);

#define NOTE GPUGAUGE_EFFECT_NOTE
#define INCONCLUSIVE GPUGAUGE_EFFECT_INCONCLUSIVE
#define DISTURBED GPUGAUGE_EFFECT_DISTURBED

struct reason_kind {
    const char *code;
    enum gpugauge_effect effect;
    const char *remedy;
};

void evidence_report(const struct evidence *evidence, struct reason_kind kind, const char *format,
                     ...) PRINTF_LIKE(3, 4);
