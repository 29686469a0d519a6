/* The format of a recording, which docs/recordings.md describes. Every release reads format 1. */
#pragma once

#include <stdint.h>

enum {
    SCHEMA_APPLICATION_ID = 0x47505547, /* "GPUG" */
    SCHEMA_FORMAT = 1,
    SCHEMA_CELLS = 16, /* In a row of `polls`. */
};

/* What a reader keeps in memory. It refuses a file with more, so the writer never makes one. */
enum {
    SCHEMA_MOST_DEVICES = 4096,
    SCHEMA_MOST_ATTRIBUTES = 250000,
    SCHEMA_MOST_SERIES = 250000,
    SCHEMA_MOST_LAYOUT_ROWS = 500000,
    SCHEMA_MOST_DROPS = 1000000,
    SCHEMA_MOST_SPANS = 50000,
    SCHEMA_MOST_REASONS = 50000,
    SCHEMA_LONGEST_TEXT = 64 << 10,
};

/* No time or duration in a sound file is larger, and sums of a few of them do not overflow. */
#define SCHEMA_LONGEST_NS (INT64_C(1) << 60)

/* Makes the tables and the views. */
extern const char schema_tables[];
extern const char schema_views[];
