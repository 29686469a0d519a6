#include <gpugauge.h>
#include <inttypes.h>
#include <math.h>

#include "cli/session.h"
#include "gpugauge/commands.h"
#include "model/device.h"
#include "os/clock.h"
#include "os/text.h"
#include "output/csv.h"
#include "output/human.h"
#include "output/json.h"
#include "output/table.h"

static int64_t max_age_ns = NEVER;

/* "" if it has none. */
static struct label time_of(const struct gpugauge_context *context,
                            const struct gpugauge_finding *finding)
{
    if (finding->time_ns == 0)
        return (struct label){ "" };
    return human_utc_time(gpugauge_context_to_unix_time(context, finding->time_ns));
}

static double unless_zero(uint64_t number)
{
    return number > 0 ? (double)number : NAN;
}

static json_t *json_of_severity(enum gpugauge_severity severity)
{
    return json_of_text(gpugauge_severity_name(severity));
}

static void print_json(const struct gpugauge_context *context, const struct gpugauge_health *health)
{
    json_t *document = json_of_header(context, gpugauge_now());
    const struct gpugauge_device *device;
    const struct gpugauge_finding *finding;

    json_put(document, "health", json_of_severity(gpugauge_health_get_severity(health, NULL)));

    json_t *devices = json_put(document, "devices", json_array());
    json_t *findings = json_put(document, "findings", json_array());

    for (size_t i = 0; (device = gpugauge_health_get_device(health, i)); i++)
        json_put(json_push(devices, json_of_device(device)), "health",
                 json_of_severity(gpugauge_health_get_severity(health, device)));
    for (size_t i = 0; (finding = gpugauge_health_get_finding(health, i)); i++) {
        json_t *object = json_push(findings, json_object());

        json_put(object, "device", json_of_text(finding->device ? finding->device->id : NULL));
        json_put(object, "severity", json_of_severity(finding->severity));
        json_put(object, "code", json_of_text(finding->code));
        json_put(object, "text", json_of_text(finding->text));
        json_put(object, "remedy", json_of_text(finding->remedy));
        json_put(object, "xid", json_of_number(unless_zero(finding->xid)));
        json_put(object, "count", json_of_number(unless_zero(finding->count)));
        json_put(object, "time", json_of_text(time_of(context, finding).text));
    }
    json_print(stdout, document);
}

/* A row for each finding, by device, and one for a device that has none. */
struct rows {
    const struct gpugauge_context *context;
    void (*put)(struct rows *rows, const struct gpugauge_finding *finding);
    struct table *table;
    struct csv_writer csv;
};

static void put_device(struct rows *rows, const struct gpugauge_health *health,
                       const struct gpugauge_device *device)
{
    const struct gpugauge_finding *finding;
    bool any = false;

    for (size_t i = 0; (finding = gpugauge_health_get_finding(health, i)); i++) {
        if (finding->device == device) {
            rows->put(rows, finding);
            any = true;
        }
    }
    if (device && !any)
        rows->put(rows, &(struct gpugauge_finding){ .device = device, .text = "" });
}

static void put_all(struct rows *rows, const struct gpugauge_health *health)
{
    const struct gpugauge_device *device;

    for (size_t i = 0; (device = gpugauge_health_get_device(health, i)); i++)
        put_device(rows, health, device);
    put_device(rows, health, NULL);
}

static void put_csv_row(struct rows *rows, const struct gpugauge_finding *finding)
{
    struct csv_writer *csv = &rows->csv;

    csv_put_text(csv, finding->device ? finding->device->id : NULL);
    csv_put_text(csv, gpugauge_severity_name(finding->severity));
    csv_put_text(csv, finding->code);
    csv_put_text(csv, finding->text);
    csv_put_text(csv, finding->remedy);
    csv_put_number(csv, unless_zero(finding->xid));
    csv_put_number(csv, unless_zero(finding->count));
    csv_put_text(csv, time_of(rows->context, finding).text);
    csv_put_bool(csv, gpugauge_context_is_simulated(rows->context));
    csv_end_row(csv);
}

static void put_table_row(struct rows *rows, const struct gpugauge_finding *finding)
{
    static const enum color colors[] = { [GPUGAUGE_SEVERITY_OK] = COLOR_GOOD,
                                         [GPUGAUGE_SEVERITY_UNKNOWN] = COLOR_FAINT,
                                         [GPUGAUGE_SEVERITY_WARNING] = COLOR_WARNING,
                                         [GPUGAUGE_SEVERITY_FAULT] = COLOR_BAD };
    struct label time = time_of(rows->context, finding);
    char when[128] = "";

    if (finding->count > 1)
        text_format(when, sizeof(when), " (%" PRIu64 " times, last at %s)", finding->count,
                    time.text);
    else if (time.text[0])
        text_format(when, sizeof(when), " (at %s)", time.text);
    table_put(rows->table, "%s", finding->device ? finding->device->id : "node");
    table_put(rows->table, "%s", gpugauge_severity_name(finding->severity));
    table_color(rows->table, colors[finding->severity]);
    table_put(rows->table, "%s%s%s%s", finding->text, when, finding->remedy ? "; " : "",
              finding->remedy ? finding->remedy : "");
}

static void print(const struct session *session, const struct gpugauge_health *health)
{
    static const struct column columns[] = { { "ID", COLUMN_LEFT },
                                             { "HEALTH", COLUMN_LEFT },
                                             { "FINDING", COLUMN_WRAPPED } };
    struct rows rows = { .context = session->context, .csv = { stdout } };

    session_print_notice(session);
    if (shared.format == FORMAT_JSON) {
        print_json(session->context, health);
    } else if (shared.format == FORMAT_CSV) {
        rows.put = put_csv_row;
        csv_put_header(&rows.csv, "device,severity,code,text,remedy,xid,count,time,simulated");
        put_all(&rows, health);
    } else {
        rows.put = put_table_row;
        rows.table = table_new(stdout, columns, ARRAY_LEN(columns));
        put_all(&rows, health);
        table_print(rows.table);
    }
}

static int run(void)
{
    struct session session = { 0 };
    struct gpugauge_health *health;
    int status = session_open(&session);

    if (status)
        return status;
    if ((status = gpugauge_health_check(session.context, shared.devices, max_age_ns, &health)))
        return session_close(&session, session_fail_selection(&session, status));
    print(&session, health);
    if (gpugauge_health_get_severity(health, NULL) == GPUGAUGE_SEVERITY_FAULT)
        status = EXIT_CHECK_FAILED;
    gpugauge_health_free(health);
    return session_close(&session, status);
}

static error_t parse(int key, char *text, struct argp_state *state)
{
    if (key != 's')
        return ARGP_ERR_UNKNOWN;
    max_age_ns = command_parse_duration(state, "--since", text);
    return 0;
}

const struct command health_command = {
    .name = "health",
    .summary = "Look for faults; exit 3 on one",
    .help = "Look for faults in the devices, their links and their drivers, and say what to do. "
            "The exit status is 3 on a fault of the hardware or its driver, and 0 otherwise: "
            "warnings, a program's own errors and what cannot be checked never drain a node.\v"
            "Examples:\n"
            "  gpugauge health\n"
            "  gpugauge health --since 10m --json\n"
            "  gpugauge health -d gpus || echo 'not fit for work'",
    .takes = TAKES_MACHINE | TAKES_DEVICES | TAKES_FORMAT,
    .options =
        (const struct argp_option[]){
            { "since", 's', "TIME", 0,
              "Count only the XIDs and resets of the last TIME, such as 1h" },
            { 0 },
        },
    .parse = parse,
    .run = run,
};
