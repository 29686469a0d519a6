/* The context and the watch that the shared options ask for. Failures are printed here. */
#pragma once

#include <gpugauge.h>

#include "recording/replay.h"

/* A program that takes --replay sets this to replay_open. The others start without SQLite. */
extern replay_opener *session_replay_opener;

/* Start from all zeros. */
struct session {
    struct gpugauge_context *context;
    struct gpugauge_watch *watch;
    size_t history; /* Readings for the watch to keep. Set it beforehand, if any are wanted. */
    const struct replay *replay; /* With --replay. It is the context's. */
};

/* These return an exit status. Opening warns of a broken driver, but succeeds with no devices. */
int session_open(struct session *session);

/*
 * Watch the devices of -d, or else all. Opens the session if need be.
 * With no device to watch it fails, and says why there is none.
 */
int session_watch(struct session *session, const char *metrics, int64_t period_ns);

/* The exit status, after printing the cause, for a call that could not select -d's devices. */
int session_fail_selection(const struct session *session, int status);

/* Wait for the next round, or the first, and take its snapshot. */
int session_sample(struct session *session, const struct gpugauge_snapshot **snapshot);

/* The same, but go on for up to a second while a rate awaits its second sample. */
#define SESSION_RATE_PERIOD (120 * GPUGAUGE_MILLISECOND)
int session_sample_rates(struct session *session, const struct gpugauge_snapshot **snapshot);

/* When a replay has shown all that it has, after which its values stand still. Else NEVER. */
int64_t session_get_end(const struct session *session);

/* Start the recording that --record asks for. NULL if there is none, or it cannot start. */
struct recorder *session_record(struct gpugauge_watch *watch, const char *devices);

/* Say above a table on standard output that the devices are simulated, or replayed. */
void session_print_notice(const struct session *session);

/* Flushes standard output first, because closing can wait for a stuck driver. Returns `status`. */
int session_close(struct session *session, int status);
