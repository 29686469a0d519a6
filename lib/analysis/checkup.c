#include "analysis/checkup.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "model/throttle.h"
#include "os/clock.h"
#include "os/text.h"

/* Longer than a busy host keeps a thread waiting, and shorter than a firmware timeout. */
#define PATIENCE_FOR_ANSWERS (5 * SECOND)
/* Utilization trails the work, so for a moment an idle GPU's slow link can look loaded. */
#define PATIENCE_FOR_PCIE (3 * SECOND / 2)

#define LOADED_RATIO 0.5
#define PLAUSIBLY_HOT_CELSIUS 70

#define REMEDY_RESET "drain the GPU and reset it"
#define REMEDY_RESET_LATER "reset the GPU when it is next free"
#define REMEDY_REPLACE "have the GPU replaced"
#define REMEDY_COOLING "check the fans and the airflow"

/* A count or a flag that should be 0. The first rule that matches a reading is its only one. */
static const struct rule {
    enum metric_id metric;
    const char *instance; /* NULL for any, whose name then ends the text. */
    struct symptom symptom;
    const char *text; /* A count follows it... */
    bool is_flag;     /* ...unless the metric is a state, or this is set. */
} rules[] = {
    /* clang-format off */
    { METRIC_ECC_UNCORRECTED, NULL, { "ecc_uncorrected", FAULT, REMEDY_RESET },
      "uncorrectable errors since the driver started" },
    { METRIC_ECC_MEMORY_UNCORRECTED, NULL, { "ecc_uncorrected", FAULT, REMEDY_RESET },
      "uncorrectable memory errors since the driver started" },
    { METRIC_RAS_UNCORRECTED, NULL, { "ecc_uncorrected", FAULT, REMEDY_RESET },
      "uncorrectable errors in block " },
    { METRIC_ECC_SEEN, "uncorrected", { "ecc_uncorrected", FAULT, REMEDY_RESET },
      "an uncorrectable error has occurred" },
    { METRIC_RAS_DEFERRED, NULL, { "ecc_deferred", WARNING, REMEDY_RESET_LATER },
      "uncorrectable errors that nothing has met yet, in block " },
    { METRIC_ECC_CORRECTED, NULL, { "ecc_corrected", HARMLESS },
      "corrected errors since the driver started" },
    { METRIC_ECC_SEEN, "corrected", { "ecc_corrected", HARMLESS },
      "an error has been corrected" },

    { METRIC_REMAP_FAILED, NULL, { "remap_failed", FAULT, REMEDY_REPLACE },
      "a bad memory row could not be replaced" },
    { METRIC_RETIRED_PAGES, "failed", { "remap_failed", FAULT, REMEDY_REPLACE },
      "bad memory pages that could not be retired" },
    { METRIC_REMAP_PENDING, NULL, { "remap_pending", WARNING, REMEDY_RESET_LATER },
      "a bad memory row waits to be replaced" },
    { METRIC_RETIRED_PAGES, "pending", { "remap_pending", WARNING, REMEDY_RESET_LATER },
      "bad memory waits to be retired", .is_flag = true },
    { METRIC_REMAPPED_UNCORRECTABLE, NULL, { "remapped", HARMLESS },
      "memory rows replaced after uncorrectable errors" },
    { METRIC_REMAPPED_CORRECTABLE, NULL, { "remapped", HARMLESS },
      "memory rows replaced after corrected errors" },
    { METRIC_RETIRED_PAGES, NULL, { "remapped", HARMLESS },
      "memory pages out of use, of the kind " },

    { METRIC_FAULT_STATE, "reset_required", { "driver_fault", FAULT, REMEDY_RESET },
      "the driver asks for a reset" },
    { METRIC_FAULT_STATE, "reboot_required", { "driver_fault", FAULT, "reboot the host" },
      "the driver asks for a reboot" },
    { METRIC_FAULT_STATE, "fabric", { "driver_fault", FAULT, "check the fabric manager, and 'gpugauge links'" },
      "the driver says that the fabric does not work" },
    { METRIC_FAULT_STATE, "drain_required", { "driver_fault", FAULT, REMEDY_RESET },
      "the driver asks for the GPU to be drained" },
    { METRIC_FAULT_STATE, "fabric_degraded", { "fabric_degraded", WARNING, "see 'gpugauge links'" },
      "the fabric works at less than its bandwidth" },
    { METRIC_FAULT_STATE, "over_temperature", { "too_hot", WARNING, REMEDY_COOLING },
      "the driver says that the GPU is too hot" },
    { METRIC_FAULT_STATE, NULL, { "driver_fault", FAULT, "look for the cause in the kernel's log" },
      "the driver reports a fault: " },

    /* Sitting at the power cap is what a healthy GPU does. */
    { METRIC_THROTTLE_STATE, CAUSE_POWER_BRAKE, { "power_brake", WARNING, "check the power supplies" },
      "the power supply is holding the clocks down" },
    { METRIC_THROTTLE_STATE, CAUSE_HARDWARE, { "hardware_slowdown", WARNING, "check the cooling and the power supplies", SECOND / 2 },
      "the GPU has cut its clocks to protect itself" },
    /* clang-format on */
};

