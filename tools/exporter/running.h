/* Figures that are kept up from one sample to the next. Each starts from all zeros. */
#pragma once

#include "analysis/integral.h"

/* A gauge summed over time: watts to joules, or a flag to seconds. It never falls. */
struct running_sum {
    struct integral integral;
    bool failed;
};

void running_sum_feed(struct running_sum *sum, const struct gpugauge_reading *reading);

static inline double running_sum_get(const struct running_sum *sum)
{
    return sum->integral.joules;
}

/*
 * Energy by the counter's steps where they can be believed, and else by power. It never falls:
 * Prometheus would take a step back for a restart, and add the whole counter to the increase.
 */
struct running_energy {
    double joules;
    struct running_sum power;
    double power_booked;           /* How much of that sum is in `joules`, or has been replaced. */
    struct gpugauge_reading count; /* The latest good one. With no device until there is one. */
    double joules_at_count;
};

void running_energy_feed(struct running_energy *energy, const struct gpugauge_reading *power,
                         const struct gpugauge_reading *count);

/* The highest value of the last minute. A scrape does not reset it, so scrapers can be many. */
enum { PEAK_SLOTS = 13 };

struct running_peak {
    struct {
        int64_t number; /* 0 while it is empty. */
        double value;
    } slots[PEAK_SLOTS];
};

void running_peak_feed(struct running_peak *peak, const struct gpugauge_reading *reading);

/* NaN if there has been no value in that time. */
double running_peak_get(const struct running_peak *peak, int64_t now);

/* How fast a count rose between its two latest readings. */
struct running_rate {
    uint64_t count;
    int64_t time_ns; /* 0 unless there is a count to step from. */
    double per_second;
    bool known;
};

void running_rate_feed(struct running_rate *rate, uint64_t count, int64_t time_ns);
