#include "drivers/sim/scenario.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "os/clock.h"
#include "os/error.h"
#include "os/text.h"

#define NUMBER(name, member, most)                        \
    {                                                     \
        name, offsetof(struct sim_scenario, member), most \
    }

static const struct number_setting {
    const char *name;
    size_t offset;
    uint64_t most;
} number_settings[] = {
    NUMBER("gpus", gpus, SIM_MOST_GPUS),
    NUMBER("visible", visible, SIM_MOST_GPUS),
    NUMBER("partitions", partitions, SIM_MOST_PARTITIONS),
    NUMBER("nics", nics, SIM_MOST_NICS),
    NUMBER("seed", seed, UINT32_MAX),
    NUMBER("sensor_hertz", sensor_hertz, 1000),
    NUMBER("load", load_percent, 100),
    NUMBER("xid_code", xid_code, 999),
};

static const char *const fault_names[SIM_FAULT_COUNT] = {
    [SIM_LOST] = "lost", [SIM_ASLEEP] = "asleep", [SIM_HANG] = "hang",
    [SIM_HOT] = "hot",   [SIM_XID] = "xid",       [SIM_NEIGHBOR] = "neighbor",
};

static int parse_number(struct sim_scenario *scenario, const struct number_setting *setting,
                        const char *text)
{
    uint64_t value;

    if (!text_to_u64(text, 10, &value) || value > setting->most)
        return fail(GPUGAUGE_E_ARGUMENT, "%s must be from 0 to %" PRIu64 ", not '%s'",
                    setting->name, setting->most, text);
    memcpy((char *)scenario + setting->offset, &value, sizeof(value));
    return GPUGAUGE_OK;
}

static int parse_vendors(struct sim_scenario *scenario, char *list)
{
    scenario->vendor_count = 0;
    while (list && scenario->vendor_count < SIM_MOST_GPUS) {
        const char *name = strsep(&list, "+");
        enum sim_vendor vendor = 0;

        while (vendor < SIM_VENDOR_COUNT && !text_is_like(sim_boards[vendor].vendor, name))
            vendor++;
        if (vendor == SIM_VENDOR_COUNT)
            return fail(GPUGAUGE_E_ARGUMENT, "no vendor '%s'; join nvidia, amd or iluvatar by '+'",
                        name);
        scenario->vendors[scenario->vendor_count++] = vendor;
    }
    return GPUGAUGE_OK;
}

static bool skip(const char **text, const char *prefix)
{
    const char *rest = text_after(*text, prefix);

    if (rest)
        *text = rest;
    return rest;
}

/* "500ms" or "2s" after `start`. */
static bool scan_time(const char **text, int64_t start, int64_t *time)
{
    uint64_t count;

    if (!text_scan_u64(text, 10, &count) || count > INT32_MAX)
        return false;
    if (skip(text, "ms"))
        *time = start + (int64_t)count * MILLISECOND;
    else if (skip(text, "s"))
        *time = start + (int64_t)count * SECOND;
    else
        return false;
    return true;
}

/* "gpu1", "gpu1@2s" or "gpu1@500ms-2s". */
static int parse_fault(struct sim_scenario *scenario, enum sim_fault fault, const char *value,
                       int64_t start)
{
    struct sim_span span = { fault == SIM_XID ? start : 0, NEVER };
    const char *text = value;
    uint64_t gpu;

    skip(&text, "gpu");
    if (!text_scan_u64(&text, 10, &gpu) || gpu >= SIM_MOST_GPUS ||
        (skip(&text, "@") && !scan_time(&text, start, &span.from_ns)) ||
        (skip(&text, "-") && !scan_time(&text, start, &span.until_ns)) || *text ||
        span.until_ns <= span.from_ns)
        return fail(GPUGAUGE_E_ARGUMENT, "%s must be like gpu1, gpu1@2s or gpu1@500ms-2s, not '%s'",
                    fault_names[fault], value);
    scenario->faults[gpu][fault] = span;
    return GPUGAUGE_OK;
}

static int parse_setting(struct sim_scenario *scenario, char *setting, int64_t start)
{
    const char *name = strsep(&setting, "=");
    struct suggestion nearest = { .word = name };

    if (!setting)
        return fail(GPUGAUGE_E_ARGUMENT, "'%s' is not NAME=VALUE, as gpus=8 is", name);
    if (text_is_like(name, "vendors"))
        return parse_vendors(scenario, setting);
    suggestion_consider(&nearest, "vendors");
    for (size_t i = 0; i < ARRAY_LEN(number_settings); i++) {
        if (text_is_like(name, number_settings[i].name))
            return parse_number(scenario, &number_settings[i], setting);
        suggestion_consider(&nearest, number_settings[i].name);
    }
    for (enum sim_fault fault = 0; fault < SIM_FAULT_COUNT; fault++) {
        if (text_is_like(name, fault_names[fault]))
            return parse_fault(scenario, fault, setting, start);
        suggestion_consider(&nearest, fault_names[fault]);
    }
    if (!nearest.best)
        return fail(GPUGAUGE_E_ARGUMENT, "no setting '%s'", name);
    return fail(GPUGAUGE_E_ARGUMENT, "no setting '%s'; did you mean '%s'?", name, nearest.best);
}

static int check_faults(const struct sim_scenario *scenario)
{
    for (uint64_t gpu = scenario->gpus; gpu < SIM_MOST_GPUS; gpu++) {
        for (enum sim_fault fault = 0; fault < SIM_FAULT_COUNT; fault++) {
            if (scenario->faults[gpu][fault].until_ns > 0)
                return fail(GPUGAUGE_E_ARGUMENT, "%s names gpu%" PRIu64 ", but gpus is %" PRIu64,
                            fault_names[fault], gpu, scenario->gpus);
        }
    }
    return GPUGAUGE_OK;
}

int sim_scenario_parse(struct sim_scenario *scenario, const char *text, int64_t start)
{
    static const char separators[] = ", \t\r\n";
    char *copy = strdup(text ? text : "");
    char *rest;
    int status = GPUGAUGE_OK;

    if (!copy)
        return fail_no_memory();
    *scenario = (struct sim_scenario){
        .gpus = 4,
        .visible = SIM_MOST_GPUS,
        .nics = 2,
        .load_percent = SIM_VARYING_LOAD,
        .xid_code = 48, /* A double-bit error in memory. */
        .vendor_count = 4,
        .vendors = { SIM_NVIDIA, SIM_NVIDIA, SIM_AMD, SIM_ILUVATAR },
    };
    for (char *setting = strtok_r(copy, separators, &rest); setting && !status;
         setting = strtok_r(NULL, separators, &rest))
        status = parse_setting(scenario, setting, start);
    free(copy);
    if (!status)
        status = check_faults(scenario);
    return status ? fail(status, "GPUGAUGE_SCENARIO: %s", gpugauge_error_message()) : GPUGAUGE_OK;
}
