/* One page that works offline: the verdict and the energy, and then charts on one time axis. */
#pragma once

#include "recording/timeline.h"

/* All of a page but its data, which follows. html.cmake makes it. */
extern const unsigned char html_page[];

struct timeline_writer *html_start(const struct timeline *timeline, FILE *stream);
