/* The document of `gpugauge links` as tables, of which those without rows are left out. */
#include "gpugauge/links.h"

#include <math.h>
#include <string.h>

#include "os/text.h"
#include "output/human.h"
#include "output/memory.h"
#include "output/table.h"

/* A table whose rows come device by device. */
struct section {
    struct column columns[9]; /* Ends at the first without a heading. */
    bool (*put_rows)(struct table *table, json_t *device);
};

static const char *id_of(const json_t *device)
{
    return links_text(device, "id", "");
}

static double number_of(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);

    return json_is_number(value) ? json_number_value(value) : NAN;
}

static void put_text(struct table *table, const json_t *object, const char *key)
{
    table_put(table, "%s", links_text(object, key, "-"));
}

static void put_integer(struct table *table, const json_t *value)
{
    if (json_is_integer(value))
        table_put(table, "%llu", (unsigned long long)json_integer_value(value));
    else
        table_put(table, "-");
}

static void put_quantity(struct table *table, enum unit unit, double value)
{
    table_put(table, "%s", isnan(value) ? "-" : human_value(unit, value).text);
}

/* ---- Places ---------------------------------------------------------------------------------- */

static bool put_place(struct table *table, json_t *device)
{
    const char *state = links_text(device, "state", "");
    const char *nic = links_text(device, "nearest_nic", NULL);
    const json_t *route = nic ? json_object_get(json_object_get(device, "routes"), nic) : NULL;
    double lanes = number_of(device, "pcie_width_lanes");
    double speed = number_of(device, "pcie_speed_transfers_per_second");

    table_put(table, "%s", id_of(device));
    put_text(table, device, "socket");
    put_text(table, device, "pci");
    if (strcmp(state, "ok") != 0) {
        table_put(table, "%s", state);
        table_color(table, strcmp(state, "asleep") == 0 ? COLOR_FAINT : COLOR_BAD);
    } else if (isnan(lanes) || isnan(speed)) {
        table_put(table, "-");
    } else {
        table_put(table, "x%g %s", lanes, human_value(UNIT_TRANSFERS_PER_SECOND, speed).text);
    }
    put_integer(table, json_object_get(device, "numa_node"));
    if (nic)
        table_put(table, "%s (%s)", nic, links_text(route, "pcie", "?"));
    else
        table_put(table, "-");
    return true;
}

/* ---- Links and ports ------------------------------------------------------------------------- */

/* Of one link or several. A figure that none of them has is NaN. */
struct totals {
    size_t up;
    size_t down;
    double speed;
    double transmit;
    double receive;
    double errors;
};

#define NO_TOTALS ((struct totals){ 0, 0, NAN, NAN, NAN, NAN })

static void add(double *total, double part)
{
    if (!isnan(part))
        *total = isnan(*total) ? part : *total + part;
}

static void add_link(struct totals *totals, const json_t *link)
{
    const json_t *up = json_object_get(link, "up");
    const char *name;
    json_t *errors;

    totals->up += json_is_true(up);
    totals->down += json_is_false(up);
    if (!json_is_false(up))
        add(&totals->speed, number_of(link, "speed_bytes_per_second"));
    add(&totals->transmit, number_of(link, "transmit_bytes_per_second"));
    add(&totals->receive, number_of(link, "receive_bytes_per_second"));
    json_object_foreach (json_object_get(link, "errors"), name, errors)
        add(&totals->errors, json_number_value(errors));
}

static void put_totals(struct table *table, const struct totals *totals)
{
    put_quantity(table, UNIT_BYTES_PER_SECOND, totals->speed);
    put_quantity(table, UNIT_BYTES_PER_SECOND, totals->transmit);
    put_quantity(table, UNIT_BYTES_PER_SECOND, totals->receive);
    put_quantity(table, UNIT_COUNT, totals->errors);
    table_color(table, totals->errors > 0 ? COLOR_WARNING : COLOR_NONE);
}

static bool put_link_totals(struct table *table, json_t *device)
{
    json_t *links = json_object_get(device, "links");
    struct totals totals = NO_TOTALS;
    const char *name;
    json_t *link;

    if (json_object_size(links) == 0)
        return false;
    json_object_foreach (links, name, link)
        add_link(&totals, link);
    table_put(table, "%s", id_of(device));
    put_text(table, device, "link_type");
    if (totals.up + totals.down == 0)
        table_put(table, "-");
    else
        table_put(table, "%zu/%zu", totals.up, totals.up + totals.down);
    table_color(table, totals.up > 0 && totals.down > 0 ? COLOR_WARNING : COLOR_NONE);
    put_totals(table, &totals);
    return true;
}

