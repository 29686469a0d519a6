/* Reads of proc/ that a process stuck in a sick GPU's driver can block, each with a deadline. */
#pragma once

#include "processes/rows.h"

struct inquiry;

/*
 * `*stuck` holds an inquiry that did not end in time, and starts as NULL. While it goes on these
 * give GPUGAUGE_E_TIMEOUT at once, so that threads do not pile up.
 */
int inquire_clients(struct gpugauge_context *context, struct inquiry **stuck,
                    struct client_list *clients);
int inquire_arguments(struct gpugauge_context *context, struct inquiry **stuck,
                      struct process_rows *rows);

/* Takes NULL. */
void inquiry_abandon(struct inquiry *inquiry);
