/*
 * From readings to a region's result, live or recorded. Memory grows with the number of series and
 * never with time. One thread at a time uses an analysis.
 */
#pragma once

#include <gpugauge.h>

#include "model/device.h"

/* What the energy and the verdict draw on, for a watch. Any other metric gets statistics too. */
#define ANALYSIS_METRICS                                                                 \
    "power_watts,energy_joules,temperature_celsius,clock_core_hertz,clock_memory_hertz," \
    "clock_core_max_hertz,utilization_ratio,throttle_state,throttle_seconds,"            \
    "power_limit_watts,memory_used_bytes," ANALYSIS_FAULT_METRICS

/* Those of them that come from slow sources. The verdict does without any that are not fed. */
#define ANALYSIS_FAULT_METRICS                                                              \
    "other_processes,xid_event_code,page_fault_events,reset_events,ecc_uncorrected_errors," \
    "link_up_state"

struct analysis;

/* How long before a region's begin, and after its end, this device's readings still bear on it. */
int64_t analysis_lead_ns(const struct gpugauge_device *device);
int64_t analysis_lag_ns(const struct gpugauge_device *device);

int analysis_new(int64_t begin_ns, struct analysis **out);
void analysis_free(struct analysis *analysis);

/*
 * Measure a device, from any time before its first reading is fed. It and `host`, which is NULL for
 * this machine, must outlive the result. A partition has no power of its own: add its GPU too.
 */
int analysis_add_device(struct analysis *analysis, const struct gpugauge_device *device,
                        const char *host);

/*
 * Take in every poll, with repeats and failures, from analysis_lead_ns() before the begin; earlier
 * ones do no harm. Each series is in order of time. Readings of other devices are passed over.
 * `series` need only be small, and unique within its device; `instance` must outlive the result.
 * Allocates only for a series that is new.
 */
int analysis_feed(struct analysis *analysis, const struct gpugauge_reading *readings, size_t count);

/*
 * Call this before feeding a reading that is later than `end_ns`: what has been summed cannot be
 * taken apart again. So while an end may have passed unseen, hold the newer readings back.
 */
void analysis_set_end(struct analysis *analysis, int64_t end_ns);

/*
 * Whether every device's sensors have reported past the end, or have said that they cannot.
 * One that hangs says nothing, so give up at some time after analysis_lag_ns().
 */
bool analysis_is_complete(const struct analysis *analysis);

/* Something that the readings do not show, such as "clock_lock_failed". Its strings are copied. */
int analysis_add_reason(struct analysis *analysis, const struct gpugauge_reason *reason);

/* Readings that left a history before they could be fed. */
void analysis_add_dropped(struct analysis *analysis, uint64_t count);

struct region_label {
    const char *name;    /* Copied. */
    uint64_t iterations; /* Or 0. */
    double seconds;      /* By the GPU's own events, or 0 for the time from begin to end. */
};

/* Once, after analysis_set_end(), complete or not. The result outlives the analysis. */
int analysis_finish(struct analysis *analysis, const struct region_label *label,
                    struct gpugauge_result **out);
void result_free(struct gpugauge_result *result);

/* That of analysis_add_device(). */
const char *device_result_get_host(const struct gpugauge_device_result *result);

/* As gpugauge_device_result_find(). */
const struct gpugauge_statistics *device_result_find(const struct gpugauge_device_result *result,
                                                     enum metric_id metric, const char *instance);
