/* One member of an array or a volume is much slower than the others at the same work. */
#include <stdlib.h>
#include <string.h>

#include "analyze/views/findings/finding.h"
#include "formats/context/fields.h"
#include "formats/context/meta.h"

#define MIN_FACTOR 3
#define MIN_REQUESTS 8
#define MIN_SLOW_CELLS 3
#define MIN_DELAY_NS NS_PER_MS
#define MIN_LOSS_NS (100 * NS_PER_MS)
#define MAX_LOAD_FACTOR 2
#define MAX_UNQUEUED_DEPTH 1.5 /* up to here, load does not lengthen the time in the device */

/* A member's requests, and what the same requests would have taken on a typical other member. */
struct comparison {
	double count, sectors, device_ns, latency_ns;
	double peer_count, peer_sectors, peer_device_ns, peer_latency_ns;
	double slow_cells;
	int64_t start_ns, end_ns;
};

/* The traffic of each member in each cell. The last cell holds the sum of all the others. */
typedef struct activity_cell member_cells[MAX_CELLS + 1];

static double device_time(const struct traffic_sums *sums)
{
	return sums->latency_ns - sums->queue_ns;
}

static int by_device_time(const void *first, const void *second)
{
	return COMPARE(device_time(first), device_time(second));
}

/* Returns the means of the other member with the median time, or a count of 0 if there is none. */
static struct traffic_sums typical_peer(member_cells *cells, size_t count, size_t member,
					size_t cell, enum traffic traffic)
{
	struct traffic_sums peers[MAX_MEMBERS];
	size_t found = 0;

	for (size_t i = 0; i < count; i++)
		if (i != member && cells[i][cell].traffic[traffic].count)
			peers[found++] = traffic_means(&cells[i][cell].traffic[traffic]);
	qsort(peers, found, sizeof(*peers), by_device_time);
	return found ? peers[(found - 1) / 2] : (struct traffic_sums){ 0 };
}

static void add_traffic(struct comparison *sum, const struct traffic_sums *own,
			const struct traffic_sums *peer)
{
	double scale = MAX(own->count, own->sectors / MAX(peer->sectors, 1));

	sum->count += own->count;
	sum->sectors += own->sectors;
	sum->device_ns += device_time(own);
	sum->latency_ns += own->latency_ns;
	sum->peer_device_ns += scale * device_time(peer);
	sum->peer_latency_ns += scale * peer->latency_ns;
}

static double excess(const struct comparison *comparison)
{
	return comparison->device_ns - MIN_FACTOR * comparison->peer_device_ns;
}

static void add_cell(struct comparison *sum, member_cells *cells, size_t count, size_t member,
		     size_t cell)
{
	double before = excess(sum);

	for (int traffic = 0; traffic < TRAFFIC_COUNT; traffic++) {
		const struct traffic_sums *own = &cells[member][cell].traffic[traffic];
		struct traffic_sums peer = typical_peer(cells, count, member, cell, traffic);

		sum->peer_count += peer.count;
		sum->peer_sectors += peer.count * peer.sectors;
		if (own->count && !peer.count)
			peer = typical_peer(cells, count, member, MAX_CELLS, traffic);
		if (own->count && peer.count)
			add_traffic(sum, own, &peer);
	}
	sum->slow_cells += excess(sum) > before;
}

/* Finds the stretch of time in which the member was furthest behind, by Kadane's algorithm. */
static struct comparison find_worst_stretch(const struct activity_table *activity,
					    member_cells *cells, size_t count, size_t member)
{
	struct comparison worst = { 0 }, stretch = { 0 };

	for (size_t cell = 0; cell < activity->cell_count; cell++) {
		if (excess(&stretch) <= 0)
			stretch = (struct comparison){ .start_ns = activity_cell_start(activity,
										       cell) };
		add_cell(&stretch, cells, count, member, cell);
		stretch.end_ns = activity_cell_start(activity, cell + 1);
		if (excess(&stretch) > excess(&worst))
			worst = stretch;
	}
	return worst;
}

static bool is_md(const struct trace_info *info, uint32_t array)
{
	return device_major(array) == MD_MAJOR ||
	       json_object_get(meta_device(info->meta, array), "md");
}

