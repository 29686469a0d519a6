/* An engine's raw answers, as the lines that tests/standins/dcgm plays back. */
#pragma once

#include "drivers/dcgm/flavour.h"
#include "drivers/driver.h"

/* On a connection of its own. It starts no watch, so it has the fields that someone watches. */
void dcgm_capture_engine(const struct flavour *flavour, const struct machine *machine,
                         struct capture_sink *sink);
