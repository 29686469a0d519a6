/* Where a run's report goes. Failures are printed here, and the results are exit statuses. */
#pragma once

#include <limits.h>

#include "output/report.h"

/* Start from all zeros. */
struct run_output {
    FILE *stream;
    char path[PATH_MAX];
    bool is_plain;
    bool is_unused; /* We made the file, and the command has not started. */
};

/*
 * Before the command runs, so that a bad path does not cost a job its report. What the file holds
 * stays for now. `pattern` is that of --output, or NULL. Close the output whatever the result.
 */
int run_output_open(struct run_output *output, const char *pattern);
void run_output_close(struct run_output *output);

/* The command has started, so an earlier report would pass for this run's after a kill. */
void run_output_start(struct run_output *output);

/* If the file does not take it, it goes to standard error. */
int run_output_print(struct run_output *output, const struct report *report);