/* `word` may be NULL. */
static void put_state(struct table *table, const json_t *row, const char *word)
{
    const json_t *up = json_object_get(row, "up");

    if (!json_is_boolean(up)) {
        table_put(table, "-");
        return;
    }
    table_put(table, "%s", json_is_true(up) ? "up" : word ? word : "down");
    table_color(table, json_is_true(up) ? COLOR_GOOD : COLOR_WARNING);
}

static bool put_links(struct table *table, json_t *device)
{
    json_t *links = json_object_get(device, "links");
    const char *name;
    json_t *link;

    json_object_foreach (links, name, link) {
        struct totals totals = NO_TOTALS;

        add_link(&totals, link);
        table_put(table, "%s", id_of(device));
        table_put(table, "%s", name);
        put_text(table, link, "peer");
        put_state(table, link, NULL);
        put_totals(table, &totals);
    }
    return json_object_size(links) > 0;
}

static bool put_ports(struct table *table, json_t *device)
{
    json_t *ports = json_object_get(device, "ports");
    const char *name;
    json_t *port;

    json_object_foreach (ports, name, port) {
        double speed = number_of(port, "speed_bytes_per_second");
        const char *state = links_text(port, "state", "DOWN");

        table_put(table, "%s", id_of(device));
        table_put(table, "%s", name);
        put_text(table, port, "interface");
        /* INIT tells of a good cable and no subnet manager. */
        put_state(table, port, strcmp(state, "DOWN") == 0 ? NULL : state);
        if (isnan(speed))
            table_put(table, "-");
        else
            table_put(table, "%g Gb/s", speed * 8 / 1e9);
        put_quantity(table, UNIT_BYTES_PER_SECOND, number_of(port, "transmit_bytes_per_second"));
        put_quantity(table, UNIT_BYTES_PER_SECOND, number_of(port, "receive_bytes_per_second"));
    }
    return json_object_size(ports) > 0;
}

static bool put_counters_of(struct table *table, const json_t *device, const char *rows_key,
                            const char *key)
{
    const char *row_name;
    const char *name;
    json_t *row;
    json_t *value;
    bool any = false;

    json_object_foreach (json_object_get(device, rows_key), row_name, row) {
        json_object_foreach (json_object_get(row, key), name, value) {
            table_put(table, "%s", id_of(device));
            table_put(table, "%s.%s", row_name, name);
            if (json_is_true(value))
                table_put(table, "saturated");
            else
                put_integer(table, value);
            table_color(table, json_is_true(value) ? COLOR_WARNING : COLOR_NONE);
            any = true;
        }
    }
    return any;
}

static bool put_counters(struct table *table, json_t *device)
{
    return put_counters_of(table, device, "links", "errors") ||
           put_counters_of(table, device, "ports", "counters");
}

static bool put_saturated(struct table *table, json_t *device)
{
    return put_counters_of(table, device, "ports", "saturated");
}

/* ---- The fabric ------------------------------------------------------------------------------ */

static bool is_shared(const json_t *gpus, const char *key, const json_t *value)
{
    size_t index;
    json_t *gpu;

    json_array_foreach (gpus, index, gpu) {
        if (!json_equal(json_object_get(json_object_get(gpu, "fabric"), key), value))
            return false;
    }
    return json_array_size(gpus) > 1;
}

/* The GPUs' fabric facts, with those that they all share moved to a device "all" in front. */
static json_t *fold_fabric(const json_t *devices)
{
    json_t *gpus = json_array();
    json_t *common = json_object();
    const char *key;
    size_t index;
    json_t *device;
    json_t *value;

    json_array_foreach (devices, index, device) {
        json_t *fabric = json_object_get(device, "fabric");

        if (fabric)
            json_push(gpus, json_pack("{ss,so}", "id", id_of(device), "fabric", json_copy(fabric)));
    }
    json_object_foreach (json_object_get(json_array_get(gpus, 0), "fabric"), key, value) {
        if (is_shared(gpus, key, value))
            json_put(common, key, json_incref(value));
    }
    json_object_foreach (common, key, value) {
        json_array_foreach (gpus, index, device)
            json_object_del(json_object_get(device, "fabric"), key);
    }
    must_succeed(
        json_array_insert_new(gpus, 0, json_pack("{ss,so}", "id", "all", "fabric", common)));
    return gpus;
}

