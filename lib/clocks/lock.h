/* The lock, for a tool that takes it on behalf of a program that it has yet to start. */
#pragma once

#include <gpugauge.h>

/* As gpugauge_lock_acquire(). Without `we_may_compute`, no work on a GPU can be this process's. */
int lock_acquire(struct gpugauge_context *context, const char *devices, double hertz,
                 bool we_may_compute, struct gpugauge_lock **out);
