/* Turns what was collected into the JSON that docs/workload.md describes. */
#include "analyze/views/workload/internal.h"

/* A peak is unknown if more than this share of the requests came too late to be counted in it. */
#define MAX_LATE_SHARE 0.01

static json_t *share_json(double share)
{
	return isnan(share) ? json_null() : json_real(share);
}

static json_t *blocks_json(double blocks)
{
	return count_json((uint64_t)llround(blocks) * BLOCK_BYTES);
}

/* Each set is estimated apart, so this holds them to what is certain about their sizes. */
static void reconcile(double sets[SET_COUNT], const struct device_workload *device)
{
	for (int set = 0; set < SET_ALL; set++)
		sets[set] = fmin(sets[set], (double)device->blocks[set]);
	sets[SET_ALL] = fmin(fmax(sets[SET_ALL], fmax(sets[SET_READ], sets[SET_WRITTEN])),
			     sets[SET_READ] + sets[SET_WRITTEN]);
}

static json_t *describe_sets(const double sets[SET_COUNT])
{
	const struct tree_member members[] = {
		{ "working_set_bytes", blocks_json(sets[SET_ALL]) },
		{ "read_working_set_bytes", blocks_json(sets[SET_READ]) },
		{ "written_working_set_bytes", blocks_json(sets[SET_WRITTEN]) },
	};

	return tree_object_of(members);
}

static json_t *describe_growth(const struct device_workload *device, int64_t end_ns)
{
	const struct timeline *growth = &device->growth;
	double sums[SET_COUNT] = { 0 };
	json_t *rows = json_array();

	for (size_t i = 0; i < growth->count; i++) {
		const double *added = timeline_cell(growth, i);
		json_t *row =
			json_pack("{sI}", "end_ns",
				  (json_int_t)MIN(timeline_cell_start(growth, i + 1), end_ns));
		double sets[SET_COUNT];

		for (int set = 0; set < SET_COUNT; set++)
			sets[set] = sums[set] += added[set];
		reconcile(sets, device);
		if (tree_put_all(row, describe_sets(sets))) {
			json_decref(row);
			row = NULL;
		}
		tree_append(&rows, row);
	}
	return rows;
}

static json_t *describe_curve(const struct lru_cache *cache, double working_set)
{
	struct curve_point points[MAX_CURVE_POINTS];
	size_t count = lru_curve(cache, working_set, points);
	json_t *rows = json_array();

	for (size_t i = 0; i < count; i++)
		tree_append(&rows, json_pack("{so sf}", "cache_bytes",
					     count_json(points[i].blocks * BLOCK_BYTES),
					     "miss_ratio", points[i].miss_ratio));
	return rows;
}

static json_t *describe_overwrites(const struct device_workload *device, double ever,
				   int64_t window_ns)
{
	json_t *rows = json_array();

	for (unsigned i = 0; i < OVERWRITE_AGES && overwrite_ages_ns[i] < window_ns; i++) {
		double share = lru_overwrite_share(&device->cache, device->blocks[SET_WRITTEN], i);

		if (!isnan(share))
			tree_append(&rows, json_pack("{sI sf}", "within_ns",
						     (json_int_t)overwrite_ages_ns[i], "share",
						     fmin(share, ever)));
	}
	return rows;
}

static json_t *describe_burst(const struct burst *burst, int64_t interval_ns, struct io_volume all,
			      int64_t window_ns)
{
	bool is_known = window_ns >= 2 * interval_ns &&
			(double)burst->late <= MAX_LATE_SHARE * (double)all.requests;
	double seconds = is_known ? (double)interval_ns / NS_PER_S : 0;
	double mean_requests = is_known ? (double)all.requests * interval_ns / window_ns : 0;
	const struct tree_member members[] = {
		{ "interval_ns", measure_json(interval_ns) },
		{ "peak_iops", ratio_json(burst->peak.requests, seconds) },
		{ "peak_bytes_per_second", ratio_json(burst->peak.bytes, seconds) },
		{ "peak_to_mean", ratio_json(burst->peak.requests, mean_requests) },
	};

	return tree_object_of(members);
}

static json_t *describe_bursts(const struct device_workload *device, struct io_volume all,
			       int64_t window_ns)
{
	json_t *rows = json_array();

	for (int i = 0; i < BURST_INTERVALS; i++)
		tree_append(&rows, describe_burst(&device->bursts[i], burst_intervals_ns[i], all,
						  window_ns));
	return rows;
}