/*
 * A member with more to do is busy, not slow. The members of a dm volume may differ by design, as
 * with a cache, unless they share the load evenly.
 */
static bool has_like_load(const struct comparison *comparison, bool is_array)
{
	double length_ns = (double)(comparison->end_ns - comparison->start_ns);
	bool is_busier = comparison->count > MAX_LOAD_FACTOR * comparison->peer_count ||
			 comparison->sectors > MAX_LOAD_FACTOR * comparison->peer_sectors;

	if (is_array)
		return !is_busier || (comparison->device_ns <= MAX_UNQUEUED_DEPTH * length_ns &&
				      comparison->sectors < SMALL_IO_SECTORS * comparison->count &&
				      comparison->count <= 8 * MAX(comparison->peer_count, 1));
	return !is_busier && comparison->count * MAX_LOAD_FACTOR >= comparison->peer_count;
}

static bool is_significant(const struct comparison *comparison)
{
	double loss_ns = comparison->device_ns - comparison->peer_device_ns;

	return comparison->count >= MIN_REQUESTS && excess(comparison) > 0 &&
	       comparison->latency_ns >= 2 * comparison->peer_latency_ns &&
	       loss_ns >= MIN_LOSS_NS && loss_ns >= MIN_DELAY_NS * comparison->count;
}

static bool is_reported(const struct finding_input *input)
{
	for (size_t i = 0; i < input->findings->count; i++)
		if (input->findings->list[i].kind == input->kind &&
		    input->findings->list[i].device == input->device)
			return true;
	return false;
}

static void describe_source(struct finding *finding, const struct finding_input *input,
			    const struct comparison *comparison)
{
	if (device_is_traced(finding->device)) {
		finding_evidence(finding, "It served %s, and a typical other member %s.",
				 say_count(comparison->count, "request").text,
				 say_number(comparison->peer_count).text);
		finding_show_window(finding, input->info, "explain", "--slowest 1");
		return;
	}
	finding_evidence(finding, "The members were not traced. These are the means of "
				  "/proc/diskstats over the capture, with time in the queue.");
	finding_more_advice(finding, "Record with `iocap --stack` to see each member's requests.");
	finding_show_intervals(finding, input->info);
}

static int report(struct finding_input *input, uint32_t array, uint32_t member,
		  const struct comparison *comparison)
{
	double mean_ns = comparison->device_ns / comparison->count;
	double peer_ns = comparison->peer_device_ns / comparison->count;
	bool hurts = contrast_hurts(mean_ns, peer_ns, comparison->sectors / comparison->count);
	int array_selected = input_choose_device(input, array);
	const struct device *upper = input->device;
	int selected = input_choose_device(input, member);
	struct finding *finding;

	if (array_selected < 0 || selected < 0)
		return -ENOMEM;
	if (!(selected || array_selected) || is_reported(input))
		return 0;
	finding = finding_add(input, hurts ? SEVERITY_WARNING : SEVERITY_INFO, comparison->start_ns,
			      MIN(comparison->end_ns, info_window_end(input->info)));
	if (!finding)
		return -ENOMEM;
	finding->latency_ns = comparison->latency_ns / comparison->count;
	finding->harm = comparison->device_ns - comparison->peer_device_ns;
	finding->bottleneck = BOTTLENECK_DEVICE;
	finding_summary(finding,
			"%s, a member of %s, took %s for a request on average, where the other "
			"members took %s for the same work.",
			device_title(input->device), device_title(upper), say_time(mean_ns).text,
			say_time(peer_ns).text);
	finding_evidence(finding,
			 "A request on %s is not done until each member that it touches is.",
			 device_title(upper));
	finding_list(finding, "other_devices", json_string(upper->label));
	finding_advise(
		finding,
		"Check the health of %s (smartctl -a), its cable or path, its write cache and "
		"the kernel log. %s",
		device_title(input->device),
		is_md(input->info, array) ? "If it is failing, replace it with `mdadm --replace`."
					  : "If it is failing, move the volume off it.");
	describe_source(finding, input, comparison);
	finding_name_parties(finding, input);
	return 0;
}

