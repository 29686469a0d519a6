/* From readings and attributes to the document of `gpugauge links`. */
#include "gpugauge/links.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "model/attributes.h"
#include "os/clock.h"
#include "os/text.h"
#include "output/memory.h"
#include "topology/topology.h"

enum { NAME_SIZE = 256 };

/* A member that each link or port has, from a metric whose instances they are. */
struct member {
    enum metric_id metric;
    const char *key;
    const char *rate_key; /* For a counter. */
};

enum { MEMBER_COUNT = 4 };

static const struct member link_members[MEMBER_COUNT] = {
    { METRIC_LINK_UP, "up" },
    { METRIC_LINK_SPEED, "speed_bytes_per_second" },
    { METRIC_LINK_TRANSMIT, "transmit_bytes", "transmit_bytes_per_second" },
    { METRIC_LINK_RECEIVE, "receive_bytes", "receive_bytes_per_second" },
};

static const struct member port_members[MEMBER_COUNT] = {
    { METRIC_RDMA_UP, "up" },
    { METRIC_RDMA_SPEED, "speed_bytes_per_second" },
    { METRIC_RDMA_TRANSMIT, "transmit_bytes", "transmit_bytes_per_second" },
    { METRIC_RDMA_RECEIVE, "receive_bytes", "receive_bytes_per_second" },
};

/* One device's part of a sample. */
struct subject {
    const struct links_sample *sample;
    const struct snapshot_span *span;
    const struct place *place;
};

const char *links_category_of(enum metric_id metric, int *length)
{
    const char *category = text_after(catalogue[metric].name, "fabric_");

    if (!category || catalogue[metric].unit != UNIT_RAW)
        return NULL;
    *length = (int)(strlen(category) - strlen("_raw"));
    return category;
}

/* A counter that went back was reset, and gives no rate. */
static double rate_of(const struct links_sample *sample, const struct gpugauge_reading *reading)
{
    if (reading->status || reading->series >= sample->first_count)
        return NAN;

    const struct gpugauge_reading *first = &sample->first[reading->series];

    if (!first->device || reading->time_ns <= first->time_ns || reading->integer < first->integer)
        return NAN;
    return round((double)(reading->integer - first->integer) * SECOND /
                 (double)(reading->time_ns - first->time_ns));
}

static const struct gpugauge_reading *find(const struct subject *subject, enum metric_id metric,
                                           size_t *count)
{
    return snapshot_find(subject->sample->snapshot, subject->span, metric, count);
}

/* The member that is an object, which is added if need be. */
static json_t *get_object(json_t *parent, const char *key)
{
    json_t *child = json_object_get(parent, key);

    return child ? child : json_put(parent, key, json_object());
}

static json_t *json_of_value(const struct gpugauge_reading *reading)
{
    if (!reading || reading->status)
        return json_null();
    return reading->metric->unit == UNIT_STATE ? json_boolean(reading->integer)
                                               : json_of_reading(reading);
}

/* ---- Links and ports ------------------------------------------------------------------------- */

static json_t *get_row(json_t *rows, const char *name, const struct member *members)
{
    json_t *row = get_object(rows, name);
    bool is_new = json_object_size(row) == 0;

    for (size_t i = 0; is_new && i < MEMBER_COUNT; i++) {
        json_put(row, members[i].key, json_null());
        if (members[i].rate_key)
            json_put(row, members[i].rate_key, json_null());
    }
    return row;
}

static json_t *json_of_rows(const struct subject *subject, const struct member *members)
{
    json_t *rows = json_object();

    for (const struct member *member = members; member < members + MEMBER_COUNT; member++) {
        size_t count;
        const struct gpugauge_reading *reading = find(subject, member->metric, &count);

        for (; count > 0; count--, reading++) {
            if (!reading->instance || reading->status == GPUGAUGE_E_UNSUPPORTED)
                continue;

            json_t *row = get_row(rows, reading->instance, members);

            json_put(row, member->key, json_of_value(reading));
            if (member->rate_key)
                json_put(row, member->rate_key, json_of_number(rate_of(subject->sample, reading)));
        }
    }
    return rows;
}

/* Give each row an object `key` of a metric whose instances are ROW.NAME. */
static void add_counters(const struct subject *subject, json_t *rows, enum metric_id metric,
                         const char *key)
{
    size_t count;
    const struct gpugauge_reading *reading = find(subject, metric, &count);
    const char *name;
    json_t *row;

    if (!reading)
        return;
    json_object_foreach (rows, name, row) {
        json_t *counters = json_put(row, key, json_object());

        for (size_t i = 0; i < count; i++) {
            const char *rest = reading[i].status ? NULL : text_after(reading[i].instance, name);

            if (rest && *rest == '.' && (metric != METRIC_RDMA_SATURATED || reading[i].integer))
                json_put(counters, rest + 1, json_of_value(&reading[i]));
        }
    }
}

