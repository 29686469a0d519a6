#include <gpugauge.h>
#include <math.h>

#include "cli/session.h"
#include "gpugauge/commands.h"
#include "model/device.h"
#include "os/clock.h"
#include "output/csv.h"
#include "output/human.h"
#include "output/json.h"
#include "output/privilege.h"
#include "output/table.h"
#include "sampling/selection.h"

static unsigned flags = GPUGAUGE_PROCESSES_USERS;
static int64_t interval_ns;

static json_t *json_of_process(const struct gpugauge_process *process)
{
    json_t *object = json_object();

    json_put(object, "device", json_of_text(process->device->id));
    json_put(object, "pid", json_of_number(process->pid));
    json_put(object, "outside_namespace", json_boolean(process->outside_namespace));
    json_put(object, "graphics_only", json_boolean(process->graphics_only));
    json_put(object, "uid", json_of_number(process->uid < 0 ? NAN : (double)process->uid));
    json_put(object, "user", json_of_text(process->user));
    json_put(object, "name", json_of_text(process->name));
    json_put(object, "command_line", json_of_text(process->command_line));
    json_put(object, "slurm_job", json_of_text(process->slurm_job));
    json_put(object, "container_id", json_of_text(process->container_id));
    json_put(object, "pod_uid", json_of_text(process->pod_uid));
    json_put(object, "memory_bytes", json_of_number(process->memory_bytes));
    json_put(object, "engine_seconds", json_of_number(process->engine_seconds));
    json_put(object, "sdma_seconds", json_of_number(process->sdma_seconds));
    json_put(object, "utilization_ratio", json_of_number(process->utilization_ratio));
    json_put(object, "sdma_ratio", json_of_number(process->sdma_ratio));
    return object;
}

static void print_json(const struct gpugauge_context *context,
                       const struct gpugauge_processes *processes)
{
    json_t *document = json_of_header(context, gpugauge_now());
    json_t *devices = json_put(document, "devices", json_array());
    json_t *rows = json_put(document, "processes", json_array());
    const struct gpugauge_device *device;
    const struct gpugauge_process *process;

    for (size_t i = 0; (device = gpugauge_context_get_device(context, i)); i++) {
        int status = gpugauge_processes_get_status(processes, device);

        if (status != GPUGAUGE_E_NOT_FOUND)
            json_put(json_push(devices, json_of_device(device)), "listing",
                     json_of_text(gpugauge_status_name(status)));
    }
    for (size_t i = 0; (process = gpugauge_processes_get(processes, i)); i++)
        json_push(rows, json_of_process(process));
    json_print(stdout, document);
}

static void print_csv(const struct gpugauge_context *context,
                      const struct gpugauge_processes *processes)
{
    struct csv_writer csv = { stdout };
    const struct gpugauge_process *process;

    csv_put_header(&csv, "device,pid,outside_namespace,graphics_only,uid,user,name,command_line,"
                         "slurm_job,container_id,pod_uid,memory_bytes,engine_seconds,sdma_seconds,"
                         "utilization_ratio,sdma_ratio,simulated");
    for (size_t i = 0; (process = gpugauge_processes_get(processes, i)); i++) {
        csv_put_text(&csv, process->device->id);
        csv_put_number(&csv, process->pid);
        csv_put_bool(&csv, process->outside_namespace);
        csv_put_bool(&csv, process->graphics_only);
        csv_put_number(&csv, process->uid < 0 ? NAN : (double)process->uid);
        csv_put_text(&csv, process->user);
        csv_put_text(&csv, process->name);
        csv_put_text(&csv, process->command_line);
        csv_put_text(&csv, process->slurm_job);
        csv_put_text(&csv, process->container_id);
        csv_put_text(&csv, process->pod_uid);
        csv_put_number(&csv, process->memory_bytes);
        csv_put_number(&csv, process->engine_seconds);
        csv_put_number(&csv, process->sdma_seconds);
        csv_put_number(&csv, process->utilization_ratio);
        csv_put_number(&csv, process->sdma_ratio);
        csv_put_bool(&csv, gpugauge_context_is_simulated(context));
        csv_end_row(&csv);
    }
}

static void put_value(struct table *table, enum unit unit, double value)
{
    table_put(table, "%s", isnan(value) ? "-" : human_value(unit, value).text);
}

static void put_command(struct table *table, const struct gpugauge_process *process)
{
    if (process->command_line || process->name) {
        table_put(table, "%s", process->command_line ? process->command_line : process->name);
        return;
    }
    table_put(table, "%s", process->outside_namespace ? "(a pid of the host)" : "-");
    table_color(table, COLOR_FAINT);
}

