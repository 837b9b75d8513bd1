/* What is remembered of other requests, so that one can be explained after the fact. */
#pragma once

#include "analyze/track/block/lifecycle.h"

enum passage_kind {
	PASSAGE_COMPLETED,
	PASSAGE_UNFINISHED,
	PASSAGE_REQUEUE, /* an R, at `ended_ns` */
	PASSAGE_REISSUE, /* a D after the first, at `ended_ns` */
	PASSAGE_LINK,    /* a request once more, for a merged bio with another `upper_id` */
};

struct passage {
	uint64_t id, upper_id, sector;
	int64_t began_ns, ended_ns;
	int64_t issued_ns, queue_ns, service_ns; /* each may be absent; `issued_ns` is the last D */
	const struct device *device;
	const struct process *program;
	uint32_t sectors;
	uint8_t op;   /* enum op */
	uint8_t kind; /* enum passage_kind */
};

/* A run of passages, in the order of `ended_ns`. */
struct passages {
	const struct passage *first, *end;
};
