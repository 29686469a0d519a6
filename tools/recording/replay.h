/* A recording as a machine: a context whose devices give what was recorded, at its own pace. */
#pragma once

#include <gpugauge.h>
#include <limits.h>
#include <stdatomic.h>

/* What a command sees of one. None of this needs SQLite, which only replay_open() brings. */
struct replay {
    char notice[PATH_MAX]; /* "Replay of FILE, recorded on HOST at TIME." */
    int64_t end_ns;        /* By gpugauge_now(). From then on, the last readings stand still. */
    atomic_bool failed;    /* It has met damage, which it has printed, and which ends it. */
};

/*
 * The context has the recording's wall clock, and this process its host's name. It owns the replay.
 * `path` is not copied.
 */
typedef int replay_opener(const char *path, struct gpugauge_options *options,
                          struct gpugauge_context **context, const struct replay **out);
replay_opener replay_open;

static inline bool replay_has_failed(const struct replay *replay)
{
    return replay->failed;
}