static json_t *describe_traffic(const struct device_workload *device, enum block_set set)
{
	const struct histogram *sizes = &device->sizes[set];
	const struct tree_member members[] = {
		{ "requests", count_json(device->traffic[set].requests) },
		{ "bytes", count_json(device->traffic[set].bytes) },
		{ "blocks", count_json(device->blocks[set]) },
		{ "mean_bytes", measure_json(histogram_mean(sizes)) },
		{ "p50_bytes", measure_json(histogram_percentile(sizes, 50)) },
		{ "p90_bytes", measure_json(histogram_percentile(sizes, 90)) },
		{ "p99_bytes", measure_json(histogram_percentile(sizes, 99)) },
	};

	return tree_object_of(members);
}

static json_t *describe_figures(const struct device_workload *device, const double sets[SET_COUNT],
				const struct trace_info *info)
{
	const struct io_volume *traffic = device->traffic;
	const struct io_volume all = { traffic[SET_READ].requests + traffic[SET_WRITTEN].requests,
				       traffic[SET_READ].bytes + traffic[SET_WRITTEN].bytes };
	int64_t window_ns = info_window_end(info) - info_window_start(info);
	double written = (double)device->blocks[SET_WRITTEN];
	double overwritten = written > 0 ? 1 - sets[SET_WRITTEN] / written : NAN;
	const struct tree_member members[] = {
		{ "working_set_over_time", describe_growth(device, info_window_end(info)) },
		{ "miss_ratio_curve", describe_curve(&device->cache, sets[SET_ALL]) },
		{ "read_miss_ratio_curve", describe_curve(&device->read_cache, sets[SET_READ]) },
		{ "is_coarse", json_boolean(lru_is_coarse(&device->cache) ||
					    lru_is_coarse(&device->read_cache)) },
		{ "hottest_1_percent_share", share_json(lru_hottest_share(&device->cache, 0.01)) },
		{ "hottest_10_percent_share", share_json(lru_hottest_share(&device->cache, 0.1)) },
		{ "overwritten_share", share_json(overwritten) },
		{ "overwritten", describe_overwrites(device, overwritten, window_ns) },
		{ "requests", count_json(all.requests) },
		{ "reads", describe_traffic(device, SET_READ) },
		{ "writes", describe_traffic(device, SET_WRITTEN) },
		{ "read_share", ratio_json(traffic[SET_READ].requests, all.requests) },
		{ "sequential_share",
		  ratio_json(device->sequential_requests, (double)device->ordered_requests - 1) },
		{ "iops", ratio_json(all.requests, (double)window_ns / NS_PER_S) },
		{ "bytes_per_second", ratio_json(all.bytes, (double)window_ns / NS_PER_S) },
		{ "burstiness", describe_bursts(device, all, window_ns) },
	};

	return tree_object_of(members);
}

static json_t *describe_device(const struct device_workload *own, const struct device *device,
			       const struct trace_info *info)
{
	json_t *object =
		json_pack("{ss so}", "device", device->label, "name", name_json(device->name));
	int64_t window_ns = info_window_end(info) - info_window_start(info);
	double sets[SET_COUNT];

	for (int set = 0; set < SET_COUNT; set++)
		sets[set] = own->working_sets[set].count;
	reconcile(sets, own);
	if (tree_put_all(object, describe_sets(sets)) ||
	    tree_put_all(object, describe_figures(own, sets, info)) ||
	    tree_put_all(object, workload_summarize(object, window_ns))) {
		json_decref(object);
		return NULL;
	}
	return object;
}

json_t *workload_describe(const struct workload *workload)
{
	const struct trace_info *info = workload->info;
	json_t *devices = json_array(), *notes = json_array();

	for (size_t i = 0; i < info_device_count(info); i++) {
		const struct device_workload *own = index_array_find(&workload->devices, i);

		if (own && own->cache.requests)
			tree_append(&devices, describe_device(own, info_device(info, i), info));
	}
	tree_append(
		&notes,
		json_string("The page cache has already taken its share: this is the I/O that "
			    "got past it. These sizes are for a cache beneath it, or for memory "
			    "on top of what the machine had."));
	if (workload->has_more_devices)
		tree_append(&notes,
			    json_sprintf("Only the first %d devices are shown. Choose others "
					 "with --device.",
					 MAX_WORKLOAD_DEVICES));
	return json_pack("{sI sI so so}", "start_ns", (json_int_t)info_window_start(info), "end_ns",
			 (json_int_t)info_window_end(info), "devices", devices, "notes", notes);
}
