/* A recording's devices join a roster, in which those of several files meet. */
#pragma once

#include "recording/recording.h"
#include "recording/roster.h"

/*
 * Fill in the recording's members, and its reasons' devices, as of the roster's present file.
 * A later call adds the devices that a file which is still being written has gained.
 */
void enrolment_read(struct recording *recording, struct database *database, struct roster *roster);

/* The one whose number is in this column. NULL, and rejected, if there is none. */
struct member *enrolment_get_member(const struct recording *recording, struct database *database,
                                    sqlite3_stmt *row, int column);
