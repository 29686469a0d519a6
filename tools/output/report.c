#include <string.h>

#include "analysis/analysis.h"
#include "os/util.h"
#include "output/memory.h"
#include "output/report_parts.h"
#include "sampling/selection.h"

static struct repeats *get_repeats(struct summaries *summaries, const char *name)
{
    for (size_t i = summaries->count; i-- > 0;) {
        if (strcmp(repeats_get_summary(summaries->items[i])->name, name) == 0)
            return summaries->items[i];
    }
    must_succeed(ARRAY_RESERVE(summaries->items, summaries->capacity, summaries->count + 1));
    must_succeed(repeats_new(name, &summaries->items[summaries->count]));
    return summaries->items[summaries->count++];
}

struct summaries report_summarize(const struct report *report)
{
    struct summaries summaries = { 0 };

    for (size_t i = 1; i < report->region_count; i++)
        repeats_add(get_repeats(&summaries, report->regions[i]->name), report->regions[i]);
    return summaries;
}

void summaries_clear(struct summaries *summaries)
{
    for (size_t i = 0; i < summaries->count; i++)
        repeats_free(summaries->items[i]);
    free(summaries->items);
}

const char *report_get_host(const struct report *report,
                            const struct gpugauge_device_result *device)
{
    const char *host = device->device ? device_result_get_host(device) : NULL;

    return host ? host : report->host;
}

const char *report_find_host(const struct report *report, const struct gpugauge_result *region,
                             const struct gpugauge_device *device)
{
    for (size_t i = 0; i < region->device_count; i++) {
        if (region->devices[i]->device == device)
            return report_get_host(report, region->devices[i]);
    }
    return NULL;
}

struct metric_set report_get_asked_metrics(const struct report *report,
                                           const struct gpugauge_device *device)
{
    struct selection asked = { 0 };

    if (!report->metrics)
        return (struct metric_set){ 0 };
    must_succeed(selection_parse_metrics(&asked, report->metrics));
    return selection_get_metrics(&asked, device);
}

void report_print(const struct report *report, enum format format, FILE *stream)
{
    if (format == FORMAT_JSON)
        json_print(stream, json_of_report(report));
    else if (format == FORMAT_CSV)
        report_print_csv(report, stream);
    else
        report_print_table(report, stream);
}