/* Without one of these, a fault could go unseen. */
static const enum metric_id decisive_metrics[] = {
    METRIC_ECC_UNCORRECTED, METRIC_RAS_UNCORRECTED, METRIC_ECC_SEEN, METRIC_REMAP_FAILED,
    METRIC_RETIRED_PAGES,   METRIC_FAULT_STATE,     METRIC_LINK_UP,  METRIC_RDMA_UP,
};

/* The first reading of a metric from `reading` on, or NULL. */
static const struct gpugauge_reading *find_from(const struct checkup *checkup,
                                                enum metric_id metric,
                                                const struct gpugauge_reading *reading)
{
    for (; reading < checkup->readings + checkup->count; reading++) {
        if (reading->metric->id == metric)
            return reading;
    }
    return NULL;
}

const struct gpugauge_reading *checkup_find(const struct checkup *checkup, enum metric_id metric)
{
    return find_from(checkup, metric, checkup->readings);
}

#define FOR_EACH_READING(reading, checkup, metric)                                            \
    for (const struct gpugauge_reading *(reading) = checkup_find(checkup, metric); (reading); \
         (reading) = find_from(checkup, metric, (reading) + 1))

static bool is_instance(const struct gpugauge_reading *reading, const char *instance)
{
    return !instance || (reading->instance && strcmp(reading->instance, instance) == 0);
}

/* NaN if it is absent, so that no comparison holds. */
static double value_of(const struct checkup *checkup, enum metric_id metric, const char *instance)
{
    FOR_EACH_READING (reading, checkup, metric) {
        if (is_instance(reading, instance))
            return reading->value;
    }
    return NAN;
}

/* The same errors can be counted by block, in memory, and in all. The finest account is kept. */
static bool is_told_elsewhere(const struct checkup *checkup, const struct gpugauge_reading *reading)
{
    enum metric_id metric = reading->metric->id;
    double in_blocks = 0;

    if (metric != METRIC_ECC_UNCORRECTED && metric != METRIC_ECC_MEMORY_UNCORRECTED)
        return false;
    FOR_EACH_READING (block, checkup, METRIC_RAS_UNCORRECTED)
        in_blocks += (double)block->integer;
    return in_blocks >= reading->value ||
           (metric == METRIC_ECC_MEMORY_UNCORRECTED &&
            value_of(checkup, METRIC_ECC_UNCORRECTED, NULL) >= reading->value);
}

static void apply_rules(const struct gpugauge_reading *reading, struct diagnosis *diagnosis)
{
    for (const struct rule *rule = rules; rule < rules + ARRAY_LEN(rules); rule++) {
        if (rule->metric != reading->metric->id || !is_instance(reading, rule->instance))
            continue;

        const char *instance = !rule->instance && reading->instance ? reading->instance : "";

        if (reading->metric->unit == UNIT_STATE || rule->is_flag)
            diagnosis_add(diagnosis, reading->device, rule->symptom, "%s%s", rule->text, instance);
        else
            diagnosis_add(diagnosis, reading->device, rule->symptom, "%s%s: %" PRIu64, rule->text,
                          instance, reading->integer);
        return;
    }
}

static void judge_counts(const struct checkup *checkup, struct diagnosis *diagnosis)
{
    for (size_t i = 0; i < checkup->count; i++) {
        const struct gpugauge_reading *reading = &checkup->readings[i];

        if (reading->value > 0 && !is_told_elsewhere(checkup, reading))
            apply_rules(reading, diagnosis);
    }
}

