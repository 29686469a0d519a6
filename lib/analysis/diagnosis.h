/* The findings of a health check, as they are gathered. */
#pragma once

#include <gpugauge.h>

#include "model/device.h"
#include "os/util.h"

#define HARMLESS GPUGAUGE_SEVERITY_OK
#define UNKNOWN GPUGAUGE_SEVERITY_UNKNOWN
#define WARNING GPUGAUGE_SEVERITY_WARNING
#define FAULT GPUGAUGE_SEVERITY_FAULT

/* One kind of finding. Its strings are constants. */
struct symptom {
    const char *code;
    enum gpugauge_severity severity;
    const char *remedy;
    int64_t patience_ns; /* A healthy device can show it in passing, for up to this long. */
};

struct diagnosis_item {
    struct gpugauge_finding finding;
    size_t order;
    char text[640];
};

/* Start from all zeros. */
struct diagnosis {
    struct diagnosis_item *items;
    size_t count;
    size_t capacity;
    int64_t patience_ns; /* The longest among its symptoms. */
    int status;          /* Of the first addition that failed, so that checks need not look. */
};

/* Returns the finding, until the next addition; or NULL if memory ran out. */
struct gpugauge_finding *diagnosis_add(struct diagnosis *diagnosis,
                                       const struct gpugauge_device *device, struct symptom symptom,
                                       const char *format, ...) PRINTF_LIKE(4, 5);

/* Put the worst first. Nothing is added afterwards. */
int diagnosis_finish(struct diagnosis *diagnosis);
void diagnosis_clear(struct diagnosis *diagnosis);
