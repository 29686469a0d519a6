/* A file of readings that were taken earlier, of any kind. */
#pragma once

#include "recording/roster.h"

struct recording;

/* Where an input's readings go. They are not kept. */
struct input_sink {
    int (*take)(struct input_sink *sink, const struct gpugauge_reading *readings, size_t count);
};

/* Each kind embeds this. Times are nanoseconds since 1970, so that files can be merged. */
struct input {
    const char *path;
    const struct recording *recording; /* NULL for a log. */
    int64_t first_ns;
    int64_t last_ns; /* Known once it has been played. */

    /* Have its devices join the roster now. NULL if only playing it can tell them. */
    int (*enrol)(struct input *input, struct roster *roster);

    /*
     * Give every reading once, each series in order of time. A device joins the roster before its
     * first reading, and what an earlier file has said of it is left out.
     */
    int (*play)(struct input *input, struct roster *roster, struct input_sink *sink);
    void (*close)(struct input *input);
};
