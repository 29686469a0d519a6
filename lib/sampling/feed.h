/* A recurring job that a worker does for one watch on one device. */
#pragma once

#include "sampling/plan.h"

/*
 * A device's first feed has no source: it binds the watch's metrics, and starts a feed for each
 * source that they need. Feeds belong to their watch, and hold it open while a worker has them.
 */
struct feed {
    struct feed *next_of_worker;
    int64_t due_ns; /* The worker writes it under the watch's lock. NEVER once it is done. */
    struct gpugauge_watch *watch;
    struct batch batch;
    struct metric_set unbound;
    struct plan unstarted; /* Bound, but short of memory or a thread so far. */
    bool was_down;
    struct feed *next_of_watch;
};

/* Start sampling a device, with the watch's lock held. */
int feed_start_device(struct gpugauge_watch *watch, struct gpugauge_device *device);

/* Do the job once. `neighbours` are the worker's feeds, which share events. Returns the time. */
int64_t feed_run(struct feed *feed, struct feed *neighbours, int64_t now);

void feed_free(struct feed *feed);
