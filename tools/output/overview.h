/* A device on one line: what `status` and `watch` show unless metrics are chosen. */
#pragma once

#include "output/human.h"
#include "output/table.h"
#include "sampling/snapshot.h"

#define OVERVIEW_METRICS                                                                    \
    "power_watts,power_limit_watts,temperature_celsius,utilization_ratio,clock_core_hertz," \
    "memory_used_bytes,memory_total_bytes,throttle_state,rdma_port_*"

/* What is absent is "-". */
struct overview {
    struct label power;
    struct label temperature;
    struct label load;
    struct label clock;
    struct label memory;
    struct label state; /* "ok", "lost", why it is throttled, or a NIC's rate. */
    enum color state_color;
};

struct overview overview_of(const struct gpugauge_snapshot *snapshot,
                            const struct snapshot_span *span);

void overview_print(FILE *stream, const struct gpugauge_snapshot *snapshot);