static const char *get_row_attribute(const struct subject *subject, const char *kind,
                                     const char *row, const char *key)
{
    char full_key[NAME_SIZE];

    text_format(full_key, sizeof(full_key), "%s.%s.%s", kind, row, key);
    return place_get_attribute(subject->place, full_key);
}

/* The id of the GPU at an address, if it is one of ours. */
static const char *name_peer(const struct gpugauge_context *context, const char *peer)
{
    const struct gpugauge_device *device;

    for (size_t i = 0; peer && (device = gpugauge_context_get_device(context, i)); i++) {
        if (strcmp(device->pci, peer) == 0)
            return device->id;
    }
    return peer;
}

static bool is_zero(const json_t *row, const char *key)
{
    const json_t *value = json_object_get(row, key);

    return json_is_integer(value) && json_integer_value(value) == 0;
}

static json_t *json_of_links(const struct subject *subject)
{
    json_t *links = json_of_rows(subject, link_members);
    bool any_state = false;
    const char *name;
    json_t *link;
    void *next;

    json_object_foreach_safe(links, next, name, link)
    {
        const char *peer = get_row_attribute(subject, "link", name, "peer");
        bool has_state = json_is_boolean(json_object_get(link, "up"));

        json_put(link, "peer", json_of_text(name_peer(subject->sample->context, peer)));
        /* AMD's table has a slot for a GPU's link to itself. Rows that have a state come first. */
        if (any_state && !has_state && is_zero(link, "transmit_bytes") &&
            is_zero(link, "receive_bytes"))
            json_object_del(links, name);
        any_state = any_state || has_state;
    }
    add_counters(subject, links, METRIC_LINK_ERRORS, "errors");
    return links;
}

static json_t *json_of_ports(const struct subject *subject)
{
    static const char *const facts[] = { "state", "physical_state", "link_layer", "interface" };
    json_t *ports = json_of_rows(subject, port_members);
    const char *name;
    json_t *port;

    json_object_foreach (ports, name, port) {
        for (size_t i = 0; i < ARRAY_LEN(facts); i++)
            json_put(port, facts[i],
                     json_of_text(get_row_attribute(subject, "port", name, facts[i])));
    }
    add_counters(subject, ports, METRIC_RDMA_SATURATED, "saturated");
    add_counters(subject, ports, METRIC_RDMA_COUNTER, "counters");
    return ports;
}

/* ---- The fabric ------------------------------------------------------------------------------ */

static json_t *json_of_fabric(const struct gpugauge_attributes *attributes)
{
    json_t *fabric = json_object();

    for (size_t i = 0; attributes && i < attributes->count; i++) {
        const char *key = text_after(attributes->items[i].key, "fabric.");

        if (key)
            json_put(fabric, key, json_of_text(attributes->items[i].value));
    }
    return fabric;
}

/* End `text` at its last `mark`, and return what followed. */
static char *cut(char *text, char mark)
{
    char *place = strrchr(text, mark);

    if (!place)
        return strchr(text, '\0');
    *place = '\0';
    return place + 1;
}

/* From INSTANCE#INDEX/ITEM#ID. */
static json_t *json_of_item(const struct gpugauge_reading *reading)
{
    json_t *object = json_object();
    char *instance = must(strdup(reading->instance));
    const char *id = cut(instance, '#');
    const char *item = cut(instance, '/');
    const char *index = cut(instance, '#');

    json_put(object, "instance", json_of_text(instance));
    json_put(object, "index", json_integer(strtoll(index, NULL, 10)));
    json_put(object, "item", json_of_text(item));
    json_put(object, "id", json_of_text(id));
    json_put(object, "value", json_of_value(reading));
    free(instance);
    return object;
}

static json_t *json_of_category(const struct subject *subject, const char *name,
                                const struct gpugauge_reading *items, size_t count)
{
    json_t *category = json_object();
    json_t *list = json_array();
    int status = items->status;
    size_t left;
    const struct gpugauge_reading *generation = find(subject, METRIC_FABRIC_GENERATIONS, &left);

    for (; left > 0 && !(generation->instance && strcmp(generation->instance, name) == 0); left--)
        generation++;
    for (size_t i = 0; i < count && items[i].instance; i++) {
        json_push(list, json_of_item(&items[i]));
        status = items[i].status ? status : GPUGAUGE_OK;
    }
    json_put(category, "status", json_of_text(gpugauge_status_name(status)));
    json_put(category, "generation", json_of_value(left > 0 ? generation : NULL));
    json_put(category, "items", list);
    return category;
}

