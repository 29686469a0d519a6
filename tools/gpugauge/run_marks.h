/* The file that the command appends its marks to. */
#pragma once

#include <limits.h>
#include <stdio.h>
#include <sys/types.h>

#include "regions/marks.h"

struct marks_file {
    FILE *stream; /* NULL if there is none. */
    char path[PATH_MAX];
    pid_t
        sweeper; /* A process that removes it should we be killed. Not positive if there is none. */
    char line[MARK_LINE_SIZE];
    size_t length; /* Of the line so far, of which only what fits is kept. */
    uint64_t bad_lines;
};

/* Before there are threads: create it, and name it in the environment. A failure only warns. */
void marks_file_open(struct marks_file *file);

/* The next mark that has been written, which lasts until the next call. False if there is none. */
bool marks_file_next(struct marks_file *file, struct mark *mark);

/* Remove it, and warn of lines that were no marks. */
void marks_file_close(struct marks_file *file);
