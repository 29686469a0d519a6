/* The energy of a piece of work, and whether to trust the figure. */
#include <gpugauge.h>
#include <stdio.h>
#include <threads.h>

/* Launch your kernels here, and wait for them. */
static int work(void)
{
    return thrd_sleep(&(struct timespec){ .tv_sec = 1 }, NULL);
}

static void print(const struct gpugauge_result *result)
{
    printf("%.2f s, %s\n", result->seconds, gpugauge_verdict_name(result->verdict));
    if (result->energy)
        printf("%.0f J (%.0f to %.0f)\n", result->energy->joules, result->energy->low_joules,
               result->energy->high_joules);
    for (size_t i = 0; i < result->device_count; i++) {
        const struct gpugauge_statistics *clock =
            gpugauge_device_result_find(result->devices[i], "clock_core_hertz", NULL);

        if (clock)
            printf("%s ran at %.0f MHz\n", gpugauge_device_get_id(result->devices[i]->device),
                   clock->mean / 1e6);
    }
    for (size_t i = 0; i < result->reason_count; i++)
        printf("%s\n", result->reasons[i]->text);
}

int main(void)
{
    struct gpugauge_context *context = NULL;
    struct gpugauge_meter *meter = NULL;
    struct gpugauge_region *region = NULL;
    const struct gpugauge_result *result;

    int failed = gpugauge_context_open(NULL, &context) ||
                 gpugauge_meter_open(context, NULL, NULL, GPUGAUGE_PERIOD_DEFAULT, &meter) ||
                 gpugauge_region_begin(meter, "work", &region) || work() ||
                 gpugauge_region_end(region, 0) || gpugauge_region_wait(region, INT64_MAX, &result);
    if (failed)
        fprintf(stderr, "%s\n", gpugauge_error_message());
    else
        print(result);
    gpugauge_region_free(region);
    gpugauge_meter_close(meter);
    gpugauge_context_close(context);
    return failed;
}
