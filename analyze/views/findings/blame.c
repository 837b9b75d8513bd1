/* Words for a culprit, or for what held I/O back: how it was found, and advice that fits it. */
#include <stdio.h>
#include <string.h>

#include "analyze/views/findings/finding.h"
#include "formats/context/fields.h"
#include "formats/context/meta.h"

#define FULL_QUEUE_SHARE 0.7 /* schedulers keep a quarter of the tags from writes */

static const struct {
	const char *role, *advice;
} role_advice[] = {
	{ "checkpointer",
	  "Spread the checkpoint out: raise checkpoint_completion_target and max_wal_size, and "
	  "avoid a CHECKPOINT command at busy times. A separate device for the WAL also helps." },
	{ "autovacuum", "Slow the vacuum down: raise autovacuum_vacuum_cost_delay, or lower "
			"autovacuum_vacuum_cost_limit." },
	{ "ext4lazyinit",
	  "ext4 is zeroing the inode tables of a new file system, which it does once. "
	  "Mount with a larger init_itable to slow it down." },
	{ "btrfs-cleaner",
	  "btrfs is freeing deleted snapshots or files. Delete them at a quiet time, "
	  "and fewer at once." },
};

static struct phrase say_limit(const struct finding *finding, const char *limit)
{
	const char *cgroup = finding->culprit->cgroup;

	if (cgroup && strcmp(cgroup, "/") != 0)
		return say("set %s for %s in the io.max of its cgroup", limit,
			   device_title(finding->device));
	return say("run it in a cgroup whose io.max sets %s", limit);
}

void finding_advise_on_resync(struct finding *finding)
{
	const char *name = finding->culprit->name;

	finding_advise(finding,
		       "%sower /sys/block/%.*s/md/sync_speed_max, and sync_speed_min too, since md "
		       "keeps that speed whoever is waiting. A check can wait for a quiet time; a "
		       "slower rebuild leaves the array exposed for longer.",
		       finding->culprit->kind == PARTY_ARRAY
			       ? "This looks like a resync or a rebuild: see /proc/mdstat. L"
			       : "L",
		       (int)strcspn(name, "_"), name);
}

static void advise_on_process(struct finding *finding, const struct activity_cell *work)
{
	struct traffic_sums all = cell_traffic(work);
	bool reads = work->traffic[TRAFFIC_READS].sectors > all.sectors / 2;
	bool large = all.sectors >= all.count * SMALL_IO_SECTORS / 2;
	const struct party *culprit = finding->culprit;

	for (size_t i = 0; i < ARRAY_SIZE(role_advice); i++) {
		if (strstr(culprit->command ?: culprit->name, role_advice[i].role)) {
			finding_advice(finding, role_advice[i].advice);
			return;
		}
	}
	if (work->traffic[TRAFFIC_BACKGROUND].sectors > all.sectors / 2)
		finding_advise(finding,
			       "Slow the writes of %s down: %s, or have it use direct I/O. ionice "
			       "does not affect writeback. A lower vm.dirty_background_bytes makes "
			       "the bursts smaller.",
			       party_title(culprit).text, say_limit(finding, "wbps").text);
	else
		finding_advise(finding,
			       "Slow %s down: %s, or use ionice -c3 under bfq or mq-deadline. Or "
			       "move it to another time or device.",
			       party_title(culprit).text,
			       say_limit(finding, reads ? (large ? "rbps" : "riops")
							: (large ? "wbps" : "wiops"))
				       .text);
}

static void advise_on_culprit(struct finding *finding, const struct activity_cell *work)
{
	enum party_kind kind = finding->culprit->kind;

	if (kind == PARTY_RESYNC || kind == PARTY_ARRAY)
		finding_advise_on_resync(finding);
	else if (work->discards > cell_traffic(work).count)
		finding_advice(finding, DISCARD_ADVICE);
	else if (kind == PARTY_SWAP)
		finding_advice(finding, "The machine is short of memory, and is swapping. Find the "
					"process that grew, or move swap to another device.");
	else if (kind == PARTY_JOURNAL)
		finding_advice(finding, "The file system is writing much metadata. Look for a "
					"program that creates, changes or deletes many files.");
	else if (kind == PARTY_WORKER)
		finding_advice(finding,
			       "Kernel workers mostly write back what others dirtied, and this "
			       "capture does not show who. Record with `iocap --files` from before "
			       "the writing starts. A lower vm.dirty_background_bytes makes the "
			       "bursts smaller.");
	else
		advise_on_process(finding, work);
}

