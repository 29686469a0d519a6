/* Apart from the session, for the exporter, which has no use for the rest of it. */
#pragma once

#include <gpugauge.h>

/* What --root and --simulate ask for. Free them whatever the result. */
int machine_options_new(struct gpugauge_options **options);
