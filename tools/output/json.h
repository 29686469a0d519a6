/* JSON, through jansson. These, and jansson's own calls, stop the program if memory runs out. */
#pragma once

#include <gpugauge.h>
#include <jansson.h>
#include <stdio.h>

/* Any bytes as a string. NULL and "" are unknown, and give null. */
json_t *json_of_text(const char *text);

/* Whole numbers have no ".0", and what is not finite is null. */
json_t *json_of_number(double value);

/* Its exact value, or null. */
json_t *json_of_reading(const struct gpugauge_reading *reading);

/* id, kind, vendor, name, uuid, pci and parent. */
json_t *json_of_device(const struct gpugauge_device *device);

/* How every document starts: schema, host, time and simulated. */
json_t *json_of_header(const struct gpugauge_context *context, int64_t time_ns);

/* These take over `value`, and return it so that it can be filled in. `key` may be any bytes. */
json_t *json_put(json_t *object, const char *key, json_t *value);
json_t *json_push(json_t *array, json_t *value);

/* Print a document and free it. The first is indented on a terminal; the second is one line. */
void json_print(FILE *stream, json_t *document);
void json_print_line(FILE *stream, json_t *document);

/* Free a document, and give it as one line on the heap. */
char *json_to_text(json_t *document);
