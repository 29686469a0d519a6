/* Lists: of devices and metrics, in CUDA's and ROCm's variables, and of a scenario's settings. */
#include "drivers/sim/scenario.h"
#include "fuzz.h"
#include "sampling/context.h"
#include "sampling/selection.h"

/* Of AMD GPUs with partitions, and NVIDIA GPUs with MIG instances. */
static struct gpugauge_context *machine;

int LLVMFuzzerInitialize(int *count, char ***arguments)
{
    (void)count, (void)arguments;
    machine = open_machine("root");
    require_ok(gpugauge_context_check_drivers(machine));
    return 0;
}

static void check_list(const struct device_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        require(device_list_has(&machine->devices, list->items[i]));
        for (size_t k = 0; k < i; k++)
            require(list->items[k] != list->items[i]);
    }
}

static void select_devices(char *text, size_t size)
{
    struct selection selection;

    (void)size;
    if (succeeded(selection_parse(&selection, machine, text, "power_watts"))) {
        check_list(&selection.devices);
        require(selection.devices.count > 0 || selection.device_kinds);
    }
    selection_clear(&selection);
}

static void select_metrics(char *text, size_t size)
{
    struct selection selection = { 0 };

    (void)size;
    if (succeeded(selection_parse_metrics(&selection, text)))
        require(metric_set_next(&selection.named, 0) < METRIC_COUNT ||
                metric_set_next(&selection.implied, 0) < METRIC_COUNT);
}

/* A line for each variable. Those that have none are unset. */
static void find_visible(char *text, size_t size)
{
    static const char *const variables[] = { "CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES",
                                             "HIP_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER" };
    static char settings[ARRAY_LEN(variables)][1024]; /* setenv() would keep every value. */
    struct device_list visible = { 0 };

    (void)size;
    for (size_t i = 0; text && i < ARRAY_LEN(variables); i++) {
        text_format(settings[i], sizeof(settings[i]), "%s=%s", variables[i], strsep(&text, "\n"));
        putenv(settings[i]);
    }
    require_ok(context_list_visible(machine, &visible));
    check_list(&visible);
    for (size_t i = 0; i < visible.count; i++)
        require(!device_list_has(&visible, visible.items[i]->parent));
    device_list_clear(&visible);
    for (size_t i = 0; i < ARRAY_LEN(variables); i++)
        unsetenv(variables[i]);
}

/* A node that hangs or is large is only parsed: the others are read too. */
static bool is_quick(const struct sim_scenario *scenario)
{
    for (size_t gpu = 0; gpu < scenario->gpus; gpu++) {
        if (scenario->faults[gpu][SIM_HANG].until_ns > 0)
            return false;
    }
    return scenario->gpus * (1 + scenario->partitions) + scenario->nics <= 4;
}

static void simulate(char *text, size_t size)
{
    static char setting[1024];
    struct sim_scenario scenario;
    struct gpugauge_query *query;

    text_format(setting, sizeof(setting), "GPUGAUGE_SCENARIO=%s", text);
    if (!succeeded(sim_scenario_parse(&scenario, text, 0)))
        return;
    require(scenario.gpus <= SIM_MOST_GPUS && scenario.vendor_count <= SIM_MOST_GPUS);
    if (!is_quick(&scenario) || size > sizeof(setting) / 2)
        return;
    putenv(setting);

    struct gpugauge_context *context = open_machine(NULL);

    if (succeeded(gpugauge_query_open(context, NULL, "all", &query))) {
        check_query(query);
        gpugauge_query_close(query);
    }
    gpugauge_context_close(context);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static const struct fuzz_part parts[] = { { 'd', select_devices },
                                              { 'm', select_metrics },
                                              { 'v', find_visible },
                                              { 's', simulate },
                                              { 0 } };

    return fuzz_dispatch(parts, bytes, size);
}
