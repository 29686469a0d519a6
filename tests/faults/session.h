/* Steps that use the library as a program would, and print what it tells them. */
#pragma once

#include <gpugauge.h>

struct step {
    const char *name;
    int (*run)(struct gpugauge_context *context);
};

/* Ends with a row of zeros. */
extern const struct step steps[];

/* A fact, unless `value` is NULL. `device` and `which` may be NULL. */
void tell(const struct gpugauge_device *device, const char *what, const char *which,
          const char *value);

/* The mean power of each device that was measured. */
void tell_result(const struct gpugauge_result *result);

/* Regions on the stand-ins' streams. */
int on_cuda_stream(struct gpugauge_context *context);
int on_hip_stream(struct gpugauge_context *context);
