/* Repeat a region without waiting for each result, and summarise the repeats. */
#include <gpugauge.h>
#include <stdio.h>
#include <threads.h>

enum { REPEATS = 3, ITERATIONS = 50 };

static int repeat(struct gpugauge_meter *meter)
{
    struct gpugauge_region *region;
    int status = gpugauge_region_begin(meter, "step", &region);

    if (status)
        return status;
    for (int i = 0; i < ITERATIONS; i++) /* Your work goes here. */
        thrd_sleep(&(struct timespec){ .tv_nsec = 10 * GPUGAUGE_MILLISECOND }, NULL);
    status = gpugauge_region_end(region, ITERATIONS);
    gpugauge_region_free(region);
    return status;
}

int main(void)
{
    struct gpugauge_context *context = NULL;
    struct gpugauge_meter *meter = NULL;
    struct gpugauge_summary *summary = NULL;

    int failed = gpugauge_context_open(NULL, &context) ||
                 gpugauge_meter_open(context, "gpu0", NULL, GPUGAUGE_PERIOD_DEFAULT, &meter);
    for (int i = 0; !failed && i < REPEATS; i++)
        failed = repeat(meter);
    failed = failed || gpugauge_meter_summarize(meter, "step", INT64_MAX, &summary);
    if (failed)
        fprintf(stderr, "%s\n", gpugauge_error_message());
    else
        printf("%.2f ms and %.2f J an iteration (%.2f to %.2f over the repeats), %s\n",
               summary->seconds.mean * 1e3, summary->joules.mean, summary->joules.min,
               summary->joules.max, gpugauge_verdict_name(summary->verdict));
    gpugauge_summary_free(summary);
    gpugauge_meter_close(meter);
    gpugauge_context_close(context);
    return failed;
}