static bool put_fabric(struct table *table, json_t *device)
{
    json_t *fabric = json_object_get(device, "fabric");
    const char *key;
    json_t *value;

    json_object_foreach (fabric, key, value) {
        table_put(table, "%s", id_of(device));
        table_put(table, "%s", key);
        table_put(table, "%s", json_string_value(value));
    }
    return json_object_size(fabric) > 0;
}

static bool put_telemetry(struct table *table, json_t *device)
{
    json_t *telemetry = json_object_get(device, "telemetry");
    const char *name;
    json_t *category;

    json_object_foreach (telemetry, name, category) {
        const char *status = links_text(category, "status", "");
        bool present = strcmp(status, "ok") == 0;
        size_t index;
        json_t *item;

        table_put(table, "%s", id_of(device));
        table_put(table, "%s", name);
        table_put(table, "(%s)", present ? "generation" : status);
        put_integer(table, json_object_get(category, "generation"));
        json_array_foreach (present ? json_object_get(category, "items") : NULL, index, item) {
            table_put(table, "%s", id_of(device));
            table_put(table, "  %s #%g", links_text(item, "instance", ""),
                      number_of(item, "index"));
            table_put(table, "%s %s", links_text(item, "item", ""), links_text(item, "id", ""));
            put_integer(table, json_object_get(item, "value"));
        }
    }
    return json_object_size(telemetry) > 0;
}

/* ---- The whole ------------------------------------------------------------------------------- */

/* clang-format off */
#define RATE_COLUMNS { "SPEED", COLUMN_RIGHT }, { "SENT", COLUMN_RIGHT }, { "RECEIVED", COLUMN_RIGHT }

static const struct section places = {
    { { "ID" }, { "SOCKET" }, { "PCI" }, { "PCIE" }, { "NUMA", COLUMN_RIGHT },
      { "NEAREST NIC", COLUMN_SHORTENED } }, put_place };
static const struct section link_totals = {
    { { "ID" }, { "LINKS" }, { "UP", COLUMN_RIGHT }, RATE_COLUMNS, { "ERRORS", COLUMN_RIGHT } },
    put_link_totals };
static const struct section each_link = {
    { { "ID" }, { "LINK", COLUMN_RIGHT }, { "PEER" }, { "STATE" }, RATE_COLUMNS,
      { "ERRORS", COLUMN_RIGHT } }, put_links };
static const struct section each_port = {
    { { "ID" }, { "PORT", COLUMN_RIGHT }, { "INTERFACE", COLUMN_SHORTENED }, { "STATE" },
      RATE_COLUMNS }, put_ports };
static const struct section each_counter = {
    { { "ID" }, { "COUNTER", COLUMN_WRAPPED }, { "VALUE", COLUMN_RIGHT } }, put_counters };
static const struct section saturated = {
    { { "ID" }, { "COUNTER", COLUMN_WRAPPED }, { "STATE" } }, put_saturated };
static const struct section fabric_facts = {
    { { "ID" }, { "FABRIC" }, { "VALUE", COLUMN_WRAPPED } }, put_fabric };
static const struct section telemetry_items = {
    { { "ID" }, { "TELEMETRY" }, { "ITEM", COLUMN_WRAPPED }, { "VALUE", COLUMN_RIGHT } },
    put_telemetry };
/* clang-format on */

static void print_section(const struct section *section, const json_t *devices)
{
    size_t column_count = 0;
    bool any = false;
    size_t index;
    json_t *device;

    while (section->columns[column_count].heading)
        column_count++;

    struct table *table = table_new(stdout, section->columns, column_count);

    json_array_foreach (devices, index, device)
        any = section->put_rows(table, device) || any;
    if (any && section != &places)
        putchar('\n');
    table_print(table);
}

void links_print_tables(const json_t *document, bool everything)
{
    const json_t *devices = json_object_get(document, "devices");
    json_t *fabrics = fold_fabric(devices);

    print_section(&places, devices);
    print_section(&link_totals, devices);
    if (everything)
        print_section(&each_link, devices);
    print_section(&each_port, devices);
    if (everything)
        print_section(&each_counter, devices);
    print_section(&saturated, devices);
    print_section(&fabric_facts, fabrics);
    print_section(&telemetry_items, devices);
    links_print_matrix(devices);
    json_decref(fabrics);
}