static void print_table(const struct gpugauge_processes *processes)
{
    static const struct column columns[] = {
        { "ID", COLUMN_LEFT },      { "PID", COLUMN_RIGHT },       { "USER", COLUMN_LEFT },
        { "MEMORY", COLUMN_RIGHT }, { "LOAD", COLUMN_RIGHT },      { "SDMA", COLUMN_RIGHT },
        { "JOB", COLUMN_LEFT },     { "COMMAND", COLUMN_WRAPPED },
    };
    struct table *table = table_new(stdout, columns, ARRAY_LEN(columns));
    const struct gpugauge_process *process;

    for (size_t i = 0; (process = gpugauge_processes_get(processes, i)); i++) {
        table_put(table, "%s", process->device->id);
        table_put(table, "%u", process->pid);
        table_put(table, "%s", process->user ? process->user : "-");
        put_value(table, UNIT_BYTES, process->memory_bytes);
        put_value(table, UNIT_RATIO, process->utilization_ratio);
        if (interval_ns > 0)
            put_value(table, UNIT_RATIO, process->sdma_ratio);
        else
            put_value(table, UNIT_SECONDS, process->sdma_seconds);
        table_put(table, "%s", human_owner(process).text);
        put_command(table, process);
    }
    table_print(table);
}

/* Returns how many devices did answer. */
static size_t warn_of_silent_devices(const struct gpugauge_context *context,
                                     const struct gpugauge_processes *processes)
{
    const struct gpugauge_device *device;
    size_t answered = 0;

    for (size_t i = 0; (device = gpugauge_context_get_device(context, i)); i++) {
        int status = gpugauge_processes_get_status(processes, device);

        answered += status == GPUGAUGE_OK;
        if (status && status != GPUGAUGE_E_NOT_FOUND)
            fprintf(stderr, "gpugauge: cannot list the processes of %s: %s\n", device->id,
                    status == GPUGAUGE_E_PERMISSION ? "that needs " PRIVILEGE_OF_DEVICE
                                                    : gpugauge_status_name(status));
    }
    return answered;
}

static void print(const struct session *session, const struct gpugauge_processes *processes)
{
    if (shared.format == FORMAT_JSON) {
        print_json(session->context, processes);
        return;
    }

    size_t answered = warn_of_silent_devices(session->context, processes);

    session_print_notice(session);
    if (shared.format == FORMAT_CSV)
        print_csv(session->context, processes);
    else if (gpugauge_processes_get(processes, 0))
        print_table(processes);
    else if (answered > 0)
        puts(flags & GPUGAUGE_PROCESSES_GRAPHICS
                 ? "No processes."
                 : "No processes. To search for graphics clients too, add --graphics.");
}

static bool asked_any_device(const struct gpugauge_context *context,
                             const struct gpugauge_processes *processes)
{
    const struct gpugauge_device *device;

    for (size_t i = 0; (device = gpugauge_context_get_device(context, i)); i++) {
        if (gpugauge_processes_get_status(processes, device) != GPUGAUGE_E_NOT_FOUND)
            return true;
    }
    return false;
}

static int show(const struct session *session, struct gpugauge_processes *processes)
{
    if (gpugauge_processes_read(processes))
        return command_fail();
    if (!asked_any_device(session->context, processes)) {
        selection_fail_empty(session->context, shared.devices);
        return command_fail();
    }
    if (interval_ns > 0) {
        clock_sleep_until(gpugauge_now() + interval_ns);
        if (gpugauge_processes_read(processes))
            return command_fail();
    }
    print(session, processes);
    return EXIT_SUCCESS;
}

static bool needs_search(const struct gpugauge_context *context)
{
    const struct gpugauge_device *device;

    for (size_t i = 0; (device = gpugauge_context_get_device(context, i)); i++) {
        if (device->has_unlisted_clients)
            return true;
    }
    return false;
}

static int run(void)
{
    struct session session = { 0 };
    struct gpugauge_processes *processes = NULL;
    int status = session_open(&session);

    if (status)
        return status;
    if (needs_search(session.context))
        flags |= GPUGAUGE_PROCESSES_GRAPHICS;
    status = gpugauge_processes_open(session.context, shared.devices, flags, &processes);
    status = status ? session_fail_selection(&session, status) : show(&session, processes);
    gpugauge_processes_close(processes);
    return session_close(&session, status);
}

static error_t parse(int key, char *text, struct argp_state *state)
{
    switch (key) {
    case 'a':
        flags |= GPUGAUGE_PROCESSES_ARGUMENTS;
        return 0;
    case 'g':
        flags |= GPUGAUGE_PROCESSES_GRAPHICS;
        return 0;
    case 'i':
        interval_ns = command_parse_duration(state, "--interval", text);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

const struct command ps_command = {
    .name = "ps",
    .summary = "Show who is on which GPU",
    .help = "Show the processes on each GPU, with their user, memory, load, and Slurm job, pod or "
            "container. SDMA is time on the copy engines: in all, or with --interval as a share.\v"
            "Examples:\n"
            "  gpugauge ps\n"
            "  gpugauge ps --graphics --interval 500ms\n"
            "  gpugauge ps -d gpu0 --arguments --json",
    .takes = TAKES_MACHINE | TAKES_REPLAY | TAKES_DEVICES | TAKES_FORMAT,
    .options =
        (const struct argp_option[]){
            { "arguments", 'a', NULL, 0, "Show whole command lines" },
            { "graphics", 'g', NULL, 0,
              "Search all processes for graphics and video clients, as is done anyway on a "
              "Radeon" },
            { "interval", 'i', "TIME", 0, "List twice, this far apart, to measure engine use" },
            { 0 },
        },
    .parse = parse,
    .run = run,
};
