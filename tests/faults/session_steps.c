#include <gpugauge.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "model/device.h"
#include "os/clock.h"
#include "os/text.h"
#include "session.h"

#define PERIOD (150 * MILLISECOND)

/* A device goes by its address here, since ids move up when one is not found. */
void tell(const struct gpugauge_device *device, const char *what, const char *which,
          const char *value)
{
    if (value)
        printf("fact\t%s%s %s %s\t%s\n", device ? device->pci : "",
               device && device->parent ? device->id + sizeof("gpu") : "", what, which ? which : "",
               value);
}

static void tell_number(const struct gpugauge_device *device, const char *what, const char *which,
                        double number)
{
    char text[32];

    text_format(text, sizeof(text), "%.9g", number);
    tell(device, what, which, isnan(number) ? NULL : text);
}

/* The other absences say something about the device. */
static bool is_open_question(int status)
{
    return status == GPUGAUGE_E_INVALID || status == GPUGAUGE_E_PENDING ||
           status == GPUGAUGE_E_TIMEOUT;
}

/* Whether to read again: until all is answered, for as many seconds as PATIENCE says. */
static bool tell_snapshot(const struct gpugauge_snapshot *snapshot, int64_t started)
{
    const struct gpugauge_reading *readings = gpugauge_snapshot_get_readings(snapshot);
    const char *patience = getenv("PATIENCE");
    bool complete = true;

    for (size_t i = 0; i < gpugauge_snapshot_get_count(snapshot); i++) {
        const struct gpugauge_reading *reading = &readings[i];

        if (is_open_question(reading->status))
            complete = false;
        else if (reading->status)
            tell(reading->device, reading->metric->name, reading->instance,
                 gpugauge_status_name(reading->status));
        else
            tell_number(reading->device, reading->metric->name, reading->instance, reading->value);
    }
    return !complete && patience && gpugauge_now() - started < strtol(patience, NULL, 10) * SECOND;
}

static int query(struct gpugauge_context *context)
{
    struct gpugauge_query *all = NULL;
    const struct gpugauge_snapshot *snapshot;
    int64_t started = gpugauge_now();
    int status = gpugauge_query_open(context, NULL, "all", &all);

    while (!status && !(status = gpugauge_query_read(all, &snapshot)) &&
           tell_snapshot(snapshot, started))
        clock_sleep_until(gpugauge_now() + PERIOD);
    gpugauge_query_close(all);
    return status;
}

static int watch(struct gpugauge_context *context)
{
    struct gpugauge_watch *all = NULL;
    const struct gpugauge_snapshot *snapshot;
    int64_t started = gpugauge_now();
    int fd;
    int status = gpugauge_watch_open(context, NULL, "all", PERIOD, &all);

    if (!status)
        status = gpugauge_watch_set_history(all, SECOND, 100);
    if (!status)
        status = gpugauge_watch_get_fd(all, &fd);
    while (!status && !(status = gpugauge_watch_wait(all, NEVER)) &&
           !(status = gpugauge_watch_get_latest(all, &snapshot)) &&
           tell_snapshot(snapshot, started))
        continue;
    gpugauge_watch_close(all);
    return status;
}

static int attributes(struct gpugauge_context *context)
{
    const struct gpugauge_device *device;
    const char *key;

    for (size_t i = 0; (device = gpugauge_context_get_device(context, i)); i++) {
        struct gpugauge_attributes *all;
        int status = gpugauge_attributes_read(device, &all);

        if (status)
            return status;
        tell(device, "attribute", "uuid", gpugauge_device_get_uuid(device));
        for (size_t k = 0; (key = gpugauge_attributes_get_key(all, k)); k++)
            tell(device, "attribute", key, gpugauge_attributes_get(all, key));
        gpugauge_attributes_free(all);
    }
    return GPUGAUGE_OK;
}

void tell_result(const struct gpugauge_result *result)
{
    for (size_t i = 0; i < result->device_count; i++) {
        const struct gpugauge_device_result *each = result->devices[i];
        const struct gpugauge_statistics *power =
            gpugauge_device_result_find(each, "power_watts", NULL);

        tell_number(each->device, "power_watts", NULL, power ? power->mean : NAN);
    }
}

static int region(struct gpugauge_context *context)
{
    struct gpugauge_meter *meter = NULL;
    struct gpugauge_region *span = NULL;
    const struct gpugauge_result *result;
    struct gpugauge_summary *summary = NULL;
    int status = gpugauge_meter_open(context, NULL, NULL, PERIOD, &meter);

    if (!status)
        status = gpugauge_region_begin(meter, "step", &span);
    if (!status)
        status = gpugauge_region_end(span, 1);
    if (!status && !(status = gpugauge_region_wait(span, NEVER, &result)))
        tell_result(result);
    if (!status)
        status = gpugauge_meter_summarize(meter, "step", NEVER, &summary);
    gpugauge_summary_free(summary);
    gpugauge_region_free(span);
    gpugauge_meter_close(meter);
    return status;
}

static int processes(struct gpugauge_context *context)
{
    struct gpugauge_processes *list = NULL;
    const struct gpugauge_process *process;
    char pid[16];
    int status = gpugauge_processes_open(
        context, NULL, GPUGAUGE_PROCESSES_ARGUMENTS | GPUGAUGE_PROCESSES_GRAPHICS, &list);

    if (!status && !(status = gpugauge_processes_read(list))) {
        for (size_t i = 0; (process = gpugauge_processes_get(list, i)); i++) {
            text_format(pid, sizeof(pid), "%u", process->pid);
            tell(process->device, "name of", pid, process->name);
            tell(process->device, "command of", pid, process->command_line);
            tell(process->device, "job of", pid, process->slurm_job);
            tell_number(process->device, "memory of", pid, process->memory_bytes);
        }
    }
    gpugauge_processes_close(list);
    return status;
}

static int health(struct gpugauge_context *context)
{
    struct gpugauge_health *report;
    const struct gpugauge_finding *finding;
    int status = gpugauge_health_check(context, NULL, NEVER, &report);

    if (status)
        return status;
    for (size_t i = 0; (finding = gpugauge_health_get_finding(report, i)); i++) {
        if (finding->severity > GPUGAUGE_SEVERITY_UNKNOWN)
            tell(finding->device, "finding", finding->code,
                 gpugauge_severity_name(finding->severity));
    }
    gpugauge_health_free(report);
    return GPUGAUGE_OK;
}

static int topology(struct gpugauge_context *context)
{
    struct gpugauge_topology *survey;
    const struct gpugauge_device *device;
    int status = gpugauge_topology_read(context, &survey);

    if (status)
        return status;
    for (size_t i = 0; (device = gpugauge_context_get_device(context, i)); i++) {
        int node = gpugauge_topology_get_numa_node(survey, device);
        const struct gpugauge_device *next = gpugauge_context_get_device(context, i + 1);

        tell_number(device, "numa node", NULL, node < 0 ? NAN : (double)node);
        if (next)
            tell_number(device, "route", "link_count",
                        gpugauge_topology_get_route(survey, device, next)->link_count);
    }
    gpugauge_topology_free(survey);
    return GPUGAUGE_OK;
}

const struct step steps[] = {
    { "query", query },
    { "watch", watch },
    { "attributes", attributes },
    { "region", region },
    { "cuda", on_cuda_stream },
    { "hip", on_hip_stream },
    { "processes", processes },
    { "health", health },
    { "topology", topology },
    { "refresh", gpugauge_context_refresh },
    { 0 },
};
