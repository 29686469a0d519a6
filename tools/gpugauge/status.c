#include <stdlib.h>

#include "cli/session.h"
#include "gpugauge/commands.h"
#include "model/attributes.h"
#include "output/memory.h"
#include "output/overview.h"
#include "output/privilege.h"
#include "output/snapshot_csv.h"
#include "output/snapshot_json.h"

static bool everything;

/* NULL for a device that cannot say. One that is not answering is not asked again. */
static struct gpugauge_attributes *read_attributes(const struct gpugauge_snapshot *snapshot,
                                                   const struct snapshot_span *span)
{
    struct gpugauge_attributes *attributes = NULL;
    bool answers = !span->state;

    for (size_t i = span->first; answers && i < span->first + span->count; i++)
        answers = snapshot->readings[i].status != GPUGAUGE_E_TIMEOUT;
    if (answers)
        gpugauge_attributes_read(span->device, &attributes);
    return attributes;
}

static void print_json(const struct session *session, const struct gpugauge_snapshot *snapshot)
{
    json_t *document = json_of_snapshot(session->context, snapshot, gpugauge_now());
    json_t *devices = json_object_get(document, "devices");

    for (size_t i = 0; everything && i < snapshot->span_count; i++) {
        struct gpugauge_attributes *attributes = read_attributes(snapshot, &snapshot->spans[i]);

        json_put(json_array_get(devices, i), "attributes", json_of_attributes(attributes));
        gpugauge_attributes_free(attributes);
    }
    json_print(stdout, document);
}

static void print_csv(const struct session *session, const struct gpugauge_snapshot *snapshot)
{
    struct snapshot_csv writer = { .csv = { stdout } };

    snapshot_csv_print(&writer, session->context, snapshot, gpugauge_now());
    snapshot_csv_clear(&writer);
}

static void put_reading(struct table *table, const struct gpugauge_reading *reading)
{
    table_put(table, "%s", human_series(reading).text);
    table_put(table, "%s", human_reading(reading).text);
    table_color(table, reading->status ? COLOR_FAINT : COLOR_NONE);
}

/* What a device lacks is listed only if it was asked for by name. */
static void print_chosen(const struct gpugauge_snapshot *snapshot)
{
    static const struct column columns[] = { { "ID", COLUMN_LEFT },
                                             { "METRIC", COLUMN_WRAPPED },
                                             { "VALUE", COLUMN_LEFT } };
    struct table *table = table_new(stdout, columns, ARRAY_LEN(columns));
    struct selection asked = { 0 };

    must_succeed(selection_parse_metrics(&asked, shared.metrics));
    for (size_t i = 0; i < snapshot->count; i++) {
        const struct gpugauge_reading *reading = &snapshot->readings[i];

        if (reading->status != GPUGAUGE_E_UNSUPPORTED ||
            metric_set_has(&asked.named, reading->metric->id)) {
            table_put(table, "%s", reading->device->id);
            put_reading(table, reading);
        }
    }
    table_print(table);
}

static void put_fact(struct table *table, const char *name, const char *value)
{
    if (!*value)
        return;
    table_put(table, "%s", name);
    table_put(table, "%s", value);
}

static void print_device(const struct gpugauge_snapshot *snapshot, const struct snapshot_span *span)
{
    const struct gpugauge_device *device = span->device;
    const struct column columns[] = { { device->id, COLUMN_LEFT }, { "", COLUMN_WRAPPED } };
    struct table *table = table_new(stdout, columns, ARRAY_LEN(columns));
    struct gpugauge_attributes *attributes = read_attributes(snapshot, span);

    put_fact(table, "name", device->name);
    put_fact(table, "vendor", device->vendor);
    put_fact(table, "uuid", device->uuid);
    put_fact(table, "pci", device->pci);
    put_fact(table, "state", gpugauge_status_name(span->state));
    for (size_t i = 0; attributes && i < attributes->count; i++)
        put_fact(table, attributes->items[i].key, attributes->items[i].value);
    for (size_t i = span->first; !span->state && i < span->first + span->count; i++) {
        if (snapshot->readings[i].status != GPUGAUGE_E_UNSUPPORTED)
            put_reading(table, &snapshot->readings[i]);
    }
    table_print(table);
    gpugauge_attributes_free(attributes);
}

static void print_everything(const struct gpugauge_snapshot *snapshot)
{
    for (size_t i = 0; i < snapshot->span_count; i++) {
        if (i > 0)
            putchar('\n');
        print_device(snapshot, &snapshot->spans[i]);
    }
}

static const char *choose_metrics(void)
{
    if (shared.metrics)
        return shared.metrics;
    if (everything)
        return "all";
    return shared.format == FORMAT_TABLE ? OVERVIEW_METRICS : "quick";
}

static int run(void)
{
    struct session session = { 0 };
    const struct gpugauge_snapshot *snapshot;
    int status = session_watch(&session, choose_metrics(), SESSION_RATE_PERIOD);

    if (status || (status = session_sample_rates(&session, &snapshot)))
        return session_close(&session, status);
    privileges_warn(snapshot);
    session_print_notice(&session);
    if (shared.format == FORMAT_JSON)
        print_json(&session, snapshot);
    else if (shared.format == FORMAT_CSV)
        print_csv(&session, snapshot);
    else if (everything)
        print_everything(snapshot);
    else if (shared.metrics)
        print_chosen(snapshot);
    else
        overview_print(stdout, snapshot);
    return session_close(&session, EXIT_SUCCESS);
}

static error_t parse(int key, char *text, struct argp_state *state)
{
    (void)text;
    (void)state;
    if (key != 'a')
        return ARGP_ERR_UNKNOWN;
    everything = true;
    return 0;
}

const struct command status_command = {
    .name = "status",
    .summary = "Show every device now (the default)",
    .help = "Show every device now, from the sources that answer at once.\v"
            "Examples:\n"
            "  gpugauge\n"
            "  gpugauge status --all -d gpu0\n"
            "  gpugauge status -m 'temperature_*,power_watts' --json",
    .takes = TAKES_ALL,
    .options =
        (const struct argp_option[]){
            { "all", 'a', NULL, 0, "Add slow sources, rates and attributes" },
            { 0 },
        },
    .parse = parse,
    .run = run,
};
