#include <gpugauge.h>
#include <math.h>

#include "fuzz.h"
#include "model/device.h"

void check_reading(const struct gpugauge_reading *reading)
{
    const struct gpugauge_metric *metric = reading->metric;

    if (reading->status) {
        require(reading->status <= GPUGAUGE_E_PENDING && isnan(reading->value));
        return;
    }
    require(reading->value >= metric->min && reading->value <= metric->max);
    require(!metric_is_integer(metric) || reading->value < 0 ||
            reading->value == (double)reading->integer);
}

struct gpugauge_context *open_machine(const char *root)
{
    struct gpugauge_options *options;
    struct gpugauge_context *context;

    require_ok(gpugauge_options_new(&options));
    if (root)
        require_ok(gpugauge_options_set_root(options, root));
    else
        gpugauge_options_set_simulated(options, true);
    require_ok(gpugauge_context_open(options, &context));
    gpugauge_options_free(options);
    return context;
}

static bool is_same_series(const struct gpugauge_reading *a, const struct gpugauge_reading *b)
{
    return a->device == b->device && a->metric == b->metric &&
           (!a->instance || !b->instance || strcmp(a->instance, b->instance) == 0);
}

const struct gpugauge_snapshot *check_query(struct gpugauge_query *query)
{
    const struct gpugauge_snapshot *snapshot;

    require_ok(gpugauge_query_read(query, &snapshot));

    const struct gpugauge_reading *readings = gpugauge_snapshot_get_readings(snapshot);

    for (size_t i = 0; i < gpugauge_snapshot_get_count(snapshot); i++) {
        check_reading(&readings[i]);
        require(readings[i].status || !readings[i].instance == !readings[i].metric->instance_label);
        require(i == 0 || !is_same_series(&readings[i - 1], &readings[i]));
    }
    return snapshot;
}

static void check_attributes(const struct gpugauge_device *device)
{
    struct gpugauge_attributes *attributes;
    const char *key;

    if (!succeeded(gpugauge_attributes_read(device, &attributes)))
        return;
    for (size_t i = 0; (key = gpugauge_attributes_get_key(attributes, i)); i++)
        require(*gpugauge_attributes_get(attributes, key));
    gpugauge_attributes_free(attributes);
}

static bool is_amount_or_unknown(double value)
{
    return isnan(value) || (value >= 0 && isfinite(value));
}

static void check_processes(struct gpugauge_context *context)
{
    const unsigned flags = GPUGAUGE_PROCESSES_ARGUMENTS | GPUGAUGE_PROCESSES_GRAPHICS;
    struct gpugauge_processes *processes;
    const struct gpugauge_process *process;

    require_ok(gpugauge_processes_open(context, NULL, flags, &processes));
    require_ok(gpugauge_processes_read(processes));
    for (size_t i = 0; (process = gpugauge_processes_get(processes, i)); i++) {
        require(process->uid >= -1 && process->uid <= UINT32_MAX);
        require(is_amount_or_unknown(process->memory_bytes));
        require(is_amount_or_unknown(process->engine_seconds));
        require(is_amount_or_unknown(process->sdma_seconds));
        require(is_amount_or_unknown(process->utilization_ratio));
    }
    gpugauge_processes_close(processes);
}

static void check_devices(struct gpugauge_context *context)
{
    struct gpugauge_topology *topology;
    const struct gpugauge_device *device;

    require_ok(gpugauge_topology_read(context, &topology));
    for (size_t i = 0; (device = gpugauge_context_get_device(context, i)); i++) {
        require(gpugauge_topology_get_route(topology, device, device)->pcie == GPUGAUGE_PATH_SELF);
        require(gpugauge_topology_get_numa_node(topology, device) >= -1);
        check_attributes(device);
    }
    gpugauge_topology_free(topology);
}

void check_machine(struct gpugauge_context *context)
{
    struct gpugauge_query *query;

    forget_error();
    if (!succeeded(gpugauge_query_open(context, NULL, "all", &query)))
        return;
    check_query(query);
    gpugauge_query_close(query);
    check_devices(context);
    check_processes(context);
}
