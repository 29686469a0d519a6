#include "analysis/incident.h"

#include <inttypes.h>

#include "analysis/xid.h"
#include "os/text.h"

static struct symptom explain_xid(const struct incident *incident, char *text, size_t size)
{
    static const enum gpugauge_severity severities[] = {
        [XID_INFO] = HARMLESS,   [XID_APPLICATION] = HARMLESS, [XID_UNKNOWN] = UNKNOWN,
        [XID_WARNING] = WARNING, [XID_CRITICAL] = FAULT,       [XID_FATAL] = FAULT,
    };
    const struct xid *xid = xid_describe(incident->device, incident->xid);
    struct symptom symptom = { "xid", severities[xid->severity], xid->remedy };

    text_format(text, size, "XID %" PRIu64 ": %s", incident->xid, xid->meaning);
    if (symptom.severity == FAULT && (incident->recovered || incident->nonfatal)) {
        text_append(text, size, "%s",
                    incident->recovered ? ", before the driver was loaded anew"
                                        : ", which the driver calls nonfatal");
        symptom.severity = WARNING;
        symptom.remedy = "keep an eye on this GPU";
    }
    return symptom;
}

static struct symptom explain(const struct incident *incident, char *text, size_t size)
{
    switch (incident->metric) {
    case METRIC_XID_EVENT:
        return explain_xid(incident, text, size);
    case METRIC_RESET_EVENT: /* A program that hangs brings one about too. */
        text_copy(text, size, "the driver reset the GPU");
        return (struct symptom){ "gpu_reset", WARNING, "look for the cause in the kernel's log" };
    case METRIC_PAGE_FAULT_EVENT:
        text_copy(text, size, "a program used a bad address on the GPU");
        return (struct symptom){ "page_fault", HARMLESS, "debug that program" };
    default:
        text_copy(text, size, catalogue[incident->metric].name);
        return (struct symptom){ "event", UNKNOWN };
    }
}

void incident_judge(const struct incident *incident, struct diagnosis *diagnosis)
{
    char text[256];
    struct symptom symptom = explain(incident, text, sizeof(text));
    struct gpugauge_finding *finding =
        diagnosis_add(diagnosis, incident->device, symptom, "%s", text);

    if (!finding)
        return;
    finding->count = incident->count;
    finding->time_ns = incident->time_ns;
    finding->xid = incident->xid;
}

enum gpugauge_severity gpugauge_event_describe(const struct gpugauge_reading *event, char *buffer,
                                               size_t size)
{
    const struct incident incident = { event->device, event->metric->id, event->integer };
    struct symptom symptom = explain(&incident, buffer, size);

    if (symptom.remedy)
        text_append(buffer, size, "; %s", symptom.remedy);
    return symptom.severity;
}
