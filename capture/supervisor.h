/* Runs a capture from start to end: decides when it stops, and with what status. */
#pragma once

#include "capture/settings.h"

/* Call tracefs_locate() first. Returns the exit status. */
int supervise_capture(const struct settings *settings, const struct targets *targets);
