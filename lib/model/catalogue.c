#include "model/catalogue.h"

#include "os/error.h"
#include "os/text.h"

#define KIBI 1024.0
#define MEBI (1024.0 * 1024.0)

/* Ranges are far beyond any real device, and short of every sentinel: DCGM's start at 2^47. */
#define UNIT(name, low, high) .unit = UNIT_##name, .min = (low), .max = (high)
#define WATTS UNIT(WATTS, 0, 2e4)
#define JOULES UNIT(JOULES, 0, 1e14)
#define VOLTS UNIT(VOLTS, 0, 60)
#define CELSIUS UNIT(CELSIUS, -200, 200)
#define RPM UNIT(RPM, 0, 5e4)
#define HERTZ UNIT(HERTZ, 0, 5e10)
#define RATIO UNIT(RATIO, 0, 1)
#define SECONDS UNIT(SECONDS, 0, 1e9)
#define BYTES_PER_SECOND UNIT(BYTES_PER_SECOND, 0, 1e14)
#define TRANSFERS_PER_SECOND UNIT(TRANSFERS_PER_SECOND, 1, 1e12)
#define MEMORY_BYTES UNIT(BYTES, 0, 1e14)
#define BYTES UNIT(BYTES, 0, 9.2e18)
#define LANES UNIT(LANES, 1, 128)
#define COUNT UNIT(COUNT, 0, 9.2e18)
#define FLAG UNIT(STATE, 0, 1)
#define CODE UNIT(CODE, 0, 1e9)
#define RAW UNIT(RAW, 0, 9.2e18)

#define GPU (1U << GPUGAUGE_DEVICE_GPU)
#define NIC (1U << GPUGAUGE_DEVICE_NIC)
#define GPU_OR_PARTITION (GPU | 1U << GPUGAUGE_DEVICE_PARTITION)
#define GPU_OR_NIC (GPU | NIC)

#define BY(label) .instance_label = (label)
#define RATE .is_rate = true
#define DCGM(...) .dcgm = ((const struct dcgm_alias[]){ __VA_ARGS__, { 0 } })

const struct gpugauge_metric catalogue[METRIC_COUNT] = {
#define METRIC(id_, name_, kind_, unit_and_range, tier_, devices, ...) \
    { .id = METRIC_##id_,                                              \
      .name = (name_),                                                 \
      .kind = GPUGAUGE_METRIC_##kind_,                                 \
      .tier = TIER_##tier_,                                            \
      .device_kinds = (devices),                                       \
      unit_and_range,                                                  \
      .help = __VA_ARGS__ },
#include "model/catalogue.def"
#undef METRIC
};

static const char dcgm_prefix[] = "DCGM_FI_";

static const char *without_dcgm_prefix(const char *name)
{
    size_t length = sizeof(dcgm_prefix) - 1;

    return text_starts_like(name, dcgm_prefix, length) ? name + length : name;
}

const struct dcgm_alias *catalogue_find_dcgm(const char *name,
                                             const struct gpugauge_metric **metric)
{
    const char *bare = without_dcgm_prefix(name);
    uint64_t id;
    bool by_id = text_to_u64(name, 10, &id);

    for (size_t i = 0; i < METRIC_COUNT; i++) {
        for (const struct dcgm_alias *alias = catalogue[i].dcgm; alias && alias->name; alias++) {
            if (by_id ? alias->id == id : text_is_like(alias->name, bare)) {
                *metric = &catalogue[i];
                return alias;
            }
        }
    }
    return NULL;
}

static int fail_unknown_metric(const char *name)
{
    struct suggestion nearest = { .word = without_dcgm_prefix(name) };
    bool means_dcgm = nearest.word != name;

    for (size_t i = 0; i < METRIC_COUNT; i++) {
        if (!means_dcgm)
            suggestion_consider(&nearest, catalogue[i].name);
        for (const struct dcgm_alias *alias = catalogue[i].dcgm; means_dcgm && alias && alias->name;
             alias++)
            suggestion_consider(&nearest, alias->name);
    }
    if (!nearest.best)
        return fail(GPUGAUGE_E_NOT_FOUND, "no metric '%s'; 'gpugauge metrics' lists them", name);
    return fail(GPUGAUGE_E_NOT_FOUND, "no metric '%s'; did you mean '%s%s'?", name,
                means_dcgm ? dcgm_prefix : "", nearest.best);
}

int gpugauge_catalogue_find_metric(const char *name, const struct gpugauge_metric **out)
{
    for (size_t i = 0; i < METRIC_COUNT; i++) {
        if (text_is_like(catalogue[i].name, name)) {
            *out = &catalogue[i];
            return GPUGAUGE_OK;
        }
    }
    return catalogue_find_dcgm(name, out) ? GPUGAUGE_OK : fail_unknown_metric(name);
}

const struct gpugauge_metric *gpugauge_catalogue_get_metric(size_t index)
{
    return index < METRIC_COUNT ? &catalogue[index] : NULL;
}

const char *gpugauge_metric_get_name(const struct gpugauge_metric *metric)
{
    return metric->name;
}

const char *gpugauge_metric_get_help(const struct gpugauge_metric *metric)
{
    return metric->help;
}

enum gpugauge_metric_kind gpugauge_metric_get_kind(const struct gpugauge_metric *metric)
{
    return metric->kind;
}

const char *gpugauge_metric_get_unit(const struct gpugauge_metric *metric)
{
    static const char *const names[] = {
        [UNIT_WATTS] = "watts",
        [UNIT_JOULES] = "joules",
        [UNIT_VOLTS] = "volts",
        [UNIT_CELSIUS] = "celsius",
        [UNIT_RPM] = "rpm",
        [UNIT_HERTZ] = "hertz",
        [UNIT_RATIO] = "ratio",
        [UNIT_SECONDS] = "seconds",
        [UNIT_BYTES_PER_SECOND] = "bytes_per_second",
        [UNIT_TRANSFERS_PER_SECOND] = "transfers_per_second",
        [UNIT_BYTES] = "bytes",
        [UNIT_LANES] = "lanes",
        [UNIT_COUNT] = "count",
        [UNIT_STATE] = "state",
        [UNIT_CODE] = "code",
        [UNIT_RAW] = "raw",
    };

    return names[metric->unit];
}

const char *gpugauge_metric_get_instance_label(const struct gpugauge_metric *metric)
{
    return metric->instance_label;
}

bool gpugauge_metric_is_integer(const struct gpugauge_metric *metric)
{
    return metric_is_integer(metric);
}

enum metric_id metric_set_next(const struct metric_set *set, unsigned id)
{
    for (; id < METRIC_COUNT; id = (id / 64 + 1) * 64) {
        uint64_t rest = set->words[id / 64] >> (id % 64);

        if (rest)
            return (enum metric_id)(id + (unsigned)__builtin_ctzll(rest));
    }
    return METRIC_COUNT;
}
