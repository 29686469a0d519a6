#include <jansson.h>
#include <math.h>

#include "fuzz.h"
#include "recording/job.h"
#include "timeline/html.h"
#include "timeline/perfetto.h"
#include "timeline/samples.h"

struct output {
    FILE *stream;
    char *text;
    size_t size;
};

static void take(struct timeline_writer *writer, const struct gpugauge_reading *readings,
                 size_t count)
{
    (void)writer;
    for (size_t i = 0; i < count; i++)
        check_reading(&readings[i]);
}

static void finish(struct timeline_writer *writer, const struct report *report)
{
    (void)writer, (void)report;
}

static void check_energy(const struct gpugauge_energy *energy)
{
    if (!energy)
        return;
    require(energy->low_joules >= 0 && isfinite(energy->high_joules));
    require(energy->low_joules <= energy->joules && energy->joules <= energy->high_joules);
}

static void check_statistics(const struct gpugauge_statistics *statistics)
{
    const struct gpugauge_metric *metric = statistics->metric;
    double rounding = 1e-9 * (fabs(statistics->min) + fabs(statistics->max));

    require(!(statistics->increase < 0) && !(statistics->rate < 0) && !isinf(statistics->rate));
    if (metric->kind != GPUGAUGE_METRIC_GAUGE)
        return;
    require(statistics->min >= metric->min && statistics->max <= metric->max);
    require(statistics->mean >= statistics->min - rounding);
    require(statistics->mean <= statistics->max + rounding);
}

static void check_result(const struct gpugauge_result *result)
{
    require(result->seconds >= 0 && isfinite(result->seconds));
    require(result->verdict == GPUGAUGE_VERDICT_STEADY || result->reason_count > 0);
    check_energy(result->energy);
    for (size_t i = 0; i < result->device_count; i++) {
        const struct gpugauge_device_result *device = result->devices[i];

        check_energy(device->energy);
        for (size_t k = 0; k < device->statistics_count; k++)
            check_statistics(device->statistics[k]);
    }
}

static void check_printed(const struct report *report, enum format format, const char *text)
{
    if (format == FORMAT_TABLE)
        require(!strpbrk(text, "\a\b\r\033"));
    if (format == FORMAT_JSON) {
        json_t *document = json_loads(text, JSON_REJECT_DUPLICATES, NULL);

        require(json_array_size(json_object_get(document, "regions")) == report->region_count);
        json_decref(document);
    }
}

/* The next block of a page's data. It is JSON, in which no name can end the element. */
static json_t *take_block(const char **page)
{
    const char *start = strchr(*page, '>') + 1;
    const char *end = strchr(start, '<');
    json_t *block = json_loadb(start, (size_t)(end - start), JSON_REJECT_DUPLICATES, NULL);

    *page = text_after(end, "</script>\n");
    require(block && *page);
    return block;
}

static void check_page(const char *page)
{
    page += strlen((const char *)html_page);

    json_t *curves = take_block(&page);
    json_t *facts = take_block(&page);
    json_t *curve, *bin;
    size_t i, k;

    json_decref(take_block(&page));
    require(!*page);
    require(json_array_size(curves) == json_array_size(json_object_get(facts, "series")));
    json_array_foreach (curves, i, curve) {
        json_array_foreach (curve, k, bin) /* Bins go forwards in time. */
            require(json_integer_value(json_array_get(bin, 0)) >= 0 &&
                    json_integer_value(json_array_get(bin, 1)) >= 0);
    }
    json_decref(curves);
    json_decref(facts);
}

/* The first are the formats of a printed report. */
enum { OUTPUT_PAGE = FORMAT_CSV + 1, OUTPUT_TRACE, OUTPUT_SAMPLES, OUTPUT_COUNT };

static bool analyse(struct job *job, size_t kind, struct output *output)
{
    static struct timeline_writer checker = { take, finish };
    const struct timeline *timeline = job_get_timeline(job);
    struct report report;

    job_add_writer(job, &checker);
    if (kind == OUTPUT_PAGE)
        job_add_writer(job, html_start(timeline, output->stream));
    if (kind == OUTPUT_TRACE)
        job_add_writer(job, perfetto_start(timeline, output->stream));
    if (kind == OUTPUT_SAMPLES && timeline->facts)
        job_add_writer(job, samples_start(timeline, output->stream));
    if (!succeeded(job_analyse(job, false, &report)))
        return false;
    for (size_t i = 0; i < report.region_count; i++)
        check_result(report.regions[i]);
    if (kind < OUTPUT_PAGE) {
        report_print(&report, (enum format)kind, output->stream);
        fflush(output->stream);
        require(output->size > 0 && strlen(output->text) == output->size);
        check_printed(&report, (enum format)kind, output->text);
    }
    return true;
}

void check_job(const struct job_request *request, size_t pick)
{
    size_t kind = pick % OUTPUT_COUNT;
    struct output output;
    struct job *job;

    output.stream = must(open_memstream(&output.text, &output.size));
    forget_error();

    bool has_report = succeeded(job_open(request, &job)) && analyse(job, kind, &output);

    job_close(job);
    fclose(output.stream);
    if (has_report && kind == OUTPUT_PAGE)
        check_page(output.text);
    free(output.text);
}