/* Some GPUs set their thermal bit while they are cool, so a thermometer must agree. */
static void judge_heat(const struct checkup *checkup, struct diagnosis *diagnosis)
{
    static const enum metric_id sensors[] = { METRIC_TEMPERATURE, METRIC_TEMPERATURE_HOTSPOT,
                                              METRIC_TEMPERATURE_MEMORY };
    double hottest = 0;

    for (size_t i = 0; i < ARRAY_LEN(sensors); i++)
        hottest = MAX(value_of(checkup, sensors[i], NULL), hottest);
    if (value_of(checkup, METRIC_THROTTLE_STATE, CAUSE_THERMAL) > 0 &&
        hottest >= PLAUSIBLY_HOT_CELSIUS)
        diagnosis_add(diagnosis, checkup->device,
                      (struct symptom){ "too_hot", WARNING, REMEDY_COOLING },
                      "heat is holding the clocks down, at %.0f C", hottest);
}

/* A desktop can keep a GPU busy at its lowest clock, and then the link stays slow too. */
static bool is_loaded(const struct checkup *checkup)
{
    double clock = value_of(checkup, METRIC_CLOCK_CORE, NULL);

    return value_of(checkup, METRIC_UTILIZATION, NULL) >= LOADED_RATIO &&
           !(clock < LOADED_RATIO * value_of(checkup, METRIC_CLOCK_CORE_MAX, NULL));
}

static void judge_pcie(const struct checkup *checkup, struct diagnosis *diagnosis)
{
    struct symptom degraded = { "pcie_degraded", FAULT,
                                "reseat the card, and check its riser and the firmware's settings",
                                PATIENCE_FOR_PCIE };
    double width = value_of(checkup, METRIC_PCIE_WIDTH, NULL);
    double widest = value_of(checkup, METRIC_PCIE_WIDTH_MAX, NULL);
    double speed = value_of(checkup, METRIC_PCIE_SPEED, NULL) / 1e9;
    double fastest = value_of(checkup, METRIC_PCIE_SPEED_MAX, NULL) / 1e9;
    char text[128] = "";

    if (width < widest)
        text_format(text, sizeof(text), " with %g of %g lanes", width, widest);
    if (speed < fastest)
        text_append(text, sizeof(text), " at %g of %g GT/s", speed, fastest);
    if (!text[0])
        return;
    if (checkup->device->kind == GPUGAUGE_DEVICE_NIC)
        diagnosis_add(diagnosis, checkup->device,
                      (struct symptom){ degraded.code, WARNING, degraded.remedy }, "PCIe runs%s",
                      text);
    else if (is_loaded(checkup))
        diagnosis_add(diagnosis, checkup->device, degraded, "PCIe runs%s under load", text);
    else
        diagnosis_add(diagnosis, checkup->device,
                      (struct symptom){ "pcie_idle", HARMLESS, "check again under load" },
                      "PCIe runs%s, as it may without load", text);
}

/* Some drivers list a spare link or port as down. Without counts, a GPU's driver is believed. */
static bool is_spare(const struct checkup *checkup, const struct gpugauge_reading *link)
{
    bool is_port = link->metric->id == METRIC_RDMA_UP;
    double sent =
        value_of(checkup, is_port ? METRIC_RDMA_TRANSMIT : METRIC_LINK_TRANSMIT, link->instance);
    double received =
        value_of(checkup, is_port ? METRIC_RDMA_RECEIVE : METRIC_LINK_RECEIVE, link->instance);

    if (link->value != 0)
        return false;
    return is_port ? !(sent > 0 || received > 0) : sent == 0 && received == 0;
}

/* A port has a speed once its cable works. The rest is up to the network's subnet manager. */
static bool awaits_network(const struct checkup *checkup, const struct gpugauge_reading *link)
{
    return value_of(checkup, METRIC_RDMA_SPEED, link->instance) > 0;
}

static void judge_links(const struct checkup *checkup, struct diagnosis *diagnosis)
{
    static const struct symptom went_down = { "link_down", FAULT,
                                              "check the cable or bridge, and 'gpugauge links'" };
    static const struct symptom inactive = { "port_inactive", WARNING, "check the subnet manager" };
    bool is_nic = checkup->device->kind == GPUGAUGE_DEVICE_NIC;
    enum metric_id metric = is_nic ? METRIC_RDMA_UP : METRIC_LINK_UP;
    char failed[256] = "";

    FOR_EACH_READING (link, checkup, metric) {
        if (link->value != 0)
            continue;
        if (awaits_network(checkup, link))
            diagnosis_add(diagnosis, checkup->device, inactive,
                          "port %s has a link, but is not active", link->instance);
        else if (!is_spare(checkup, link))
            text_append(failed, sizeof(failed), "%s%s", *failed ? ", " : "", link->instance);
        else if (is_nic)
            diagnosis_add(diagnosis, checkup->device, (struct symptom){ "link_unused", HARMLESS },
                          "port %s is down, and has never carried data", link->instance);
    }
    if (*failed)
        diagnosis_add(diagnosis, checkup->device, went_down, "%s%s %s went down",
                      catalogue[metric].instance_label, strchr(failed, ',') ? "s" : "", failed);
}

