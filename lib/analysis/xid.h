/* What the codes of xid_event_code mean. */
#pragma once

#include "model/device.h"

/* Higher is worse. From XID_CRITICAL on, the hardware or its driver is at fault. */
enum xid_severity {
    XID_INFO,
    XID_APPLICATION, /* A program's own bug. */
    XID_UNKNOWN,
    XID_WARNING,
    XID_CRITICAL,
    XID_FATAL,
};

struct xid {
    enum xid_severity severity;
    const char *meaning;
    const char *remedy;
};

/* Never NULL. The table is NVIDIA's, so every code of another vendor is XID_UNKNOWN. */
const struct xid *xid_describe(const struct gpugauge_device *device, uint64_t code);

/* "info", "application", "unknown", "warning", "critical" or "fatal". */
const char *xid_severity_name(enum xid_severity severity);
