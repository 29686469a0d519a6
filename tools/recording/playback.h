/*
 * A recording's readings, in constant memory.
 *
 * Each series becomes a channel of its device in the roster, in which `key` is the period of its
 * source and `polled_ns` the time up to which files have given it. A later file goes on from there.
 */
#pragma once

#include "recording/recording.h"
#include "recording/roster.h"

struct playback {
    const struct recording *recording;
    struct database database;

    struct poll_layout *layouts; /* By number. */
    size_t layout_count;
    size_t layout_capacity;
    struct poll_slot *slots; /* Those of one layout after another. */
    size_t slot_count;
    size_t slot_capacity;
    sqlite3_stmt *polls;
    int64_t poll; /* The number of the latest that has been read. */
};

/* The devices are enrolled, if need be. Close the playback whatever the result. */
int playback_open(struct playback *playback, struct recording *recording, struct roster *roster);
void playback_close(struct playback *playback);

/*
 * The next readings, in the order in which they arrived and with times since 1970; none at the end.
 * Metrics that this release does not know are left out. A file that is still being written is
 * locked only during the call.
 */
enum { PLAYBACK_BATCH = 512 };
int playback_read(struct playback *playback, struct gpugauge_reading readings[PLAYBACK_BATCH],
                  size_t *count);
