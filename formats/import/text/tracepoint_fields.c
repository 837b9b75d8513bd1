/* What the kernel prints for each block tracepoint: "8,0 RM 4096 () 35976 + 8 be,0,4 [fio]". */
#include "formats/import/text/dialect.h"

static bool scan_comm(struct span *rest, struct tracepoint_hit *hit)
{
	struct span name;

	if (!scan_name(rest, &name))
		return false;
	hit->comm = thread_name_of(name.at, span_length(name));
	return true;
}

/* The events of a request have "BYTES (COMMAND)" or "(COMMAND)" before their range. */
static void scan_command(struct span *rest, struct tracepoint_fields *fields)
{
	struct span after = *rest;
	uint32_t bytes = 0;
	const char *close;

	scan_u32(&after, &bytes);
	if (!scan_text(&after, "(") || !(close = memchr(after.at, ')', span_length(after))))
		return;
	fields->bytes = bytes;
	fields->has_cmd = close > after.at;
	rest->at = close + 1;
}

/* Kernels since about 6.11 print "be,0,4". Tools that lack the names print "0x2,0,4". */
static void skip_priority(struct span *rest)
{
	struct span after = *rest, word = scan_word(&after);

	if (span_length(word) && *word.at != '[' && memchr(word.at, ',', span_length(word)))
		*rest = after;
}

static bool scan_io(struct span *rest, uint8_t action, struct tracepoint_hit *hit)
{
	struct tracepoint_fields *fields = &hit->fields;
	uint32_t bio_count;

	if (!scan_device(rest, &fields->dev) || !scan_rwbs(rest, &fields->rwbs))
		return false;
	scan_command(rest, fields);
	if (!scan_u64(rest, &fields->sector))
		return false;
	if (action == EVENT_SPLIT)
		return scan_text(rest, "/") && scan_u64(rest, &fields->new_sector) &&
		       scan_comm(rest, hit);
	if (!scan_sectors(rest, &fields->nr_sector))
		return false;
	if (action == EVENT_REMAP)
		return scan_remap_source(rest, &fields->old_dev, &fields->old_sector) &&
		       (scan_end(rest) || scan_u32(rest, &bio_count));
	skip_priority(rest);
	if (action == EVENT_COMPLETE || action == EVENT_REQUEUE)
		return scan_error(rest, &fields->error);
	return scan_comm(rest, hit);
}

/* perf script may print an address and a symbol after the fields. */
static bool is_end(struct span rest)
{
	struct span word = scan_word(&rest);

	return !span_length(word) || (span_length(word) >= 8 && !memcmp(word.at, "ffff", 4));
}

bool scan_tracepoint_fields(struct span rest, const struct tracepoint *tracepoint,
			    struct tracepoint_hit *hit)
{
	switch (tracepoint->action) {
	case EVENT_PLUG:
		return scan_comm(&rest, hit) && is_end(rest);
	case EVENT_UNPLUG:
		return scan_comm(&rest, hit) && scan_u32(&rest, &hit->fields.nr_rq) && is_end(rest);
	default:
		return scan_io(&rest, tracepoint->action, hit) && is_end(rest);
	}
}
