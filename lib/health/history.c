#include <stdlib.h>

#include "analysis/incident.h"
#include "drivers/kernel_log.h"
#include "health/examination.h"

struct incidents {
    struct incident *items;
    size_t count;
    size_t capacity;
};

static bool is_alike(const struct incident *a, const struct incident *b)
{
    return a->device == b->device && a->metric == b->metric && a->xid == b->xid &&
           a->nonfatal == b->nonfatal && a->recovered == b->recovered;
}

static int tally(struct incidents *incidents, struct incident incident)
{
    size_t i = 0;

    while (i < incidents->count && !is_alike(&incidents->items[i], &incident))
        i++;
    if (ARRAY_RESERVE(incidents->items, incidents->capacity, i + 1))
        return GPUGAUGE_E_SYSTEM;
    incident.count = incidents->items[i].count + 1;
    incidents->items[i] = incident;
    incidents->count = MAX(incidents->count, i + 1);
    return GPUGAUGE_OK;
}

static int take_entry(struct incidents *incidents, const struct log_entry *entry,
                      const struct gpugauge_device *device)
{
    static const enum metric_id metrics[] = { [LOG_XID] = METRIC_XID_EVENT,
                                              [LOG_RESET] = METRIC_RESET_EVENT,
                                              [LOG_PAGE_FAULT] = METRIC_PAGE_FAULT_EVENT };

    if (entry->kind != LOG_XIDS_VOID)
        return tally(incidents, (struct incident){ .device = device,
                                                   .metric = metrics[entry->kind],
                                                   .xid = entry->xid,
                                                   .time_ns = entry->time_ns,
                                                   .nonfatal = entry->nonfatal });
    for (size_t i = 0; i < incidents->count; i++)
        incidents->items[i].recovered |= incidents->items[i].device == device;
    return GPUGAUGE_OK;
}

static int read_log(const struct examination *examination, struct incidents *incidents)
{
    struct kernel_log log;
    struct log_entry entry;
    int status = kernel_log_open(&log, examination->context->machine.root);

    while (!status && !(status = kernel_log_next(&log, &entry))) {
        for (size_t i = 0; !status && i < examination->count; i++) {
            const struct gpugauge_device *device = examination->checkups[i].device;

            if (entry.time_ns >= examination->since_ns && log_entry_is_about(&entry, device))
                status = take_entry(incidents, &entry, device);
        }
    }
    kernel_log_close(&log);
    return status == GPUGAUGE_E_PENDING ? GPUGAUGE_OK : status;
}

static bool has_xid(const struct incidents *incidents, const struct gpugauge_reading *last)
{
    for (size_t i = 0; i < incidents->count; i++) {
        if (incidents->items[i].device == last->device && incidents->items[i].xid == last->integer)
            return true;
    }
    return false;
}

/* A driver's own XIDs reach back only to when we began to listen, so their absence proves nothing.
 */
static void judge_driver_xids(const struct examination *examination, const struct checkup *checkup,
                              const struct incidents *incidents, int log_status)
{
    const struct gpugauge_device *device = checkup->device;
    const struct gpugauge_reading *last = checkup_find(checkup, METRIC_XID_LAST);
    bool logged = kernel_log_has_xids_of(device);
    struct symptom blind = { "xid_history", UNKNOWN };

    if (last && last->value > 0 && !has_xid(incidents, last))
        incident_judge(&(struct incident){ device, METRIC_XID_EVENT, last->integer, 1 },
                       examination->diagnosis);
    if (!examination->context->is_hardware || checkup->state)
        return;
    if (logged && log_status) {
        blind.remedy = "check as root, on the host";
        diagnosis_add(examination->diagnosis, device, blind,
                      "earlier XIDs are unknown: the kernel's log cannot be read");
    } else if (!logged && last && last->status != GPUGAUGE_E_UNSUPPORTED) {
        diagnosis_add(examination->diagnosis, device, blind,
                      "earlier XIDs are unknown: this vendor's driver keeps no record");
    }
}

int examine_history(const struct examination *examination)
{
    struct incidents incidents = { 0 };
    int status =
        examination->context->is_hardware ? read_log(examination, &incidents) : GPUGAUGE_OK;

    for (size_t i = 0; i < incidents.count; i++)
        incident_judge(&incidents.items[i], examination->diagnosis);
    for (size_t i = 0; i < examination->count; i++)
        judge_driver_xids(examination, &examination->checkups[i], &incidents, status);
    free(incidents.items);
    return status == GPUGAUGE_E_SYSTEM ? status : GPUGAUGE_OK;
}
