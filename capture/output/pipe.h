/* Sends the records of all CPUs and targets down one descriptor, in time order. */
#pragma once

#include "capture/output/sink.h"

int pipe_sink_open(struct sink **sink, int fd, bool compress, struct error *error);
