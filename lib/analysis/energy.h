/* One GPU's energy: from its counter where that is sound, and else from its power. */
#pragma once

#include <gpugauge.h>

#include "analysis/cadence.h"
#include "analysis/integral.h"
#include "model/device.h"

enum counter_fault { COUNTER_SOUND, COUNTER_FROZE, COUNTER_STEPPED_BACK, COUNTER_LEAPT };

/* What power and the counter each keep. */
struct track {
    struct cadence cadence;
    struct integral integral;
    bool expected; /* It is watched, and the device has not refused it. */
    bool failed;   /* A read has, since the latest sample. */
    int64_t heard_ns;
};

/* A GPU's power sensor and its counter. Set `device`, and zero the rest. */
struct sensors {
    const struct gpugauge_device *device;
    double limit_watts;
    double peak_watts;

    struct track power;
    struct creep creep;

    struct track counter;
    struct gpugauge_reading count; /* The first poll to show the latest value. */
    enum counter_fault fault;
    double fault_figure; /* Seconds for which it froze, or joules by which it moved. */
};

/* Their result, and what the verdict needs to know of it. */
struct metering {
    bool known;
    struct gpugauge_energy energy;
    double watts;         /* Over the time that the energy covers. */
    uint64_t samples;     /* Wholly inside the region. */
    int64_t window_ns;    /* Of one of them. */
    int64_t spacing_ns;   /* Between them. */
    int64_t unseen_ns;    /* Long stretches without any. */
    int64_t unwatched_ns; /* Those, or longer ones without power, which only a counter spans. */
    double seen_share;    /* How much of the time the sensor looks at; 1 if that is unknown. */
    double other_joules;  /* The counter's figure if it disagrees with power, else 0. */
};

/* How long after a moment a sensor may still be describing it. */
int64_t sensor_get_delay(const struct sensor_timing *timing);

void sensors_feed_power(struct sensors *sensors, const struct period *region,
                        const struct gpugauge_reading *reading);
void sensors_feed_counter(struct sensors *sensors, const struct period *region,
                          const struct gpugauge_reading *reading);

bool sensors_has_passed(const struct sensors *sensors, struct period region);

/* `seconds` is the region's length by the best clock there is. */
struct metering sensors_finish(const struct sensors *sensors, struct period region, double seconds);

/* Multiply an energy and its interval. */
struct gpugauge_energy energy_scale(struct gpugauge_energy energy, double factor);

/* Add to a total that starts as all zeros. Boards may well err alike, so margins add up. */
void energy_add(struct gpugauge_energy *total, const struct gpugauge_energy *part);
