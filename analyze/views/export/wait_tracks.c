#include "analyze/views/export/wait_tracks.h"

#include <inttypes.h>

#include "base/units.h"
#include "render/tree.h"

/* Devices and their lanes have the low ids, so a real pid is added to this. */
#define PID_BASE 100000000

struct place {
	uint32_t pid, tid;
};

static struct place place_of(const struct process *process)
{
	return (struct place){ PID_BASE + (process->thread_group ?: process->pid),
			       PID_BASE + process->pid };
}

static void begin_event(struct wait_tracks *tracks, char type, const char *name, struct place place)
{
	output_printf(tracks->output, "%s\n{\"ph\":\"%c\",\"name\":\"%s\",\"pid\":%u,\"tid\":%u",
		      *tracks->has_events ? "," : "", type, name, place.pid, place.tid);
	*tracks->has_events = true;
}

static void put_time(struct wait_tracks *tracks, const char *key, int64_t ns)
{
	output_printf(tracks->output, ",\"%s\":%" PRId64 ".%03" PRId64, key, ns / NS_PER_US,
		      ns % NS_PER_US);
}

static int write_piece(const char *bytes, size_t length, void *output)
{
	output_write(output, bytes, length);
	return 0;
}

/* This takes over `arguments`. */
static int end_event(struct wait_tracks *tracks, json_t *arguments)
{
	int failed;

	output_string(tracks->output, ",\"args\":");
	failed = json_dump_callback(arguments, write_piece, tracks->output, JSON_COMPACT);
	output_string(tracks->output, "}");
	json_decref(arguments);
	return failed ? -ENOMEM : 0;
}

static int name_track(struct wait_tracks *tracks, const struct process *process)
{
	if (map_get(&tracks->threads, process->pid) == process)
		return 0;
	begin_event(tracks, 'M', "process_name", place_of(process));
	if (end_event(tracks, json_pack("{ss}", "name", process->program ?: process->name)))
		return -ENOMEM;
	begin_event(tracks, 'M', "thread_name", place_of(process));
	return end_event(tracks, json_pack("{ss}", "name", process->name))
		       ?: map_put(&tracks->threads, process->pid, (void *)process);
}

/* Each end of a flow binds to the slice around it, so it lies 1 ns before that slice ends. */
static void write_flow(struct wait_tracks *tracks, const char *basis, struct place from,
		       int64_t from_ns, const struct wait *wait)
{
	tracks->flow_count++;
	begin_event(tracks, 's', basis, from);
	put_time(tracks, "ts", from_ns - 1);
	output_printf(tracks->output, ",\"cat\":\"wait\",\"id\":%" PRIu64 "}", tracks->flow_count);
	begin_event(tracks, 'f', basis, place_of(wait->process));
	put_time(tracks, "ts", wait->ended_ns - 1);
	output_printf(tracks->output, ",\"cat\":\"wait\",\"bp\":\"e\",\"id\":%" PRIu64 "}",
		      tracks->flow_count);
}

static int write_slice(struct wait_tracks *tracks, const char *name, const struct process *process,
		       int64_t start_ns, int64_t end_ns, json_t *arguments)
{
	if (name_track(tracks, process)) {
		json_decref(arguments);
		return -ENOMEM;
	}
	begin_event(tracks, 'X', name, place_of(process));
	put_time(tracks, "ts", start_ns);
	put_time(tracks, "dur", end_ns - start_ns);
	output_string(tracks->output, ",\"cat\":\"wait\"");
	return end_event(tracks, arguments);
}

int wait_tracks_write(struct wait_tracks *tracks, const struct wait *wait)
{
	const struct request_lane *lane = &tracks->recent[wait->request.id % MAX_RECENT_REQUESTS];
	int result = write_slice(
		tracks, reason_names[wait->reason], wait->process, wait->start_ns, wait->ended_ns,
		json_pack("{so si ss* ss* ss* ss* sb}", "wait_id", count_json(wait->id), "pid",
			  (int)wait->process->pid, "function",
			  wait->stack ? wait->stack->function : NULL, "limit",
			  limit_names[wait->limit], "file", wait->file, "cgroup",
			  wait->process->cgroup, "finished", wait->finished));

	if (result || wait->ended_ns - wait->start_ns < 2)
		return result;
	if (wait->request.id && lane->id == wait->request.id && wait->request.ended_ns)
		write_flow(tracks, wait->woken_by_request ? "woken-by" : "overlap",
			   (struct place){ lane->pid, lane->tid }, wait->request.ended_ns, wait);
	if (!wait->waker)
		return 0;
	result = write_slice(tracks, "wake-up", wait->waker, wait->ended_ns - 2, wait->ended_ns,
			     json_pack("{so}", "wait_id", count_json(wait->id)));
	write_flow(tracks, "woken-by", place_of(wait->waker), wait->ended_ns, wait);
	return result;
}

void wait_tracks_free(struct wait_tracks *tracks)
{
	map_free(&tracks->threads, NULL);
}
