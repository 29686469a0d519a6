/* Recordings, or logs, played once as one job: into its regions' results, and to any writers. */
#pragma once

#include "recording/timeline.h"

struct job_request {
    const char **paths;
    size_t path_count;
    const char *model;   /* As for smi_log_open(). May be NULL, as may the next two. */
    const char *devices; /* As -d and -m give them. */
    const char *metrics;
    int64_t from_ns; /* After the first sample, as is the next. */
    int64_t to_ns;   /* Or NEVER, as is any time after the last sample. */
};

struct job;

/* The request is kept. Close `*out` whatever the result. */
int job_open(const struct job_request *request, struct job **out);
void job_close(struct job *job);

const struct timeline *job_get_timeline(const struct job *job);

/* The job takes the writer over, and finishes it when it is closed. */
void job_add_writer(struct job *job, struct timeline_writer *writer);

/* Once. The report is the job's. If `may_show_progress`, long work does so on a terminal. */
int job_analyse(struct job *job, bool may_show_progress, struct report *report);
