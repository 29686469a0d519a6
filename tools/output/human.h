/* Values in the units that people use. Results are returned by value, to go into a printf. */
#pragma once

#include <gpugauge.h>

#include "model/catalogue.h"

struct label {
    char text[96];
};

struct scale {
    enum unit unit;
    double from; /* The least value that is shown in this scale. */
    double size;
    const char *symbol;
    int digits; /* Significant ones, though the whole part is never rounded away. */
};

/* The scales in turn, each unit's from large to small; then NULL. */
const struct scale *human_get_scale(size_t index);

/* "618 W", "1637 MHz", "97%", "1.5 GiB", "2.45 kJ", "1.20 kWh", "31.5 GB/s", "250 ms". */
struct label human_value(enum unit unit, double value);

/* "618/750 W", "1.5/80 GiB": two values in the unit that suits the second. */
struct label human_fraction(enum unit unit, double part, double whole);

/* Its value, or why it has none. */
struct label human_reading(const struct gpugauge_reading *reading);

/* "clock_xcd_hertz.3", or only the metric's name for a reading without an instance. */
struct label human_series(const struct gpugauge_reading *reading);

/* What tells it apart: not its maker's brands or its kind of memory, nor a partition's GPU. */
struct label human_product(const struct gpugauge_device *device);

/* Its Slurm job, pod or container, cut to where kubectl's and docker's users know it; or "-". */
struct label human_owner(const struct gpugauge_process *process);

/* "2027-01-02T12:00:00.000Z" */
struct label human_utc_time(int64_t unix_ns);

/* "12:00:00.000", in the local zone. */
struct label human_time_of_day(int64_t unix_ns);

/* This machine's name, unless a replay has set that of its own. */
const char *human_host(void);
void human_set_host(const char *name);
