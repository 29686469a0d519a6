#include "output/json.h"

#include <math.h>
#include <unistd.h>

#include "model/device.h"
#include "output/clean.h"
#include "output/human.h"
#include "output/memory.h"

enum { SCHEMA = 1, DIGITS = 15 }; /* One more digit would show 0.57 as 0.5699999999999999. */

static void *allocate(size_t size)
{
    return must(malloc(size));
}

/* Left to itself, jansson drops a key or a character when memory runs out, and says nothing. */
__attribute__((constructor)) static void make_jansson_stop_without_memory(void)
{
    json_set_alloc_funcs(allocate, free);
}

json_t *json_of_text(const char *text)
{
    if (!text || !*text)
        return json_null();

    char *clean = clean_text(text, CLEAN_ENCODING);
    json_t *string = json_string_nocheck(clean);

    free(clean);
    return string;
}

json_t *json_of_number(double value)
{
    if (!isfinite(value))
        return json_null();
    if (fabs(value) < 0x1p53 && value == (double)(json_int_t)value)
        return json_integer((json_int_t)value);
    return json_real(value);
}

json_t *json_of_reading(const struct gpugauge_reading *reading)
{
    if (!reading->status && metric_is_integer(reading->metric))
        return json_integer((json_int_t)reading->integer);
    return json_of_number(reading->value);
}

json_t *json_of_device(const struct gpugauge_device *device)
{
    json_t *object = json_object();

    json_put(object, "id", json_of_text(device->id));
    json_put(object, "kind", json_of_text(device_kind_name(device->kind)));
    json_put(object, "vendor", json_of_text(device->vendor));
    json_put(object, "name", json_of_text(device->name));
    json_put(object, "uuid", json_of_text(device->uuid));
    json_put(object, "pci", json_of_text(device->pci));
    json_put(object, "parent", json_of_text(device->parent ? device->parent->id : NULL));
    return object;
}

json_t *json_of_header(const struct gpugauge_context *context, int64_t time_ns)
{
    json_t *object = json_object();
    struct label time = human_utc_time(gpugauge_context_to_unix_time(context, time_ns));

    json_put(object, "schema", json_integer(SCHEMA));
    json_put(object, "host", json_of_text(human_host()));
    json_put(object, "time", json_of_text(time.text));
    json_put(object, "simulated", json_boolean(gpugauge_context_is_simulated(context)));
    return object;
}

json_t *json_put(json_t *object, const char *key, json_t *value)
{
    char *clean = clean_text(key, CLEAN_ENCODING);

    must_succeed(json_object_set_new_nocheck(object, clean, value));
    free(clean);
    return value;
}

json_t *json_push(json_t *array, json_t *value)
{
    must_succeed(json_array_append_new(array, value));
    return value;
}

static int write_piece(const char *piece, size_t size, void *stream)
{
    fwrite_unlocked(piece, 1, size, stream); /* Whoever closes the stream learns of errors. */
    return 0;
}

static void print(FILE *stream, json_t *document, size_t flags)
{
    must_succeed(
        json_dump_callback(document, write_piece, stream, flags | JSON_REAL_PRECISION(DIGITS)));
    putc('\n', stream);
    json_decref(document);
}

void json_print(FILE *stream, json_t *document)
{
    print(stream, document, isatty(fileno(stream)) ? JSON_INDENT(2) : 0);
}

char *json_to_text(json_t *document)
{
    char *text = json_dumps(document, JSON_REAL_PRECISION(DIGITS));

    json_decref(document);
    return text;
}

void json_print_line(FILE *stream, json_t *document)
{
    print(stream, document, 0);
}
