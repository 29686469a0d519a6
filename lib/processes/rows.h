/* The rows of one listing: a process on a device, merged from all who know of it. */
#pragma once

#include <gpugauge.h>

#include "drivers/driver.h"
#include "processes/census.h"
#include "processes/graphics.h"
#include "procfs/procfs.h"

struct process_row {
    struct gpugauge_process process; /* Filled in last, once the rows no longer move. */
    struct usage usage;
    bool outside_namespace;
    bool from_driver;
    size_t rank; /* Of its device in the census. */
    int64_t time_ns;
    struct identity identity;
    char user[64];
    char *arguments;
};

/* Whether proc/ has it under its pid. */
static inline bool row_is_local(const struct process_row *row)
{
    return !row->outside_namespace && !row->usage.device->ops->identify_process;
}

/* Start from all zeros. */
struct process_rows {
    struct process_row *items;
    size_t count;
    size_t capacity;
};

int rows_add_census(struct process_rows *rows, const struct census *census, bool has_host_pids);

/* Clients of devices that are not in the census are left out. */
int rows_add_clients(struct process_rows *rows, const struct census *census,
                     const struct client_list *clients, int64_t time_ns);

/* Sort the rows, and leave one for each process on each device. */
void rows_merge(struct process_rows *rows);

/* Fill in each row's `process`, with rates since `earlier`. Both have been merged. */
void rows_publish(struct process_rows *rows, const struct process_rows *earlier);

void rows_clear(struct process_rows *rows);
