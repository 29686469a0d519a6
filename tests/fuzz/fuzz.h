/* What the fuzz targets share. Each runs in a folder that prepare.py has filled for it. */
#pragma once

#include <gpugauge.h>
#include <string.h>

#include "os/text.h"
#include "output/memory.h"

int LLVMFuzzerInitialize(int *count, char ***arguments);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t room);

#define require(condition) ((condition) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #condition))
#define require_ok(call) require((call) == GPUGAUGE_OK)

_Noreturn void fuzz_fail(const char *file, int line, const char *condition);

/* As the commands do. Without it, all that is not ASCII would be cleaned away. */
void fuzz_use_utf8(void);

/* A copy with a NUL after it and no room to spare, to free. */
char *fuzz_copy(const void *bytes, size_t size);

void fuzz_write(const char *path, const void *bytes, size_t size);

/* The whole of a file that must exist, with a NUL after it, to free. */
char *fuzz_read(const char *path, size_t *size);

/* One of several parsers in a target. It may change its text, which has a NUL after it. */
struct fuzz_part {
    char letter;
    void (*run)(char *text, size_t size);
};

/* An input's first byte is the letter of the part that gets the rest. The list ends with zeros. */
int fuzz_dispatch(const struct fuzz_part *parts, const uint8_t *bytes, size_t size);

/* Call before something that may fail, and after it: a failure has to say why. */
void forget_error(void);
bool succeeded(int status);

/* ---- What holds whatever the input (check_machine.c, check_job.c) ---------------------------- */

/* It is in its metric's range, or it is absent and says why. */
void check_reading(const struct gpugauge_reading *reading);

/* NULL for the simulated node. */
struct gpugauge_context *open_machine(const char *root);

/* Read a query, and check each reading. */
const struct gpugauge_snapshot *check_query(struct gpugauge_query *query);

/* Every metric, attribute, process and route. */
void check_machine(struct gpugauge_context *context);

struct job_request;

/*
 * Logs or recordings are refused with a reason, or give a sound report. `pick` is any number, and
 * chooses one output: a table, JSON, CSV, a page, a trace or the samples.
 */
void check_job(const struct job_request *request, size_t pick);
