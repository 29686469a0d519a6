#include "exporter/dcgm_page.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

#include "analysis/xid.h"
#include "cli/command.h"
#include "exporter/dcgm_value.h"
#include "exporter/text_file.h"
#include "os/error.h"
#include "os/text.h"
#include "output/memory.h"

#define INSTALLED_COUNTERS "/etc/dcgm-exporter/default-counters.csv"

static int read_counters(struct counters_file *counters, const char *path)
{
    char *text;

    if (!path && access(INSTALLED_COUNTERS, F_OK) != 0)
        return counters_file_parse(counters, counters_file_default);
    path = path ? path : INSTALLED_COUNTERS;

    int status = text_file_read(path, "the counters file", &text);

    if (status)
        return status;
    status = counters_file_parse(counters, text);
    free(text);
    return status ? fail(status, "%s: %s", path, gpugauge_error_message()) : GPUGAUGE_OK;
}

int dcgm_page_open(struct dcgm_page *dcgm, const struct dcgm_settings *settings,
                   struct metric_set *metrics)
{
    int status = read_counters(&dcgm->counters, settings->counters_file);

    dcgm->settings = settings;
    dcgm->explained = must(calloc(dcgm->counters.count + 1, sizeof(*dcgm->explained)));
    for (size_t i = 0; i < dcgm->counters.count; i++)
        dcgm_field_add_metrics(&dcgm->counters.lines[i].field, metrics);
    return status;
}

void dcgm_page_close(struct dcgm_page *dcgm)
{
    counters_file_clear(&dcgm->counters);
    free(dcgm->explained);
}

static struct dcgm_value get_value(const struct dcgm_field *field, const struct entity *entity)
{
    return dcgm_value_get(field, entity->account, entity->member);
}

/* Whether a GPU leaves a field to its partitions, which follow it, so that sums are right. */
static bool is_left_to_partitions(const struct dcgm_page *dcgm, const struct dcgm_field *field,
                                  const struct entities *entities, size_t index)
{
    const struct entity *gpu = &entities->items[index];

    return dcgm->settings->devices.flexible && index + 1 < entities->count &&
           gpu[1].board == gpu->member && !status_is_refusal(get_value(field, &gpu[1]).status);
}

static void write_samples(struct page *page, const struct entity *entity, const struct buffer *more,
                          struct dcgm_value value)
{
    for (size_t i = 0; i < entity->tenancy_count; i++) {
        struct buffer *labels = page_begin_sample(page, &entity->labels);

        buffer_append(labels, more);
        buffer_append(labels, &entity->tenancies[i]);
        if (value.has_decimals)
            page_put_fixed(page, value.number);
        else
            page_put_real(page, rint(value.number));
    }
}

static void write_last_xid(struct page *page, const struct entity *entity)
{
    const struct xid_count *xid = account_get_latest_xid(entity->account);
    struct buffer more = { 0 };

    if (!xid)
        return;
    label_add_number(&more, "err_code", xid->code);
    label_add(&more, "err_msg", xid_describe(entity->account->device, xid->code)->meaning);
    write_samples(page, entity, &more, (struct dcgm_value){ .number = (double)xid->code });
    buffer_free(&more);
}

/* `xid` is NULL for the zero that a GPU has in place of any. */
static void write_xid_count(struct page *page, const struct entity *entity, int64_t window_ns,
                            const struct xid_count *xid, unsigned count)
{
    struct buffer more = { 0 };

    label_add_number(&more, "window_size_in_ms", (uint64_t)(window_ns / MILLISECOND));
    if (xid)
        label_add_number(&more, "xid", xid->code);
    write_samples(page, entity, &more, (struct dcgm_value){ .number = count });
    buffer_free(&more);
}

