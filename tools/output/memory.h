/* A command that has no memory for its own output can only say so and stop. */
#pragma once

#include <err.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

static inline void must_succeed(int failure)
{
    if (!failure)
        return;
    warnx("out of memory");
    fflush(stdout);
    quick_exit(EXIT_FAILURE); /* exit() would tear down the vendors' libraries under our threads. */
}

static inline void *must(void *allocation)
{
    must_succeed(!allocation);
    return allocation;
}
