/* Keeps a watch's readings in a recording, from a thread of its own. It prints its own failures. */
#pragma once

#include "recording/facts.h"

struct recorder;

struct recorder_request {
    const char *path; /* As for file_name_claim(). */
    bool overwrite;
    const char *devices; /* Those of the watch. */
    size_t most_waiting; /* Readings, while a reader holds the file. 0 for the default. */
};

/* Record from the watch's first reading on. Its history bridges a slow disk. NULL on failure. */
struct recorder *recorder_start(struct gpugauge_watch *watch,
                                const struct recorder_request *request);

/* The rest accept NULL. These two never wait for the disk. Put a region again once it has ended. */
void recorder_put_region(struct recorder *recorder, struct recorded_region region);
void recorder_add_reason(struct recorder *recorder, struct recorded_reason reason);

bool recorder_has_failed(const struct recorder *recorder);

/* Write the rest, and free the recorder; before the watch is closed. False if it has failed. */
bool recorder_finish(struct recorder *recorder);
