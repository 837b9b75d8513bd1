/*
 * Some drivers trace no completion for some kind of I/O. That looks like a hang, but those who
 * submit it do not wait, and the device's other I/O completes. docs/definitions.md has the rule.
 */
#include <inttypes.h>

#include "analyze/track/block/match.h"

/* Submitters must have gone on this often without their I/O. Once may be chance. */
#define MIN_REPEATS 2
#define MAX_SUBMITTERS 64

/* This is what speaks for a gap in one kind of I/O. */
struct evidence {
	struct {
		const struct process *process;
		int64_t since_ns;
	} submitters[MAX_SUBMITTERS];
	uint64_t count, repeats;
};

/* On dm and md an empty flush takes another way than data does, so it is a kind of its own. */
static enum op kind_of_io(const struct inflight_io *io)
{
	return !io->request.sectors && op_has_bios(io->request.op) ? OP_FLUSH : io->request.op;
}

/* I/O that waits in a queue, or on a traced device beneath, is known not to have completed. */
static bool only_lacks_completion(const struct inflight_io *io)
{
	const struct request *request = &io->request;

	if (request->device->has_requests)
		return request->stage == STAGE_IN_DEVICE;
	return request->parts && !tracked_bio(request->parts->bio)->open_below;
}

static void weigh(struct evidence *evidence, const struct inflight_io *io, int64_t overdue_ns)
{
	const struct request *request = &io->request;
	typeof(*evidence->submitters) *submitter =
		&evidence->submitters[request->process->index % MAX_SUBMITTERS];

	if (submitter->process == request->process) {
		if (request->first_event_ns - submitter->since_ns <= overdue_ns)
			return;
		evidence->repeats++;
	}
	submitter->process = request->process;
	submitter->since_ns = request->first_event_ns;
}

/*
 * After the last I/O that completed, the whole device may have hung. But an array that has only
 * ever completed empty flushes is passing its bios down to disks that are not traced.
 */
static int64_t known_alive_until(const struct block_device *device)
{
	if (device_major(device->shared->number) == MD_MAJOR &&
	    device->bio_ops_completed == 1u << OP_FLUSH)
		return INT64_MAX;
	return device->history.latest_start_ns;
}

static bool has_gap(const struct block_device *device, enum op kind)
{
	struct evidence evidence = { 0 };

	list_for_each(link, &device->by_age) {
		const struct inflight_io *io = io_by_age(link);

		if (io->request.first_event_ns > known_alive_until(device))
			break;
		if (kind_of_io(io) != kind || !only_lacks_completion(io))
			continue;
		evidence.count++;
		weigh(&evidence, io, loss_overdue_after(device));
	}
	return evidence.repeats >= MIN_REPEATS && evidence.count > device->shared->in_flight_at_end;
}

uint32_t untraced_find_kinds(const struct block_device *device)
{
	const struct device *shared = device->shared;
	uint32_t completed =
		shared->has_requests ? device->history.ops_completed : device->bio_ops_completed;
	uint32_t found = 0;

	for (enum op op = 0; op < OP_PASSTHROUGH && device->in_flight > MIN_REPEATS; op++)
		if (!(completed & 1u << op) && has_gap(device, op))
			found |= 1u << op;
	return found;
}

bool untraced_includes(uint32_t kinds, const struct inflight_io *io)
{
	return kinds >> kind_of_io(io) & 1 && only_lacks_completion(io);
}

void untraced_conclude(struct block_tracker *tracker, struct block_device *device)
{
	uint32_t kinds = untraced_find_kinds(device);
	uint64_t counts[OP_COUNT] = { 0 }, lost = device->tally.lost;

	for (struct list *link = device->by_age.next; kinds && link != &device->by_age;) {
		struct inflight_io *io = io_by_age(link);

		link = link->next;
		if (untraced_includes(kinds, io)) {
			counts[kind_of_io(io)]++;
			io_end(tracker, io, OUTCOME_LOST);
		}
	}
	/* The capture lost nothing, so a real hang of the device's other I/O is still certain. */
	device->tally.lost = lost;
	for (enum op op = 0; op < OP_COUNT; op++)
		if (counts[op])
			warnings_add(tracker->dispatcher->options.warnings, "untraced-completions",
				     "%s seems to trace no completion for a %s: %" PRIu64
				     " have none, yet their submitters went on and other I/O "
				     "completed. They are not counted or timed. If they did hang, "
				     "/sys/block/DEVICE/inflight still counts them",
				     device_title(device->shared), op_names[op], counts[op]);
}
