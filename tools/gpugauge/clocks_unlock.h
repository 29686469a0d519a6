/* `gpugauge clocks unlock`. */
#pragma once

#include "cli/session.h"

/* Returns the exit status. */
int clocks_unlock(const struct session *session, bool force);

/* Print why clocks may not be changed, and return the exit status. */
int clocks_fail(const struct session *session, int status);
