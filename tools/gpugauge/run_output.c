#include "gpugauge/run_output.h"

#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "cli/command.h"
#include "gpugauge/overwrite.h"
#include "os/error.h"
#include "recording/file_name.h"
#include "recording/warning.h"

static bool has_own_stream(const struct run_output *output)
{
    return output->stream && output->stream != stdout && output->stream != stderr;
}

/* A file that the command writes to as well is added to, through the stream that it shares. */
static FILE *find_standard_stream(const char *pattern, const char *path)
{
    if (strcmp(pattern, "-") == 0 || is_same_file(path, "/proc/self/fd/1"))
        return stdout;
    return is_same_file(path, "/proc/self/fd/2") ? stderr : NULL;
}

/* `claim` is the result of making the file, which need not succeed if there is one. */
static int open_stream(struct run_output *output, int claim)
{
    output->is_unused = claim == GPUGAUGE_OK;
    if (claim == GPUGAUGE_E_SYSTEM)
        return fail(claim, "cannot write the report to %s: %s", output->path,
                    gpugauge_error_message());
    if (claim && overwrite_check(output->path, NULL, 0))
        return GPUGAUGE_E_BUSY;
    if (!(output->stream = fopen(output->path, "ae")))
        return fail_errno(GPUGAUGE_E_SYSTEM, "cannot write the report to %s", output->path);
    output->is_plain = is_plain_file(output->path);
    return GPUGAUGE_OK;
}

/* Holds it for this run otherwise, where the file system has locks. */
static bool is_another_runs(const struct run_output *output)
{
    return output->is_plain && flock(fileno(output->stream), LOCK_EX | LOCK_NB) != 0 &&
           errno == EWOULDBLOCK;
}

static int open_file(struct run_output *output, const char *pattern)
{
    bool replaces = shared.overwrite && is_plain_file(output->path);
    int status = open_stream(output, replaces ? GPUGAUGE_E_BUSY
                                              : file_name_claim(pattern, false, output->path));

    if (status || !is_another_runs(output))
        return status;
    fclose(output->stream);
    output->stream = NULL;
    if (!(status = open_stream(output, file_name_claim_next(output->path))))
        warn_of_file(output->path, "the report goes here, because another run has its file");
    return status;
}

int run_output_open(struct run_output *output, const char *pattern)
{
    char recording[PATH_MAX];

    if (pattern && file_name_expand(pattern, output->path))
        return command_fail();
    output->stream = pattern ? find_standard_stream(pattern, output->path) : stderr;
    if (output->stream)
        return EXIT_SUCCESS;
    if (open_file(output, pattern) || (shared.record && file_name_expand(shared.record, recording)))
        return command_fail();
    if (!shared.record || !is_same_file(output->path, recording))
        return EXIT_SUCCESS;
    error_set("--output and --record need a file each");
    command_fail();
    return EXIT_USAGE;
}

void run_output_close(struct run_output *output)
{
    if (output->is_unused)
        unlink(output->path);
    if (has_own_stream(output))
        fclose(output->stream);
    *output = (struct run_output){ 0 };
}

static bool make_empty(const struct run_output *output)
{
    return !output->is_plain || ftruncate(fileno(output->stream), 0) == 0;
}

void run_output_start(struct run_output *output)
{
    output->is_unused = false;
    make_empty(output); /* It is done again for the report, and a failure is told then. */
}

int run_output_print(struct run_output *output, const struct report *report)
{
    FILE *stream = output->stream;
    bool is_empty = make_empty(output);

    if (is_empty)
        report_print(report, shared.format, stream);

    bool failed = !is_empty || fflush(stream) != 0 || ferror(stream);

    if (!has_own_stream(output))
        return EXIT_SUCCESS;
    output->stream = NULL;
    if (fclose(stream) == 0 && !failed)
        return EXIT_SUCCESS;
    error_set_errno(errno, "the report follows here, because it could not be written to %s",
                    output->path);
    command_fail();
    report_print(report, shared.format, stderr);
    return EXIT_FAILURE;
}
