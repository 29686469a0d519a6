#include "analysis/diagnosis.h"

#include <stdlib.h>

#include "os/text.h"

const char *gpugauge_severity_name(enum gpugauge_severity severity)
{
    static const char *const names[] = {
        [HARMLESS] = "ok", [UNKNOWN] = "unknown", [WARNING] = "warning", [FAULT] = "fault"
    };

    return names[(size_t)severity < ARRAY_LEN(names) ? severity : UNKNOWN];
}

struct gpugauge_finding *diagnosis_add(struct diagnosis *diagnosis,
                                       const struct gpugauge_device *device, struct symptom symptom,
                                       const char *format, ...)
{
    va_list arguments;

    if (!diagnosis->status)
        diagnosis->status =
            ARRAY_RESERVE(diagnosis->items, diagnosis->capacity, diagnosis->count + 1);
    if (diagnosis->status)
        return NULL;

    struct diagnosis_item *item = &diagnosis->items[diagnosis->count];

    item->order = diagnosis->count++;
    item->finding = (struct gpugauge_finding){ .code = symptom.code,
                                               .remedy = symptom.remedy,
                                               .device = device,
                                               .severity = symptom.severity };
    va_start(arguments, format);
    text_vformat(item->text, sizeof(item->text), format, arguments);
    va_end(arguments);
    diagnosis->patience_ns = MAX(diagnosis->patience_ns, symptom.patience_ns);
    return &item->finding;
}

static int compare_items(const void *left, const void *right)
{
    const struct diagnosis_item *a = left;
    const struct diagnosis_item *b = right;

    if (a->finding.severity != b->finding.severity)
        return a->finding.severity > b->finding.severity ? -1 : 1;
    return (a->order > b->order) - (a->order < b->order);
}

int diagnosis_finish(struct diagnosis *diagnosis)
{
    if (diagnosis->count > 0)
        qsort(diagnosis->items, diagnosis->count, sizeof(*diagnosis->items), compare_items);
    for (size_t i = 0; i < diagnosis->count; i++)
        diagnosis->items[i].finding.text = diagnosis->items[i].text;
    return diagnosis->status;
}

void diagnosis_clear(struct diagnosis *diagnosis)
{
    free(diagnosis->items);
    *diagnosis = (struct diagnosis){ 0 };
}
