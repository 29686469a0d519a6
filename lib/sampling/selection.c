#include "sampling/selection.h"

#include <stdlib.h>
#include <string.h>

#include "os/text.h"
#include "sampling/context.h"

struct word {
    const char *text;
    unsigned meaning;
};

static const struct word tier_words[] = {
    { "basic", TIER_BASIC }, { "quick", TIER_QUICK }, { "all", TIER_SLOW }, { 0 }
};

static const struct word kind_words[] = {
    { "all", ~0U },
    { "gpus", 1U << GPUGAUGE_DEVICE_GPU },
    { "partitions", 1U << GPUGAUGE_DEVICE_PARTITION },
    { "nics", 1U << GPUGAUGE_DEVICE_NIC },
    { 0 },
};

static const struct word *find_word(const struct word *words, const char *text)
{
    while (words->text && !text_is_like(words->text, text))
        words++;
    return words->text ? words : NULL;
}

static int add_metrics(struct selection *selection, struct gpugauge_context *context,
                       const char *name)
{
    const struct word *tier = find_word(tier_words, name);
    const struct gpugauge_metric *metric;
    bool matched = false;

    (void)context;
    if (!tier && !strpbrk(name, "*?[")) {
        int status = gpugauge_catalogue_find_metric(name, &metric);

        if (!status)
            metric_set_add(&selection->named, metric->id);
        return status;
    }
    for (metric = catalogue; metric < catalogue + METRIC_COUNT; metric++) {
        if (tier ? metric->tier <= tier->meaning : text_fits_glob(metric->name, name)) {
            metric_set_add(&selection->implied, metric->id);
            matched = true;
        }
    }
    if (!matched)
        return fail(GPUGAUGE_E_NOT_FOUND, "no metric matches '%s'; 'gpugauge metrics' lists them",
                    name);
    return GPUGAUGE_OK;
}

static int add_devices(struct selection *selection, struct gpugauge_context *context,
                       const char *name)
{
    const struct word *kinds = find_word(kind_words, name);
    const struct gpugauge_device *device;

    if (kinds) {
        selection->device_kinds |= kinds->meaning;
        return GPUGAUGE_OK;
    }
    if (text_is_like(name, "visible"))
        return context_list_visible(context, &selection->devices);

    int status = gpugauge_context_find_device(context, name, &device);

    return status ? status : device_list_add(&selection->devices, (struct gpugauge_device *)device);
}

static int parse_list(struct selection *selection, struct gpugauge_context *context,
                      const char *list, const char *what,
                      int (*add)(struct selection *, struct gpugauge_context *, const char *))
{
    static const char separators[] = ", \t\r\n";
    char *copy = strdup(list);
    char *rest;

    if (!copy)
        return fail_no_memory();

    char *name = strtok_r(copy, separators, &rest);
    int status = name ? GPUGAUGE_OK : fail(GPUGAUGE_E_ARGUMENT, "the list of %s is empty", what);

    for (; name && !status; name = strtok_r(NULL, separators, &rest))
        status = add(selection, context, name);
    free(copy);
    return status;
}

int selection_parse_metrics(struct selection *selection, const char *metrics)
{
    return parse_list(selection, NULL, metrics ? metrics : "quick", "metrics", add_metrics);
}

int selection_parse(struct selection *selection, struct gpugauge_context *context,
                    const char *devices, const char *metrics)
{
    int status = context_check_process(context);

    *selection = (struct selection){ 0 };
    if (!status)
        status = selection_parse_metrics(selection, metrics);
    if (!status)
        status = parse_list(selection, context, devices ? devices : "all", "devices", add_devices);
    return status ? status : selection_update(selection, context);
}

void selection_clear(struct selection *selection)
{
    device_list_clear(&selection->devices);
}

int selection_update(struct selection *selection, struct gpugauge_context *context)
{
    struct device_list all = { 0 };
    int status = context_list_devices(context, &all);

    for (size_t i = 0; !status && i < all.count; i++) {
        if (selection->device_kinds & (1U << all.items[i]->kind))
            status = device_list_add(&selection->devices, all.items[i]);
    }
    device_list_sort(&selection->devices);
    device_list_clear(&all);
    return status;
}

struct metric_set selection_get_metrics(const struct selection *selection,
                                        const struct gpugauge_device *device)
{
    struct metric_set wanted = selection->named;

    FOR_EACH_METRIC (id, &selection->implied) {
        if (catalogue[id].device_kinds & (1U << device->kind))
            metric_set_add(&wanted, id);
    }
    return wanted;
}

int selection_fail_empty(struct gpugauge_context *context, const char *devices)
{
    const struct gpugauge_device *first = gpugauge_context_get_device(context, 0);

    if (!first || first->kind == GPUGAUGE_DEVICE_NIC)
        return context_fail_no_devices(context);
    if (devices && text_is_like(devices, "visible"))
        return fail(GPUGAUGE_E_NOT_FOUND,
                    "this process can use none of the GPUs; check its access to them, and "
                    "CUDA_VISIBLE_DEVICES, HIP_VISIBLE_DEVICES and ROCR_VISIBLE_DEVICES");
    return fail(GPUGAUGE_E_NOT_FOUND, "this machine has no %s", devices ? devices : "devices");
}
