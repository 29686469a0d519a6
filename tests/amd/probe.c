/*
 * Keeps one context open for a test that changes the tree between its calls.
 * Each line of input is a JSON array of a command and its arguments, and gets a line of JSON back.
 */
#include <err.h>
#include <jansson.h>
#include <string.h>

#include "probe_kernel.h"
#include "sampling/context.h"

static struct gpugauge_context *context;
static struct gpugauge_query *query;
static struct gpugauge_watch *watch;
static struct gpugauge_cursor cursor;
static json_t *request;

static void check(int status)
{
    if (status)
        errx(1, "%s", gpugauge_error_message());
}

static const char *text_argument(size_t index)
{
    return json_string_value(json_array_get(request, index));
}

static int number_argument(size_t index)
{
    return (int)json_integer_value(json_array_get(request, index));
}

/* [device, metric, instance, value or why there is none, where it wraps, time] */
static json_t *json_of_readings(const struct gpugauge_reading *readings, size_t count)
{
    json_t *rows = json_array();

    for (const struct gpugauge_reading *each = readings; each < readings + count; each++) {
        const struct channel *channel = reading_find_channel(each);
        json_t *value = each->status ? json_string(gpugauge_status_name(each->status))
                        : gpugauge_metric_is_integer(each->metric)
                            ? json_integer((json_int_t)each->integer)
                            : json_real(each->value);

        json_array_append_new(
            rows, json_pack("[sss?ofI]", gpugauge_device_get_id(each->device),
                            gpugauge_metric_get_name(each->metric), each->instance, value,
                            channel ? channel->wraps_at : 0, (json_int_t)each->time_ns));
    }
    return rows;
}

static json_t *open_query(void)
{
    gpugauge_query_close(query);
    check(gpugauge_query_open(context, text_argument(1), text_argument(2), &query));
    return json_null();
}

static json_t *read_query(void)
{
    const struct gpugauge_snapshot *snapshot;

    check(gpugauge_query_read(query, &snapshot));
    return json_of_readings(gpugauge_snapshot_get_readings(snapshot),
                            gpugauge_snapshot_get_count(snapshot));
}

static json_t *close_watch(void)
{
    gpugauge_watch_close(watch);
    watch = NULL;
    cursor = (struct gpugauge_cursor){ 0 };
    return json_null();
}

static json_t *open_watch(void)
{
    check(gpugauge_watch_open(context, text_argument(1), text_argument(2), GPUGAUGE_PERIOD_DEFAULT,
                              &watch));
    return json_null();
}

static json_t *read_watch(void)
{
    struct gpugauge_reading readings[1024];
    size_t count;

    check(gpugauge_watch_read(watch, &cursor, readings, ARRAY_LEN(readings), &count));
    return json_of_readings(readings, count);
}

/* The devices, or why it failed. */
static json_t *refresh(void)
{
    const struct gpugauge_device *device;

    if (gpugauge_context_refresh(context))
        return json_string(gpugauge_error_message());

    json_t *devices = json_object();

    for (size_t i = 0; (device = gpugauge_context_get_device(context, i)); i++) {
        if (!device->retired)
            json_object_set_new(devices, device->id,
                                json_pack("{sssssb}", "name", device->name, "power_domain",
                                          device->power_domain, "unified_memory",
                                          device->unified_memory));
    }
    return devices;
}

/* In the order of the runtime's ordinals. */
static json_t *list_visible(void)
{
    struct device_list visible = { 0 };
    json_t *ids = json_array();

    check(context_list_visible(context, &visible));
    for (size_t i = 0; i < visible.count; i++)
        json_array_append_new(ids, json_string(visible.items[i]->id));
    device_list_clear(&visible);
    return ids;
}

static json_t *read_attributes(void)
{
    const struct gpugauge_device *device;
    struct gpugauge_attributes *attributes;
    json_t *object = json_object();
    const char *key;

    check(gpugauge_context_find_device(context, text_argument(1), &device));
    check(gpugauge_attributes_read(device, &attributes));
    for (size_t i = 0; (key = gpugauge_attributes_get_key(attributes, i)); i++)
        json_object_set_new(object, key, json_string(gpugauge_attributes_get(attributes, key)));
    gpugauge_attributes_free(attributes);
    return object;
}

/* Since it was last asked. */
static json_t *count_calls(void)
{
    return json_pack("{sisisi}", "reads", atomic_exchange(&kernel_calls.reads, 0), "opens",
                     atomic_exchange(&kernel_calls.opens, 0), "allocations",
                     atomic_exchange(&kernel_calls.allocations, 0));
}

static json_t *fail_reads(void)
{
    kernel_fail_reads(text_argument(1), number_argument(2));
    return json_null();
}

static json_t *fail_opens(void)
{
    kernel_fail_opens(text_argument(1), number_argument(2));
    return json_null();
}

static json_t *emit(void)
{
    return json_integer((json_int_t)kernel_emit((uint32_t)number_argument(1), text_argument(2)));
}

static json_t *obey(const char *name)
{
    static const struct {
        const char *name;
        json_t *(*run)(void);
    } commands[] = {
        { "query", open_query },      { "read", read_query },
        { "watch", open_watch },      { "news", read_watch },
        { "unwatch", close_watch },   { "refresh", refresh },
        { "visible", list_visible },  { "attributes", read_attributes },
        { "calls", count_calls },     { "fail_reads", fail_reads },
        { "fail_opens", fail_opens }, { "emit", emit },
    };

    if (!context && strcmp(name, "fail_opens") != 0)
        check(gpugauge_context_open(NULL, &context));
    for (size_t i = 0; i < ARRAY_LEN(commands); i++) {
        if (strcmp(commands[i].name, name) == 0)
            return commands[i].run();
    }
    errx(2, "no command '%s'", name);
}

int main(void)
{
    while ((request = json_loadf(stdin, JSON_DISABLE_EOF_CHECK, NULL))) {
        json_t *answer = obey(text_argument(0));

        json_dumpf(answer, stdout, JSON_ENCODE_ANY);
        puts("");
        fflush(stdout);
        json_decref(answer);
        json_decref(request);
    }
    gpugauge_query_close(query);
    gpugauge_watch_close(watch);
    gpugauge_context_close(context);
    return 0;
}
