/*
 * How values leave a driver. A source is one read from it; a channel is one value of that read:
 * a metric's instance on a device; and a binding is all the channels of one metric on a device.
 */
#pragma once

#include <stdatomic.h>

#include "model/catalogue.h"

/* Each physical device has a lock and a worker for each lane, which its partitions share. */
enum lane { LANE_FAST, LANE_SLOW, LANE_COUNT };

struct channel;

/* A driver embeds this in its own state, and gets back there with CONTAINER_OF. */
struct source {
    const char *name;
    int64_t period_ns; /* Watches read it no more often than this. At least a millisecond. */
    enum lane lane;    /* LANE_SLOW if a read can take a millisecond or more. */

    /*
     * Read once, and answer each of `channels` with channel_set() or its like; one that gets no
     * answer is invalid. A status other than GPUGAUGE_OK stands for them all: while the device is
     * lost or asleep, each of its sources says so. Runs under its lane's lock. Once a read has
     * succeeded, later ones allocate nothing and open nothing, unless the files are too many to
     * keep.
     *
     * A source of events has only channels of events. It gives the oldest event that it has not
     * yet given for each, or else GPUGAUGE_E_PENDING, and is read again until none is left.
     */
    int (*read)(struct source *source, int64_t now, struct channel *const *channels, size_t count);
};

struct channel {
    /* The latest answer, under the lane's lock. A driver may set an earlier `time_ns`. */
    struct gpugauge_reading reading;
    int64_t polled_ns;

    /* Fixed once the metric is bound. */
    struct source *source;
    const void *data; /* The driver's, as is `key`. */
    uint64_t key;
    double wraps_at; /* Where a counter returns to 0, in the metric's unit; 0 if unknown. */
    char instance[];
};

struct binding {
    struct gpugauge_device *device;
    struct channel **channels;
    size_t count;
    size_t capacity;
    _Atomic uint32_t series; /* Of the reading without an instance; 0 until it has one. */
    enum metric_id metric;

    /* Set last: from then on nothing here changes. No channels: unsupported. */
    atomic_bool settled;
};

/*
 * Declare a channel, from a driver's bind(). `instance` is copied; it is NULL exactly when the
 * metric has no instances. Returns NULL, with the error message set, if memory runs out.
 */
struct channel *binding_add(struct binding *binding, struct source *source, const char *instance,
                            const void *data, uint64_t key);
void binding_clear(struct binding *binding);

/* Whether an absence is about the whole device rather than one value. */
static inline bool status_is_device_state(int status)
{
    return status == GPUGAUGE_E_ASLEEP || status == GPUGAUGE_E_LOST || status == GPUGAUGE_E_TIMEOUT;
}

/* Whether asking again soon would be in vain. */
static inline bool status_is_refusal(int status)
{
    return status == GPUGAUGE_E_UNSUPPORTED || status == GPUGAUGE_E_PERMISSION;
}

static inline void reading_fail(struct gpugauge_reading *reading, int status)
{
    reading->status = status;
    reading->value = __builtin_nan("");
    reading->integer = 0;
}

/* Set a value in the metric's unit. One outside the catalogue's range, or NaN, is invalid. */
static inline void reading_set(struct gpugauge_reading *reading, double value)
{
    const struct gpugauge_metric *metric = reading->metric;

    if (!(value >= metric->min && value <= metric->max)) {
        reading_fail(reading, GPUGAUGE_E_INVALID);
        return;
    }
    reading->status = GPUGAUGE_OK;
    reading->integer = metric_is_integer(metric) ? (uint64_t)(int64_t)value : 0;
    reading->value = metric_is_integer(metric) ? (double)(int64_t)value : value;
}

/* The same for a whole number, which stays exact beyond 2^53. */
static inline void reading_set_integer(struct gpugauge_reading *reading, uint64_t value)
{
    reading_set(reading, (double)value);
    if (reading->status == GPUGAUGE_OK && metric_is_integer(reading->metric))
        reading->integer = value;
}

static inline void channel_fail(struct channel *channel, int status)
{
    reading_fail(&channel->reading, status);
}

static inline void channel_set(struct channel *channel, double value)
{
    reading_set(&channel->reading, value);
}

static inline void channel_set_integer(struct channel *channel, uint64_t value)
{
    reading_set_integer(&channel->reading, value);
}
