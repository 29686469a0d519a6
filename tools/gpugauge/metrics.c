#include <stdlib.h>

#include "cli/session.h"
#include "gpugauge/commands.h"
#include "os/text.h"
#include "output/csv.h"
#include "output/json.h"
#include "output/memory.h"
#include "output/table.h"
#include "sampling/snapshot.h"

static const char *const kind_names[] = {
    [GPUGAUGE_METRIC_GAUGE] = "gauge",
    [GPUGAUGE_METRIC_COUNTER] = "counter",
    [GPUGAUGE_METRIC_EVENT] = "event",
};

static const char *const tier_names[] = {
    [TIER_BASIC] = "basic", [TIER_QUICK] = "quick", [TIER_SLOW] = "all"
};

static bool supports(const struct gpugauge_snapshot *snapshot, const struct snapshot_span *span,
                     enum metric_id id)
{
    const struct binding *binding = &span->device->bindings[id];
    size_t count;
    const struct gpugauge_reading *readings = snapshot_find(snapshot, span, id, &count);

    if (catalogue[id].kind == GPUGAUGE_METRIC_EVENT)
        return binding->settled && binding->count > 0;
    for (size_t i = 0; i < count; i++) {
        if (readings[i].status == GPUGAUGE_OK || readings[i].status == GPUGAUGE_E_PENDING)
            return true;
    }
    return false;
}

static size_t count_support(const struct gpugauge_snapshot *snapshot, enum metric_id id)
{
    size_t count = 0;

    for (size_t i = 0; i < snapshot->span_count; i++)
        count += supports(snapshot, &snapshot->spans[i], id);
    return count;
}

static json_t *json_of_aliases(const struct gpugauge_metric *metric)
{
    json_t *aliases = json_array();

    for (const struct dcgm_alias *alias = metric->dcgm; alias && alias->name; alias++)
        json_push(aliases, json_pack("{si ss+ ss?}", "id", (int)alias->id, "name", "DCGM_FI_",
                                     alias->name, "instance", alias->instance));
    return aliases;
}

static void print_json(const struct session *session, const struct gpugauge_snapshot *snapshot,
                       const struct metric_set *shown)
{
    json_t *document = json_of_header(session->context, gpugauge_now());
    json_t *rows = json_put(document, "metrics", json_array());

    FOR_EACH_METRIC (id, shown) {
        const struct gpugauge_metric *metric = &catalogue[id];
        json_t *row = json_push(
            rows, json_pack("{ss ss ss ss? ss ss so}", "name", metric->name, "unit",
                            gpugauge_metric_get_unit(metric), "kind", kind_names[metric->kind],
                            "instances", metric->instance_label, "set", tier_names[metric->tier],
                            "help", metric->help, "dcgm", json_of_aliases(metric)));
        json_t *devices = json_put(row, "devices", json_array());

        for (size_t i = 0; i < snapshot->span_count; i++) {
            if (supports(snapshot, &snapshot->spans[i], id))
                json_push(devices, json_of_text(snapshot->spans[i].device->id));
        }
    }
    json_print(stdout, document);
}

static void print_csv(const struct session *session, const struct gpugauge_snapshot *snapshot,
                      const struct metric_set *shown)
{
    struct csv_writer csv = { stdout };

    csv_put_header(&csv, "name,unit,kind,instances,set,devices,simulated,help");
    FOR_EACH_METRIC (id, shown) {
        const struct gpugauge_metric *metric = &catalogue[id];

        csv_put_text(&csv, metric->name);
        csv_put_text(&csv, gpugauge_metric_get_unit(metric));
        csv_put_text(&csv, kind_names[metric->kind]);
        csv_put_text(&csv, metric->instance_label);
        csv_put_text(&csv, tier_names[metric->tier]);
        csv_put_number(&csv, (double)count_support(snapshot, id));
        csv_put_bool(&csv, gpugauge_context_is_simulated(session->context));
        csv_put_text(&csv, metric->help);
        csv_end_row(&csv);
    }
}

static void print_table(const struct gpugauge_snapshot *snapshot, const struct metric_set *shown)
{
    static const struct column columns[] = { { "METRIC", COLUMN_LEFT },
                                             { "DEVICES", COLUMN_RIGHT },
                                             { "MEANING", COLUMN_WRAPPED } };
    struct table *table = table_new(stdout, columns, ARRAY_LEN(columns));

    FOR_EACH_METRIC (id, shown) {
        size_t devices = count_support(snapshot, id);

        table_put(table, "%s", catalogue[id].name);
        table_color(table, devices > 0 ? COLOR_NONE : COLOR_FAINT);
        table_put(table, "%zu", devices);
        table_put(table, "%s", catalogue[id].help);
    }
    table_print(table);
}

static int run(void)
{
    const char *metrics = shared.metrics ? shared.metrics : "all";
    const struct gpugauge_snapshot *snapshot = &(struct gpugauge_snapshot){ 0 };
    struct session session = { 0 };
    struct selection asked = { 0 };
    int status = session_open(&session);

    /* The catalogue is worth showing on a machine without devices too. */
    if (!status && (shared.devices || gpugauge_context_get_device(session.context, 0))) {
        if (!(status = session_watch(&session, metrics, SESSION_RATE_PERIOD)))
            status = session_sample_rates(&session, &snapshot);
    }
    if (status)
        return session_close(&session, status);

    must_succeed(selection_parse_metrics(&asked, metrics));
    FOR_EACH_METRIC (id, &asked.implied)
        metric_set_add(&asked.named, id);
    session_print_notice(&session);
    if (shared.format == FORMAT_JSON)
        print_json(&session, snapshot, &asked.named);
    else if (shared.format == FORMAT_CSV)
        print_csv(&session, snapshot, &asked.named);
    else
        print_table(snapshot, &asked.named);
    return session_close(&session, EXIT_SUCCESS);
}

const struct command metrics_command = {
    .name = "metrics",
    .summary = "List the metrics, and what this machine supports",
    .help = "List the catalogue of metrics, with how many of this machine's devices give each.\v"
            "Examples:\n"
            "  gpugauge metrics\n"
            "  gpugauge metrics -m 'clock_*' -d gpu0\n"
            "  gpugauge metrics -m DCGM_FI_DEV_POWER_USAGE --json",
    .takes = TAKES_ALL,
    .run = run,
};
