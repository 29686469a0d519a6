/* What the report's three forms share. */
#pragma once

#include "analysis/repeats.h"
#include "output/human.h"
#include "output/json.h"
#include "output/report.h"
#include "output/table.h"

/* One for each name among the marked regions, in order of first appearance. */
struct summaries {
    struct repeats **items;
    size_t count;
    size_t capacity;
};

struct summaries report_summarize(const struct report *report);
void summaries_clear(struct summaries *summaries);

/* NULL if it is unknown. */
const char *report_get_host(const struct report *report,
                            const struct gpugauge_device_result *device);

/* The host of a region's device, or NULL if it is unknown or `device` is. */
const char *report_find_host(const struct report *report, const struct gpugauge_result *region,
                             const struct gpugauge_device *device);

/* Those that -m asks of a device. */
struct metric_set report_get_asked_metrics(const struct report *report,
                                           const struct gpugauge_device *device);

void report_print_table(const struct report *report, FILE *stream);
json_t *json_of_report(const struct report *report);
void report_print_csv(const struct report *report, FILE *stream);

/* The table's last part: every kind of reason once, with its remedy. */
void report_print_reasons(const struct report *report, FILE *stream);

enum color verdict_get_color(enum gpugauge_verdict verdict);

/* "gpu0", or "n1:gpu0" in a region whose devices are on several hosts. */
struct label report_name_device(const struct report *report, const struct gpugauge_result *region,
                                const struct gpugauge_device *device);