static size_t count_connected_links(const struct checkup *checkup)
{
    size_t count = 0;

    FOR_EACH_READING (link, checkup, METRIC_LINK_UP)
        count += link->status != GPUGAUGE_E_UNSUPPORTED && !is_spare(checkup, link);
    return count;
}

/* A link that failed to train at boot looks like a spare. With none, a card just has no bridge. */
static void compare_links(const struct checkup *checkup, const struct checkup *all, size_t count,
                          struct diagnosis *diagnosis)
{
    static const struct symptom missing = { "links_missing", WARNING, "see 'gpugauge links'" };
    size_t connected = count_connected_links(checkup);

    for (const struct checkup *twin = all; connected > 0 && twin < all + count; twin++) {
        if (!twin->state && strcmp(twin->device->name, checkup->device->name) == 0 &&
            count_connected_links(twin) > connected) {
            diagnosis_add(diagnosis, checkup->device, missing,
                          "%zu links are connected, but %zu on %s, which is of the same model",
                          connected, count_connected_links(twin), twin->device->id);
            return;
        }
    }
}

static void note_blind_spot(const struct checkup *checkup, enum metric_id metric,
                            struct diagnosis *diagnosis)
{
    FOR_EACH_READING (reading, checkup, metric) {
        struct symptom symptom = { "unreadable", UNKNOWN };

        if (reading->status == GPUGAUGE_OK || reading->status == GPUGAUGE_E_UNSUPPORTED)
            continue;
        if (reading->status == GPUGAUGE_E_PERMISSION)
            symptom.remedy = "check as root";
        if (reading->status == GPUGAUGE_E_TIMEOUT || reading->status == GPUGAUGE_E_PENDING)
            symptom.patience_ns = PATIENCE_FOR_ANSWERS;
        diagnosis_add(diagnosis, checkup->device, symptom, "cannot read %s%s%s: %s",
                      reading->metric->name, reading->instance ? "." : "",
                      reading->instance ? reading->instance : "",
                      gpugauge_status_name(reading->status));
        return;
    }
}

/* In a sandbox a GPU may be known by its name alone, and then no finding is no good news. */
static void note_lack_of_readings(const struct checkup *checkup, struct diagnosis *diagnosis)
{
    for (size_t i = 0; i < checkup->count; i++) {
        const struct gpugauge_reading *reading = &checkup->readings[i];

        if (reading->status != GPUGAUGE_E_UNSUPPORTED &&
            reading->metric->id != METRIC_CLOCK_CORE_MAX)
            return;
    }
    diagnosis_add(diagnosis, checkup->device,
                  (struct symptom){ "unreadable", UNKNOWN, "check on the host" },
                  "none of its sensors can be seen from here");
}

static void judge_silence(const struct checkup *checkup, struct diagnosis *diagnosis)
{
    if (checkup->state == GPUGAUGE_E_ASLEEP)
        diagnosis_add(diagnosis, checkup->device,
                      (struct symptom){ "asleep", UNKNOWN, "check again while it is in use" },
                      "it is suspended, and was left so");
    else if (checkup->state == GPUGAUGE_E_LOST)
        diagnosis_add(
            diagnosis, checkup->device,
            (struct symptom){ "lost", FAULT, "reboot the host, unless a reset ends soon" },
            "it is off the bus, or being reset");
    else
        diagnosis_add(diagnosis, checkup->device,
                      (struct symptom){ "unresponsive", FAULT, REMEDY_RESET, PATIENCE_FOR_ANSWERS },
                      "its driver has not answered for %d seconds",
                      (int)(PATIENCE_FOR_ANSWERS / SECOND));
}

void checkups_judge(const struct checkup *checkups, size_t count, struct diagnosis *diagnosis)
{
    for (const struct checkup *checkup = checkups; checkup < checkups + count; checkup++) {
        if (checkup->state) {
            judge_silence(checkup, diagnosis);
            continue;
        }
        judge_counts(checkup, diagnosis);
        judge_links(checkup, diagnosis);
        compare_links(checkup, checkups, count, diagnosis);
        judge_pcie(checkup, diagnosis);
        judge_heat(checkup, diagnosis);
        note_lack_of_readings(checkup, diagnosis);
        for (size_t i = 0; i < ARRAY_LEN(decisive_metrics); i++)
            note_blind_spot(checkup, decisive_metrics[i], diagnosis);
    }
}
