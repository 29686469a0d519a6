/* From wanted metrics to the fewest source reads. Queries and watches both go this way. */
#pragma once

#include "model/device.h"

/* The wanted channels of one source. */
struct batch {
    struct gpugauge_device *device;
    struct source *source;
    struct channel **channels;
    size_t count;
    size_t capacity;
    bool is_of_events;
};

struct plan {
    struct batch *batches;
    size_t count;
    size_t capacity;
};

/*
 * Have the drivers bind a metric, unless they have. GPUGAUGE_OK once that is settled, even as
 * unsupported; else why it must be tried again. May block.
 */
int plan_bind(struct gpugauge_device *device, enum metric_id metric);

/* Put the channels of a settled binding into their sources' batches: all of them, or none. */
int plan_add(struct plan *plan, const struct binding *binding);
void plan_clear(struct plan *plan);

/* The series of the reading that has no instance. */
uint32_t plan_get_series(struct binding *binding);

/* A reading that speaks for a whole metric, which has no channels or none yet. */
struct gpugauge_reading plan_absent_reading(struct binding *binding, int status, int64_t now);

/* A reading for a channel whose source has not been read. Any thread may ask. */
struct gpugauge_reading plan_unread_reading(const struct channel *channel, int status, int64_t now);

pthread_mutex_t *batch_get_lock(const struct batch *batch);

/* Read the source into its channels, with the batch's lock held. Returns the time afterwards. */
int64_t batch_read(const struct batch *batch, int64_t now);
