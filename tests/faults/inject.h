/*
 * Failing one of a program's calls. A site is a function, the program, and its nearest callers.
 *
 * With FAULT="N SITE", the Nth call of that site in a process fails, and adds the line "struck" to
 * the file FAULT_LOG. With FAULT_LOG alone, each call adds its site.
 */
#pragma once

#include <errno.h>
#include <stdbool.h>

/* Whether this call is the one to fail. `caller` is the wrapper's return address. */
bool inject_strikes(const char *function, const void *caller);

/* A wrapper. CMakeLists.txt has the linker send there each function that begins a line with it. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define FAILS(type, name, parameters, arguments, result, errno_value) \
    type __real_##name parameters;                                    \
    type __wrap_##name parameters;                                    \
    type __wrap_##name parameters                                     \
    {                                                                 \
        if (!inject_strikes(#name, __builtin_return_address(0)))      \
            return __real_##name arguments;                           \
        errno = errno_value;                                          \
        return result;                                                \
    }
/* NOLINTEND(bugprone-macro-parentheses) */