static void describe_attribution(struct finding *finding, const struct activity_row *row)
{
	const double *sectors = row->sectors;
	double for_it = sectors[BASIS_SEEN] + sectors[BASIS_INFERRED];
	enum basis basis = sectors[BASIS_SEEN] >= for_it / 2 ? BASIS_SEEN : BASIS_INFERRED;
	struct title title = party_title(row->party);

	if (for_it <= sectors[BASIS_SUBMITTED] / 4 || !row->submitter)
		return;
	finding_set(finding, "attribution", json_string(basis_names[basis]));
	if (row->party->kind == PARTY_RESYNC)
		finding_evidence(
			finding,
			"%s submitted this I/O. It is inferred to be the resync's, since it "
			"did not come from the array's users.",
			row->submitter->name);
	else if (basis == BASIS_SEEN)
		finding_evidence(finding,
				 "%s submitted this I/O for %s, which was seen using these files.",
				 row->submitter->name, title.text);
	else
		finding_evidence(finding,
				 "%s submitted this I/O. That it did so for %s is inferred from "
				 "/proc/PID/io, which covers all devices.",
				 row->submitter->name, title.text);
}

void finding_blame(struct finding *finding, const struct activity_row *row, struct cell_range range)
{
	struct activity_cell work = row_sum(row, range);
	const char *file = row->file.item;

	finding->culprit = row->party;
	describe_attribution(finding, row);
	if (file && row->file.lead >= cell_traffic(&work).sectors / 8 &&
	    row->party->kind != PARTY_ARRAY) {
		finding->file = file;
		finding_evidence(finding, "The file that %s used most was %s.",
				 party_title(row->party).text, file);
	}
	advise_on_culprit(finding, &work);
}

/* With parity, an array's thread also works for its users, but about as much as they ask. */
bool row_may_be_culprit(const struct finding_input *input, const struct activity_row *row,
			const struct party *victim, struct cell_range range)
{
	const struct activity_table *activity = input->activity;
	struct activity_cell own, users = { 0 };

	if (!row->party->is_known || row->party == victim)
		return false;
	if (row->party->kind == PARTY_JOURNAL)
		return row->committer.item != victim;
	if (row->party->kind != PARTY_ARRAY)
		return true;
	own = row_sum(row, range);
	for (size_t i = 0; i < activity->count; i++) {
		const struct activity_row *other = activity->rows[i];
		struct activity_cell part;

		if (!layers_is_above(input->layers, other->device->number, row->device->number))
			continue;
		part = row_sum(other, range);
		cell_add(&users, &part);
	}
	return cell_traffic(&own).sectors >= 4 * cell_traffic(&users).sectors;
}

enum hold find_hold(const struct trace_info *info, const struct device *device, bool writes,
		    double depth)
{
	const json_t *queue = json_object_get(meta_device(info->meta, device->number), "queue");
	double tags = (double)field_unsigned(queue, "nr_requests");

	if (!tags)
		return HOLD_UNKNOWN;
	if (depth >= FULL_QUEUE_SHARE * tags)
		return HOLD_NO_TAG;
	if (json_object_get(queue, "io_cost_qos"))
		return HOLD_IO_COST;
	return writes && field_unsigned(queue, "wbt_lat_usec") ? HOLD_WRITEBACK : HOLD_UNKNOWN;
}

const struct hold_words hold_words[] = {
	[HOLD_UNKNOWN] = { NULL, "before it was given a request" },
	[HOLD_NO_TAG] = { "no-tag",
			  "waiting for a free request, since all nr_requests were in use" },
	[HOLD_IO_COST] = { "iocost", "held by iocost, the controller behind io.weight",
			   "Raise the cgroup's io.weight. If the disk had time to spare, its lines "
			   "in "
			   "io.cost.model or io.cost.qos allow it too little." },
	[HOLD_WRITEBACK] = { "wbt", "held by writeback throttling (wbt)",
			     "Writeback throttling holds writes back while reads are slower than "
			     "/sys/block/DEVICE/queue/wbt_lat_usec. Raise that, or set it to 0." },
};

void finding_describe_hold(struct finding *finding, const struct trace_info *info, bool writes,
			   const struct traffic_sums *mean)
{
	enum hold hold = find_hold(info, finding->device, writes, mean->depth);
	const struct hold_words *words = &hold_words[hold];

	if (mean->allocation_ns <= mean->latency_ns / 2 || !words->name)
		return;
	finding->hold = hold;
	finding_set(finding, "held_by", json_string(words->name));
	finding_evidence(finding, "%s of the time was spent %s.",
			 say_share(mean->allocation_ns, mean->latency_ns).text, words->phrase);
	if (words->advice && finding->victim)
		finding_more_advice(finding, words->advice);
}

void finding_describe_class_hold(struct finding *finding, const struct finding_input *input,
				 enum io_class class)
{
	struct activity_cell sum =
		device_sum(input->activity, finding->device->number,
			   activity_cells(input->activity, finding->start_ns, finding->end_ns));
	struct traffic_sums mean = traffic_means(&sum.traffic[traffic_of(class)]);

	finding_describe_hold(finding, input->info, class != CLASS_READ, &mean);
}