static json_t *json_of_telemetry(const struct subject *subject)
{
    json_t *telemetry = json_object();

    for (enum metric_id id = 0; id < METRIC_COUNT; id++) {
        char name[NAME_SIZE];
        int length;
        size_t count;
        const char *category = links_category_of(id, &length);
        const struct gpugauge_reading *items = category ? find(subject, id, &count) : NULL;

        if (!items)
            continue;
        text_format(name, sizeof(name), "%.*s", length, category);
        json_put(telemetry, name, json_of_category(subject, name, items, count));
    }
    return telemetry;
}

/* ---- Devices --------------------------------------------------------------------------------- */

static json_t *json_of_route(const struct gpugauge_route *route)
{
    static const char *const paths[] = {
        [GPUGAUGE_PATH_SWITCH] = "PIX",      [GPUGAUGE_PATH_SWITCHES] = "PXB",
        [GPUGAUGE_PATH_HOST_BRIDGE] = "PHB", [GPUGAUGE_PATH_NUMA_NODE] = "NODE",
        [GPUGAUGE_PATH_SYSTEM] = "SYS",      [GPUGAUGE_PATH_UNKNOWN] = NULL,
    };
    json_t *object = json_object();
    bool uncounted = route->link_type && route->link_count == 0;

    json_put(object, "pcie", json_of_text(paths[route->pcie]));
    json_put(object, "link_type", json_of_text(route->link_type));
    json_put(object, "link_count", uncounted ? json_null() : json_integer(route->link_count));
    json_put(object, "through_switch", json_boolean(route->through_switch));
    return object;
}

static json_t *json_of_routes(const struct subject *subject)
{
    const struct links_sample *sample = subject->sample;
    json_t *routes = json_object();
    const struct gpugauge_device *other;

    for (size_t i = 0; (other = gpugauge_context_get_device(sample->context, i)); i++) {
        const struct gpugauge_route *route =
            gpugauge_topology_get_route(sample->topology, subject->span->device, other);

        if (!other->parent && route->pcie != GPUGAUGE_PATH_SELF)
            json_put(routes, other->id, json_of_route(route));
    }
    return routes;
}

static json_t *json_of_subject(const struct subject *subject)
{
    const struct place *place = subject->place;
    json_t *device = json_of_device(place->device);

    json_put(device, "state", json_of_text(gpugauge_status_name(subject->span->state)));
    json_put(device, "socket", json_of_text(place_get_attribute(place, "socket")));
    json_put(device, "numa_node",
             json_of_number(place->numa_node < 0 ? NAN : (double)place->numa_node));
    json_put(device, "pcie_width_lanes", json_of_value(find(subject, METRIC_PCIE_WIDTH, NULL)));
    json_put(device, "pcie_speed_transfers_per_second",
             json_of_value(find(subject, METRIC_PCIE_SPEED, NULL)));
    if (place->device->kind == GPUGAUGE_DEVICE_NIC) {
        json_put(device, "ports", json_of_ports(subject));
    } else {
        json_put(device, "nearest_nic",
                 json_of_text(place->nearest_nic ? place->nearest_nic->id : NULL));
        json_put(device, "link_type", json_of_text(place_get_attribute(place, "link.type")));
        json_put(device, "links", json_of_links(subject));
        json_put(device, "fabric", json_of_fabric(place->attributes));
        json_put(device, "telemetry", json_of_telemetry(subject));
    }
    json_put(device, "routes", json_of_routes(subject));
    return device;
}

static void add_to_socket(json_t *sockets, const char *socket, const char *id)
{
    json_t *members = json_object_get(sockets, socket);

    json_push(members ? members : json_put(sockets, socket, json_array()), json_of_text(id));
}

json_t *links_document(const struct links_sample *sample)
{
    json_t *document = json_of_header(sample->context, gpugauge_now());
    json_t *sockets = json_put(document, "sockets", json_object());
    json_t *devices = json_put(document, "devices", json_array());

    for (size_t i = 0; i < sample->snapshot->span_count; i++) {
        const struct snapshot_span *span = &sample->snapshot->spans[i];
        struct subject subject = { sample, span,
                                   topology_find_place(sample->topology, span->device) };
        const char *socket = place_get_attribute(subject.place, "socket");

        if (socket)
            add_to_socket(sockets, socket, span->device->id);
        if (!span->device->parent) /* Links are its GPU's. */
            json_push(devices, json_of_subject(&subject));
    }
    return document;
}
