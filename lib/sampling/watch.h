/* A watch, as its feeds and the context see it. */
#pragma once

#include "sampling/feed.h"
#include "sampling/history.h"
#include "sampling/snapshot.h"

struct latest {
    struct gpugauge_reading reading; /* With no device until there has been one. */
    int64_t next_due_ns;
};

struct gpugauge_watch {
    struct gpugauge_context *context;
    atomic_uint references; /* The user's, and one for each feed that a worker has. */
    atomic_bool closed;
    int64_t period_ns;
    struct gpugauge_watch *next; /* Of the context's, under its watches_lock. */

    pthread_mutex_t lock; /* Over all that follows. */
    struct selection selection;
    struct device_list started;
    int64_t started_ns; /* When it last took in a device. */
    struct feed *feeds;
    struct history history;
    struct latest *latest; /* By series. */
    size_t latest_capacity;
    struct gpugauge_snapshot snapshot;
    int event_fd; /* Negative until asked for, which spares other watches its system calls. */
    bool signalled;

    /* The round that gpugauge_watch_wait() is waiting for. */
    pthread_cond_t round_complete;
    int64_t round_ns;
    int64_t give_up_ns;
    size_t round_feeds_left;
    bool waiting;
    uint64_t rounds_ended;
};

/* Have each watch take in new devices. */
int watches_follow_discovery(struct gpugauge_context *context);

/* The first point of the common grid after `now`, for a job that needs `pause` between runs. */
int64_t watch_next_due(const struct gpugauge_watch *watch, int64_t now, int64_t pause);

/* These need the watch's lock. A metric that is expected is overdue if no reading comes. */
int watch_expect(struct gpugauge_watch *watch, struct binding *binding);
void watch_add_feed(struct gpugauge_watch *watch, struct feed *feed);
void watch_reschedule(struct gpugauge_watch *watch, struct feed *feed, int64_t due);
void watch_deliver(struct gpugauge_watch *watch, const struct gpugauge_reading *reading,
                   int64_t next_due);

/* Likewise. Into the history alone, as suits an event, which has no latest value. */
void watch_append(struct gpugauge_watch *watch, const struct gpugauge_reading *reading);

/* A worker is done with a feed. That may be the end of its watch. */
void watch_drop_feed(struct feed *feed);