static size_t gather_cells(const struct activity_table *activity, const struct members *members,
			   member_cells *cells)
{
	size_t active = 0;

	for (size_t member = 0; member < members->count; member++) {
		for (size_t i = 0; i < activity->count; i++) {
			const struct activity_row *row = activity->rows[i];

			for (size_t cell = 0; row->device->number == members->numbers[member] &&
					      cell < row->timeline.count;
			     cell++) {
				cell_add(&cells[member][cell], row_cell(row, cell));
				cell_add(&cells[member][MAX_CELLS], row_cell(row, cell));
			}
		}
		active += cell_traffic(&cells[member][MAX_CELLS]).count > 0;
	}
	return active;
}

static double counter_change(const json_t *device, const char *key)
{
	return MAX((double)field_unsigned(tree_find(device, "diskstats.end"), key) -
			   (double)field_unsigned(tree_find(device, "diskstats.start"), key),
		   0);
}

/* Where the members were not traced, their counters stand in as one cell. */
static void gather_counters(const struct meta *meta, const struct members *members,
			    member_cells *cells)
{
	static const char *const keys[][3] = { { "reads", "sectors_read", "read_ms" },
					       { "writes", "sectors_written", "write_ms" } };

	for (size_t member = 0; member < members->count; member++) {
		const json_t *device = meta_device(meta, members->numbers[member]);

		cells[member][MAX_CELLS] = (struct activity_cell){ 0 };
		for (size_t i = 0; tree_find(device, "diskstats.start") && i < ARRAY_SIZE(keys);
		     i++)
			cells[member][MAX_CELLS].traffic[i] = (struct traffic_sums){
				.count = counter_change(device, keys[i][0]),
				.sectors = counter_change(device, keys[i][1]),
				.latency_ns = counter_change(device, keys[i][2]) * NS_PER_MS,
			};
	}
}

/* LVM builds a mirror from one dm device on each disk, and it is the disk that can be replaced. */
static uint32_t find_slow_disk(const struct finding_input *input, uint32_t member,
			       const struct comparison *comparison)
{
	const struct members *beneath = layers_members(input->layers, member);
	struct activity_cell sum;
	struct traffic_sums all;

	if (!beneath || beneath->count != 1)
		return member;
	sum = device_sum(input->activity, beneath->numbers[0],
			 activity_cells(input->activity, comparison->start_ns, comparison->end_ns));
	all = cell_traffic(&sum);
	return all.count && all.latency_ns / all.count >=
				       comparison->latency_ns / comparison->count / 2
		       ? beneath->numbers[0]
		       : member;
}

static int examine_array(struct finding_input *input, uint32_t array, const struct members *members)
{
	const struct trace_info *info = input->info;
	member_cells *cells = calloc(members->count, sizeof(*cells));
	bool traced = cells && gather_cells(input->activity, members, cells) >= 2;
	bool whole_capture = !info->has_start && info->filter.end_ns == INT64_MAX;
	int result = cells ? 0 : -ENOMEM;

	if (cells && !traced)
		gather_counters(info->meta, members, cells);
	for (size_t i = 0; !result && (traced || whole_capture) && i < members->count; i++) {
		struct comparison comparison = { .slow_cells = MIN_SLOW_CELLS,
						 .end_ns = info_window_end(info) };

		if (traced)
			comparison = find_worst_stretch(input->activity, cells, members->count, i);
		else
			add_cell(&comparison, cells, members->count, i, MAX_CELLS);
		if (comparison.slow_cells >= MIN_SLOW_CELLS && is_significant(&comparison) &&
		    has_like_load(&comparison, is_md(info, array)))
			result = report(input, array,
					find_slow_disk(input, members->numbers[i], &comparison),
					&comparison);
	}
	free(cells);
	return result;
}

static int find(struct finding_input *input, const void *state)
{
	const struct map *arrays = &input->layers->members;

	(void)state;
	for (size_t i = 0; i < arrays->capacity; i++) {
		const struct members *members = arrays->slots[i].value;

		if (members && members->count >= 2 &&
		    examine_array(input, arrays->slots[i].key, members))
			return -ENOMEM;
	}
	return 0;
}

const struct finding_kind slow_member_kind = {
	.name = "slow-member",
	.about_time = true,
	.is_cause = true,
	.find_in_capture = find,
};
