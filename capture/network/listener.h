/* Receives captures from `iocap -h` and `blktrace -h`. */
#pragma once

#include "capture/settings.h"

/* Serves until a signal or the time limit. Returns the exit status. */
int listener_run(const struct settings *settings);
