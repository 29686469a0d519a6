/*
 * The stand-in's machine is a text file that SCRIPT_VARIABLE names. It is read again for each
 * call, so a test can change it at any time. Each line is a key, a colon and a value:
 *
 *   gpus: 0 1                    The ids of entity group 1. "instances" has those of group 4.
 *   uuid 1 0: GPU-...            By entity group and id.
 *   value 1 0 1002: d 0.5        And by field: a type and a number, or "e" and a result.
 *   groups 0: 1 1002 1003, 2 1005    A GPU's profiling groups, each led by its major id.
 *   fail dcgmWatchFields: -29    That call's result. "hang" blocks it until the line goes.
 *   count: 99                    What a listing claims to have written.
 *   run: 2                       The engine has restarted whenever this changes.
 *   stopped: 1700000000000000    Watches from before this time, in microseconds, sample no more.
 *   zeroed: 1700000000000000     Their profiling fields read 0.
 *
 * `gpugauge capture` writes such files. Calls are logged to the file's name plus ".log". No socket
 * is opened.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

/* The script stays as it is, and other calls wait, from script_begin() to script_end(). */
int script_begin(const char *call);
void script_end(void);

/* The rest of the line after "KEY: ", or NULL. */
const char *script_get(const char *key_format, ...) __attribute__((format(printf, 1, 2)));
int64_t script_get_number(const char *key);

/* Take the next number on a line. False at a comma or the line's end. */
bool script_next(const char **text, int64_t *number);

void script_log(const char *format, ...) __attribute__((format(printf, 1, 2)));

#pragma GCC visibility pop
