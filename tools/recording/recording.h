/* A recording as it was when it was opened: all but its readings. */
#pragma once

#include "recording/database.h"
#include "recording/facts.h"

#define YEAR (GPUGAUGE_SECOND * 60 * 60 * 24 * 365)

/* Times are nanoseconds since 1970. It holds no file open, so there may be thousands. */
struct recording {
    const char *path;
    struct recording_facts facts;
    struct annotations annotations; /* Regions are in order of number. */
    bool finished;                  /* Else it was cut short, or is still being written. */
    int64_t first_ns;               /* Of its readings, as is the next. */
    int64_t last_ns;
    int64_t last_poll;

    /* Its devices, by their numbers in the file, once they have been enrolled. */
    struct member **members;
    size_t member_count;
    size_t member_capacity;
};

/* Whether the file is one of SQLite's, and so either a recording or nothing of ours. */
bool recording_is_database(const char *path);

/* Close it whatever the result. `path` is not copied, and error messages leave it out. */
int recording_open(struct recording *recording, const char *path);
void recording_close(struct recording *recording);

/* The region of the whole run. NULL if it is the recording of a watch. */
const struct recorded_region *recording_get_run(const struct recording *recording);

/* For more of its content. Close the database whatever the result. */
int recording_connect(const struct recording *recording, struct database *database);
