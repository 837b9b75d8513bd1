/* Adds "charts" (see describe.h) to the devices that the HTML report draws. */
#pragma once

#include "analyze/views/section.h"

/* Reads "findings", to prefer the devices that they name. */
extern const struct report_section charts_section;
