/* A seek is known when a request is issued, but its row is written when it ends. */
#include "analyze/views/requests/seeks.h"
#include "analyze/stats/sequential.h"

static bool moves_data(const struct request *request)
{
	return request->op <= OP_WRITE && request->sectors;
}

static int follow(struct seek_log *log, const struct request *request, struct request_seek *seek)
{
	struct run_detector *runs =
		index_array_get(&log->devices, request->device->index, sizeof(*runs));

	if (!runs)
		return -ENOMEM;
	seek->is_known = runs->current.ios;
	seek->sectors = (int64_t)(request->sector - runs->current.end_sector);
	seek->is_sequential =
		run_is_sequential(run_detector_add(runs, request->sector, request->sectors));
	return 0;
}

int seek_log_add_issued(struct seek_log *log, const struct request *request)
{
	struct request_seek *seek;

	if (!moves_data(request) || !request_is_first_issue(request))
		return 0;
	log->pool.object_bytes = sizeof(*seek);
	if (!log->pool.spare && pool_reserve(&log->pool, 1))
		return -ENOMEM;
	seek = pool_take(&log->pool);
	return follow(log, request, seek) ?: map_put(&log->by_request, request->id, seek);
}

int seek_log_take(struct seek_log *log, const struct request *request, struct request_seek *seek)
{
	struct request_seek *logged = map_remove(&log->by_request, request->id);

	*seek = logged ? *logged : (struct request_seek){ 0 };
	if (logged)
		pool_give(&log->pool, logged);
	else if (moves_data(request) && !device_saw(request->device, EVENT_ISSUE))
		return follow(log, request, seek);
	return 0;
}

void seek_log_free(struct seek_log *log)
{
	index_array_free(&log->devices, NULL);
	map_free(&log->by_request, NULL);
	pool_free(&log->pool);
}
