#include "recording/choice.h"

#include <string.h>

#include "os/error.h"
#include "os/text.h"
#include "output/memory.h"
#include "sampling/selection.h"

#define LIST_SEPARATORS ", \t"

int choice_refuse_visible(const char *devices)
{
    char *list = strdupa(devices ? devices : "");

    for (const char *name; (name = strsep(&list, LIST_SEPARATORS));) {
        if (text_is_like(name, "visible"))
            return fail(GPUGAUGE_E_ARGUMENT,
                        "a file does not say which devices were visible; name them, or leave -d "
                        "out for all that it has");
    }
    return GPUGAUGE_OK;
}

static int parse_metrics(const char *list, struct metric_set *metrics)
{
    struct selection selection = { 0 };
    int status = selection_parse_metrics(&selection, list);

    *metrics = selection.named;
    FOR_EACH_METRIC (id, &selection.implied)
        metric_set_add(metrics, id);
    return status;
}

int choice_init(struct choice *choice, const char *devices, const char *metrics)
{
    int status = choice_refuse_visible(devices);

    choice->devices = devices ? devices : "all";
    choice->metric_names = metrics;
    return status ? status : parse_metrics(metrics ? metrics : "all", &choice->metrics);
}

void choice_clear(struct choice *choice)
{
    free(choice->chosen);
}

static bool is_called(const struct member *member, const char *name)
{
    char kind[16];

    text_format(kind, sizeof(kind), "%ss", device_kind_name(member->device->kind));
    return !member->is_bystander && (text_is_like(name, "all") || text_is_like(name, kind) ||
                                     device_answers_to(member->device, name));
}

static bool is_listed(const struct choice *choice, const struct member *member)
{
    char *list = strdupa(choice->devices);

    for (const char *name; (name = strsep(&list, LIST_SEPARATORS));) {
        if (is_called(member, name))
            return true;
    }
    return false;
}

void choice_follow(struct choice *choice, const struct roster *roster)
{
    if (choice->joins_seen == roster->joins)
        return;
    choice->joins_seen = roster->joins;
    must_succeed(ARRAY_RESERVE(choice->chosen, choice->capacity, roster->count));
    for (size_t i = 0; i < roster->count; i++) {
        const struct member *member = roster->members[i];
        const struct member *gpu = member_of(device_physical(member->device));

        if (member->file == roster->file && is_listed(choice, member)) {
            choice->chosen[i] = true;
            choice->chosen[gpu->number] = !gpu->is_bystander;
        }
    }
}

void choice_note_metrics(struct choice *choice, const struct gpugauge_reading *readings,
                         size_t count)
{
    for (size_t i = 0; choice->metric_names && i < count; i++)
        metric_set_add(&choice->recorded, readings[i].metric->id);
}

/* An event that never happened leaves no reading. */
static bool may_have_any(const struct choice *choice, const struct metric_set *metrics)
{
    FOR_EACH_METRIC (id, metrics) {
        if (metric_set_has(&choice->recorded, id) || catalogue[id].kind == GPUGAUGE_METRIC_EVENT)
            return true;
    }
    return false;
}

static int check_metrics(const struct choice *choice)
{
    char *list = strdupa(choice->metric_names ? choice->metric_names : "");
    struct metric_set metrics;
    int status = GPUGAUGE_OK;

    for (const char *name; !status && (name = strsep(&list, LIST_SEPARATORS));) {
        if (*name && !(status = parse_metrics(name, &metrics)) && !may_have_any(choice, &metrics))
            status = fail(GPUGAUGE_E_ARGUMENT, "no metric '%s' was recorded", name);
    }
    return status;
}

int choice_check(const struct choice *choice, const struct roster *roster)
{
    char *list = strdupa(choice->devices);

    for (const char *name; (name = strsep(&list, LIST_SEPARATORS));) {
        bool found = !*name;

        for (size_t i = 0; !found && i < roster->count; i++)
            found = is_called(roster->members[i], name);
        if (!found)
            return fail(GPUGAUGE_E_ARGUMENT, "no device '%s' was recorded", name);
    }
    return check_metrics(choice);
}
