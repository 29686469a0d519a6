/*
 * Keeps several watches of every metric busy, and answers each line of its input with "end" after:
 *
 *   value DEVICE METRIC INSTANCE NUMBER   for each series whose number has changed;
 *   state DEVICE STATE                    for each device;
 *   count SAMPLES HEAP THREADS
 *
 * The line "churn" first has it renew a watch, and make each of the library's other inquiries.
 */
#include <err.h>
#include <gpugauge.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "footprint.h"
#include "model/catalogue.h"
#include "model/device.h"
#include "os/clock.h"

enum { WATCHES = 8, HISTORY = 8192, MOST_DEVICES = 16, INSTANCE_SLOTS = 64 };

static struct gpugauge_context *context;
static struct gpugauge_watch *watches[WATCHES];
static struct gpugauge_cursor cursors[WATCHES];
static uint64_t samples;

static void check(int status)
{
    if (status)
        errx(1, "%s", gpugauge_error_message());
}

static void renew_watch(size_t i)
{
    gpugauge_watch_close(watches[i]);
    check(gpugauge_watch_open(context, NULL, "all", 0, &watches[i]));
    check(gpugauge_watch_set_history(watches[i], NEVER, HISTORY));
    cursors[i] = (struct gpugauge_cursor){ 0 };
}

/* Series that share a slot are only printed more often. */
static void print_if_new(const struct gpugauge_reading *reading)
{
    static struct gpugauge_reading latest[MOST_DEVICES][METRIC_COUNT][INSTANCE_SLOTS];
    const char *instance = reading->instance ? reading->instance : "-";
    size_t device = 0;
    size_t hash = 0;

    while (gpugauge_context_get_device(context, device) != reading->device)
        device++;
    for (const char *byte = instance; *byte; byte++)
        hash = hash * 10 + (unsigned char)*byte;

    struct gpugauge_reading *slot = &latest[device][reading->metric->id][hash % INSTANCE_SLOTS];

    if (!slot->device || slot->value != reading->value)
        printf("value\t%s\t%s\t%s\t%.9g\n", reading->device->id, reading->metric->name, instance,
               reading->value);
    *slot = *reading;
}

static void take_samples(size_t watch)
{
    static struct gpugauge_reading readings[HISTORY];
    size_t count;

    check(gpugauge_watch_read(watches[watch], &cursors[watch], readings, HISTORY, &count));
    for (const struct gpugauge_reading *each = readings; each < readings + count; each++) {
        if (!each->status)
            print_if_new(each);
        else if (!isnan(each->value))
            errx(1, "an absent %s has a number", each->metric->name);
    }
    samples += count;
}

/* A sick GPU may fail any of these. */
static void inquire(void)
{
    const struct gpugauge_device *device;
    struct gpugauge_processes *processes = NULL;

    gpugauge_context_refresh(context);
    if (!gpugauge_processes_open(context, NULL, 0, &processes))
        gpugauge_processes_read(processes);
    gpugauge_processes_close(processes);
    for (size_t i = 0; (device = gpugauge_context_get_device(context, i)); i++) {
        struct gpugauge_attributes *attributes;

        if (!gpugauge_attributes_read(device, &attributes))
            gpugauge_attributes_free(attributes);
    }
}

static void answer(void)
{
    const struct gpugauge_snapshot *snapshot;
    const struct gpugauge_device *device;

    for (size_t i = 0; i < WATCHES; i++)
        take_samples(i);
    check(gpugauge_watch_get_latest(watches[0], &snapshot));
    for (size_t i = 0; (device = gpugauge_context_get_device(context, i)); i++)
        printf("state\t%s\t%s\n", device->id,
               gpugauge_status_name(gpugauge_snapshot_get_state(snapshot, device)));

    struct footprint footprint = footprint_take();

    printf("count\t%" PRIu64 "\t%zu\t%zu\nend\n", samples, footprint.heap_bytes, footprint.threads);
    fflush(stdout);
}

int main(void)
{
    char line[16];

    check(gpugauge_context_open(NULL, &context));
    for (size_t i = 0; i < WATCHES; i++)
        renew_watch(i);
    for (size_t churns = 0; fgets(line, sizeof(line), stdin); answer()) {
        if (strcmp(line, "churn\n") == 0) {
            renew_watch(1 + churns++ % (WATCHES - 1)); /* The first lasts throughout. */
            inquire();
        }
    }
    for (size_t i = 0; i < WATCHES; i++)
        gpugauge_watch_close(watches[i]);
    gpugauge_context_close(context);
    return 0;
}
