#include <string.h>

#include "analysis/analysis.h"
#include "os/util.h"

const char *gpugauge_verdict_name(enum gpugauge_verdict verdict)
{
    static const char *const names[] = { [GPUGAUGE_VERDICT_STEADY] = "steady",
                                         [GPUGAUGE_VERDICT_INCONCLUSIVE] = "inconclusive",
                                         [GPUGAUGE_VERDICT_DISTURBED] = "disturbed" };

    return (size_t)verdict < ARRAY_LEN(names) ? names[verdict] : "unknown";
}

const char *gpugauge_effect_name(enum gpugauge_effect effect)
{
    if (effect == GPUGAUGE_EFFECT_NOTE)
        return "note";
    return gpugauge_verdict_name((enum gpugauge_verdict)effect);
}

const char *gpugauge_energy_method_name(enum gpugauge_energy_method method)
{
    static const char *const names[] = {
        [GPUGAUGE_ENERGY_COUNTER] = "counter", [GPUGAUGE_ENERGY_POWER] = "power"
    };

    return (size_t)method < ARRAY_LEN(names) ? names[method] : "unknown";
}

const struct gpugauge_statistics *device_result_find(const struct gpugauge_device_result *result,
                                                     enum metric_id metric, const char *instance)
{
    for (size_t i = 0; i < result->statistics_count; i++) {
        const struct gpugauge_statistics *each = result->statistics[i];

        if (each->metric->id == metric &&
            (!instance || (each->instance && strcmp(each->instance, instance) == 0)))
            return each;
    }
    return NULL;
}

const struct gpugauge_statistics *
gpugauge_device_result_find(const struct gpugauge_device_result *result, const char *metric,
                            const char *instance)
{
    const struct gpugauge_metric *found;

    if (gpugauge_catalogue_find_metric(metric, &found))
        return NULL;
    return device_result_find(result, found->id, instance);
}