static void write_xid_counts(struct page *page, const struct entity *entity, int64_t window_ns)
{
    int64_t since_ns = gpugauge_now() - window_ns;
    bool any = false;

    for (size_t i = 0; i < entity->account->xid_count; i++) {
        const struct xid_count *xid = &entity->account->xids[i];
        unsigned count = 0;

        for (size_t k = 0; k < MIN(xid->count, RECENT_XIDS); k++)
            count += xid->times_ns[k] > since_ns;
        if (count > 0)
            write_xid_count(page, entity, window_ns, xid, count);
        any |= count > 0;
    }
    if (!any && !entity->account->state)
        write_xid_count(page, entity, window_ns, NULL, 0);
}

static void write_family(const struct dcgm_page *dcgm, struct page *page,
                         const struct counter_line *line, const struct entities *entities)
{
    const struct dcgm_field *field = &line->field;

    page_begin_family(page, "", field->name, "", line->type, line->help);
    for (size_t i = 0; i < entities->count; i++) {
        const struct entity *entity = &entities->items[i];
        struct dcgm_value value = get_value(field, entity);

        if (value.status || is_left_to_partitions(dcgm, field, entities, i))
            continue;
        if (field->origin == ORIGIN_LAST_XID)
            write_last_xid(page, entity);
        else if (field->origin == ORIGIN_XID_COUNT)
            write_xid_counts(page, entity, dcgm->settings->xid_window_ns);
        else
            write_samples(page, entity, NULL, value);
    }
}

static const char *why_not(const struct dcgm_field *field, const struct entity *entity, int status)
{
    if (field->origin == ORIGIN_NONE)
        return "gpugauge does not read this field";
    if (status == GPUGAUGE_E_PERMISSION)
        return "this user may not read it";
    if (strstr(field->name, "_PROF_") && strcmp(entity->board->device->vendor, "nvidia") == 0)
        return "before Hopper, profiling needs a data-centre GPU and DCGM's nv-hostengine running";
    return "the GPU or its driver does not report it";
}

/* Why a GPU and its partitions will never give a field, or NULL. */
static const char *find_obstacle(const struct dcgm_page *dcgm, const struct dcgm_field *field,
                                 const struct entities *entities, size_t index)
{
    const struct entity *entity = &entities->items[index];
    int status = get_value(field, entity).status;

    if (entity->member != entity->board || !status_is_refusal(status) ||
        is_left_to_partitions(dcgm, field, entities, index))
        return NULL;
    return why_not(field, entity, status);
}

/* Returns whether there was anything to say. GPUs in a row that have one reason share it. */
static bool explain(const struct dcgm_page *dcgm, const struct dcgm_field *field,
                    const struct entities *entities)
{
    char text[ERROR_MESSAGE_SIZE] = "";
    const char *reason = NULL;

    for (size_t i = 0; i < entities->count; i++) {
        const char *obstacle = find_obstacle(dcgm, field, entities, i);

        if (!obstacle)
            continue;
        if (reason && reason != obstacle)
            text_append(text, sizeof(text), ": %s; nor from GPU", reason);
        text_append(text, sizeof(text), "%s %u", reason == obstacle ? "," : "",
                    entities->items[i].board->gpu_number);
        reason = obstacle;
    }
    if (reason) {
        error_set("no %s from GPU%s: %s", field->name, text, reason);
        command_fail();
    }
    return reason;
}

void dcgm_page_write(struct dcgm_page *dcgm, struct page *page, const struct ledger *ledger,
                     const struct survey *survey)
{
    struct entities entities = { 0 };

    entities_list(&entities, dcgm->settings, &dcgm->counters, ledger, survey);
    for (size_t i = 0; i < dcgm->counters.count; i++) {
        const struct counter_line *line = &dcgm->counters.lines[i];

        if (!dcgm->explained[i])
            dcgm->explained[i] = explain(dcgm, &line->field, &entities);
        if (!counter_line_is_label(line))
            write_family(dcgm, page, line, &entities);
    }
    entities_clear(&entities);
}
