/*
 * The fields of a block tracepoint, in the three ways in which they are printed:
 *
 *   8,0 RM 4096 () 35976 + 8 be,0,4 [fio]                    by the kernel
 *   dev=8388608 sector=35976 nr_sector=8 rwbs=RM comm=fio    by trace-cmd report -R
 *   dev: 8388608, sector: 35976, rwbs: "RM", comm: "fio"     by perf trace, which omits zeroes
 */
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

#define NUMBER_FIELD(name, member)                                                                 \
	{                                                                                          \
		name, offsetof(struct tracepoint_fields, member),                                  \
			sizeof(((struct tracepoint_fields *)0)->member)                            \
	}

static const struct number_field {
	const char *name;
	size_t offset, bytes;
} number_fields[] = {
	NUMBER_FIELD("dev", dev),
	NUMBER_FIELD("sector", sector),
	NUMBER_FIELD("nr_sector", nr_sector),
	NUMBER_FIELD("bytes", bytes),
	NUMBER_FIELD("error", error),
	NUMBER_FIELD("errors", error),
	NUMBER_FIELD("old_dev", old_dev),
	NUMBER_FIELD("old_sector", old_sector),
	NUMBER_FIELD("new_sector", new_sector),
	NUMBER_FIELD("nr_rq", nr_rq),
};

static bool scan_field_name(struct span *rest, struct span *name)
{
	scan_blanks(rest);
	*name = (struct span){ rest->at, rest->at };
	while (name->end < rest->end &&
	       (*name->end == '_' || (*name->end >= 'a' && *name->end <= 'z')))
		name->end++;
	if (!span_length(*name) || name->end == rest->end ||
	    (*name->end != '=' && *name->end != ':'))
		return false;
	rest->at = name->end + 1;
	return true;
}

/* Without quotes, a name or a command runs to the next field or the end, as it may hold blanks. */
static struct span scan_field_value(struct span *rest, struct span name)
{
	struct span value = *rest;

	if (scan_text(&value, "\"") && value.at < value.end) {
		value.end = span_find(value, "\",") ?: value.end - (value.end[-1] == '"');
		rest->at = value.end + (value.end < rest->end);
	} else if (span_is(name, "comm") || span_is(name, "cmd")) {
		rest->at = value.end = span_find(value, " cmd=") ?: value.end;
	} else {
		value = scan_word(rest);
		value.end -= span_length(value) && value.end[-1] == ',';
		/* ftrace's option `fields` repeats each number in decimal, in parentheses. */
		if (scan_text(rest, "("))
			scan_word(rest);
	}
	scan_text(rest, ",");
	return value;
}

static bool set_number_field(struct tracepoint_fields *fields, struct span name, struct span value)
{
	for (const struct number_field *field = number_fields;
	     field < number_fields + ARRAY_SIZE(number_fields); field++) {
		bool is_negative;
		uint64_t wide;
		uint32_t narrow;

		if (!span_is(name, field->name))
			continue;
		is_negative = scan_text(&value, "-");
		if (!(scan_text(&value, "0x") ? scan_hex(&value, &wide)
					      : scan_u64(&value, &wide)) ||
		    !scan_end(&value))
			return false;
		narrow = wide = is_negative ? -wide : wide;
		memcpy((char *)fields + field->offset,
		       field->bytes == sizeof(wide) ? (void *)&wide : &narrow, field->bytes);
		break;
	}
	return true;
}

/* Text after the last field is a remark, and so is text after the name that the line began with. */
static bool scan_named_fields(struct span rest, const struct tracepoint *tracepoint,
			      struct tracepoint_hit *hit)
{
	size_t task_bytes = strnlen(hit->task.text, sizeof(hit->task.text));
	bool has_rwbs = false, has_comm = false;
	struct span name;

	while (scan_field_name(&rest, &name)) {
		struct span value = scan_field_value(&rest, name);

		if (span_is(name, "rwbs")) {
			has_rwbs = scan_rwbs(&value, &hit->fields.rwbs);
		} else if (span_is(name, "comm")) {
			bool has_remark = task_bytes && span_length(value) > task_bytes &&
					  is_blank(value.at[task_bytes]) &&
					  !memcmp(value.at, hit->task.text, task_bytes);

			hit->comm = thread_name_of(value.at,
						   has_remark ? task_bytes : span_length(value));
			has_comm = true;
		} else if (span_is(name, "cmd")) {
			hit->fields.has_cmd = span_length(value) && is_digit(*value.at);
		} else if (!set_number_field(&hit->fields, name, value)) {
			return false;
		}
	}
	if (tracepoint->action == EVENT_PLUG || tracepoint->action == EVENT_UNPLUG)
		return has_comm;
	return has_rwbs && hit->fields.nr_sector <= UINT32_MAX / SECTOR_BYTES;
}

bool scan_tracepoint_fields(struct span rest, const struct tracepoint *tracepoint,
			    struct tracepoint_hit *hit)
{
	if (!scan_end(&rest) && *rest.at >= 'a' && *rest.at <= 'z')
		return scan_named_fields(rest, tracepoint, hit);
	switch (tracepoint->action) {
	case EVENT_PLUG:
		return scan_comm(&rest, hit) && is_end(rest);
	case EVENT_UNPLUG:
		return scan_comm(&rest, hit) && scan_u32(&rest, &hit->fields.nr_rq) && is_end(rest);
	default:
		return scan_io(&rest, tracepoint->action, hit) && is_end(rest);
	}
}
