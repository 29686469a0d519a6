/* Which metrics of which devices a query or a watch wants. */
#pragma once

#include "model/device_list.h"

struct selection {
    struct device_list devices; /* In the order of device_list_sort(). */
    unsigned device_kinds;      /* Those that a word such as "gpus" takes in wholesale. */
    struct metric_set named;    /* Wanted of every device, if only to hear "unsupported". */
    struct metric_set implied; /* By a word or a pattern: wanted of the kinds that can have them. */
};

/* From the arguments of gpugauge_query_open(). Clear the selection whatever the result. */
int selection_parse(struct selection *selection, struct gpugauge_context *context,
                    const char *devices, const char *metrics);
int selection_parse_metrics(struct selection *selection, const char *metrics);
void selection_clear(struct selection *selection);

/* Take in the context's devices of the wanted kinds. */
int selection_update(struct selection *selection, struct gpugauge_context *context);

struct metric_set selection_get_metrics(const struct selection *selection,
                                        const struct gpugauge_device *device);

/* Fail with the reason why the `devices` given to selection_parse() matched nothing. */
int selection_fail_empty(struct gpugauge_context *context, const char *devices);
