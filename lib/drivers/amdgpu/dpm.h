/* The pp_dpm_* files: a line for each level of a clock or the PCIe link, and a star for "now". */
#pragma once

#include <stdbool.h>

struct dpm_level {
    double rate;  /* Hertz, or transfers a second. */
    double lanes; /* 0 for a clock. */
};

/* What the list does not tell is 0. */
struct dpm_levels {
    struct dpm_level current;
    struct dpm_level lowest;
    struct dpm_level highest;
    bool has_current; /* No star: the clock is off the levels, and need not be gated. */
};

/* False if `text` lists no level. */
bool dpm_parse(const char *text, struct dpm_levels *levels);
