/* fio's iolog, version 3, which has times and needs fio 3.31. */
#pragma once

#include "base/map.h"
#include "base/output.h"
#include "formats/event.h"

struct iolog {
	struct output *output;
	struct map files; /* the replay file's name, by device */
	uint64_t zero_ns;
	uint64_t latest_us;
	uint64_t trims;
};

void iolog_begin(struct iolog *iolog, struct output *output);
/* Logs the I/O that the event's time, device, range and categories describe. */
int iolog_write(struct iolog *iolog, const struct event *event);
/* Closes the log's files and frees what it holds. */
void iolog_end(struct iolog *iolog);
