/* Follows each device's reads and writes in the order of their first D, or else of their end. */
#pragma once

#include <errno.h>

#include "analyze/track/records.h"
#include "base/index_array.h"
#include "base/map.h"
#include "base/pool.h"

struct request_seek {
	int64_t sectors; /* from the end of the previous request; negative if it went back */
	bool is_known, is_sequential;
};

/* Zeroed is empty. It must hear of every request, whatever the filter. */
struct seek_log {
	struct index_array devices; /* of struct run_detector */
	struct map by_request;      /* of those in flight */
	struct pool pool;
};

/* These two return 0 or -ENOMEM. The second is for a request that has ended. */
int seek_log_add_issued(struct seek_log *log, const struct request *request);
int seek_log_take(struct seek_log *log, const struct request *request, struct request_seek *seek);
void seek_log_free(struct seek_log *log);
