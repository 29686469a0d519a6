/* query DEVICES METRICS READS: read a query so often, and print the time of one read. */
#include <err.h>
#include <gpugauge.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    struct gpugauge_context *context;
    struct gpugauge_query *query;
    const struct gpugauge_snapshot *snapshot;

    if (argc != 4)
        errx(2, "usage: query DEVICES METRICS READS");
    if (gpugauge_context_open(NULL, &context) ||
        gpugauge_query_open(context, argv[1], argv[2], &query) ||
        gpugauge_query_read(query, &snapshot))
        errx(1, "%s", gpugauge_error_message());

    long reads = strtol(argv[3], NULL, 10);
    int64_t began = gpugauge_now();

    for (long i = 0; i < reads; i++)
        gpugauge_query_read(query, &snapshot);

    double seconds = (double)(gpugauge_now() - began) / 1e9 / (double)reads;
    size_t values = 0;

    for (size_t i = 0; i < gpugauge_snapshot_get_count(snapshot); i++)
        values += gpugauge_snapshot_get_readings(snapshot)[i].status == GPUGAUGE_OK;
    printf("{\"seconds\": %g, \"values\": %zu}\n", seconds, values);
    gpugauge_query_close(query);
    gpugauge_context_close(context);
    return 0;
}
