/* Exports the selected I/O as an iolog for fio. */
#include <stdlib.h>

#include "analyze/views/export/export.h"
#include "base/map.h"
#include "base/units.h"
#include "formats/export/iolog.h"
#include "formats/export/spool.h"

struct replay {
	const struct filter *filter;
	struct warnings *warnings;
	struct spool *spool;
	struct map places; /* in the spool, by bio_key() or request_key() */
	struct iolog iolog;
};

static uint64_t bio_key(const struct bio *bio)
{
	return bio->id << 1;
}

/* The key is odd, so that it cannot equal a bio's. */
static uint64_t request_key(const struct request *request)
{
	return request->id << 1 | 1;
}

/* I/O that passes through several devices is replayed once, on the highest that is selected. */
static bool is_wanted(const struct filter *filter, const struct device *device,
		      const struct origin *origin, const struct process *process, enum op op)
{
	if (op == OP_PASSTHROUGH || origin_is_counted_above(filter, origin))
		return false;
	return !filter->narrows || filter_selects_io(filter, device, origin, process, op);
}

/* The log is in order of submission, but the time window goes by when I/O ended. */
static int submit(struct replay *replay, uint64_t key, const struct event *event)
{
	uint64_t *place;

	if (!replay->filter->start_ns && replay->filter->end_ns == INT64_MAX)
		return iolog_write(&replay->iolog, event);
	place = map_get_or_add(&replay->places, key, sizeof(*place));
	return place ? spool_add(replay->spool, event, FATE_UNDECIDED, place) : -ENOMEM;
}

static int decide(struct replay *replay, uint64_t key, int64_t ended_ns)
{
	uint64_t *place = map_remove(&replay->places, key);
	int result = place ? spool_decide(replay->spool, *place,
					  filter_selects_time(replay->filter, ended_ns))
			   : 0;

	free(place);
	return result;
}

static int bio_queued(void *arg, const struct bio *bio)
{
	struct replay *replay = arg;

	if (!is_wanted(replay->filter, bio->device, &bio->origin, bio->process, bio->op))
		return 0;
	return submit(replay, bio_key(bio),
		      &(struct event){ .time_ns = bio->queued_ns,
				       .device = bio->device->number,
				       .block.sector = bio->sector,
				       .block.bytes = bio->sectors * SECTOR_BYTES,
				       .categories = bio->categories });
}

static int bio_ended(void *arg, const struct bio *bio)
{
	return decide(arg, bio_key(bio), bio->ended_ns);
}

/* In a trace without Q events, requests are replayed in place of bios. */
static int submit_request(struct replay *replay, const struct request *request)
{
	if (device_saw(request->device, EVENT_QUEUE) ||
	    !is_wanted(replay->filter, request->device, &request->origin, request->process,
		       request->op))
		return 0;
	return submit(replay, request_key(request),
		      &(struct event){ .time_ns = request->last_event_ns,
				       .device = request->device->number,
				       .block.sector = request->sector,
				       .block.bytes = request->sectors * SECTOR_BYTES,
				       .categories = request->categories });
}

static int request_issued(void *arg, const struct request *request)
{
	struct replay *replay = arg;

	if (request->issued_ns != request->last_issued_ns ||
	    map_get(&replay->places, request_key(request)))
		return 0;
	return submit_request(replay, request);
}

static int request_ended(void *arg, const struct request *request)
{
	int result = device_saw(request->device, EVENT_ISSUE) ? 0 : submit_request(arg, request);

	return result ? result : decide(arg, request_key(request), request->ended_ns);
}

static int write_event(void *arg, const struct event *event, bool kept)
{
	struct replay *replay = arg;

	return kept ? iolog_write(&replay->iolog, event) : 0;
}

static void add_warnings(struct warnings *warnings, const struct iolog *iolog)
{
	if (!iolog->files.count)
		warnings_add(warnings, "no-match",
			     "no I/O was selected, so fio has nothing to replay");
	if (iolog->trims)
		warnings_add(
			warnings, "trims",
			"the log holds %s discards, which fio 3.33 skips as 'bad ddir'; it "
			"does replay them from --format blktrace, where it overwrites the local "
			"device with the trace's numbers unless given --replay_redirect",
			format_count(iolog->trims).text);
}

static int consume(void *view, const struct batch *batch)
{
	return batch_visit(batch, view,
			   (struct record_handlers){ bio_queued, bio_ended, request_issued,
						     .request_ended = request_ended });
}

static int finish(void *view)
{
	struct replay *replay = view;
	int result = spool_finish(replay->spool);

	if (!result)
		add_warnings(replay->warnings, &replay->iolog);
	return result;
}

static void *create(const struct trace_info *info, struct output *output, struct error *error)
{
	struct replay *replay = malloc(sizeof(*replay));

	if (!replay)
		return NULL;
	*replay = (struct replay){ &info->filter, info->warnings,
				   spool_create(write_event, replay, error) };
	if (!replay->spool) {
		free(replay);
		return NULL;
	}
	iolog_begin(&replay->iolog, output);
	return replay;
}

/* This also writes the lines that close the log's files. */
static void replay_free(void *view)
{
	struct replay *replay = view;

	iolog_end(&replay->iolog);
	map_free(&replay->places, free);
	spool_free(replay->spool);
	free(replay);
}

#define RECORDS                                                                                    \
	(RECORD_BIT(BIO_QUEUED) | RECORD_BIT(BIO_ENDED) | RECORD_BIT(REQUEST_ISSUED) |             \
	 RECORD_BIT(REQUEST_ENDED))

const struct exporter fio_exporter = { create, { { RECORDS, consume }, finish, replay_free } };
