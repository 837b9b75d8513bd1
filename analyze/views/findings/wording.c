#include "analyze/views/findings/wording.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "analyze/views/findings/evidence/programs.h"

int64_t whole(double value)
{
	return fabs(value) < 0x1p62 ? llround(value) : INT64_C(1) << 62;
}

struct label say_time(double ns)
{
	return format_duration(whole(ns));
}

struct label say_size(double sectors)
{
	return format_bytes(round(sectors * SECTOR_BYTES));
}

struct label say_number(double number)
{
	struct label label;

	if (number >= 9.95)
		return format_count(whole(number));
	snprintf(label.text, sizeof(label.text), "%g", round(number * 10) / 10);
	return label;
}

struct label say_share(double part, double all)
{
	double percent = all > 0 ? MIN(100 * part / all, 100) : 0;
	struct label label = { "under 0.1%" };

	if (percent >= 0.1 || !percent)
		snprintf(label.text, sizeof(label.text), "%.*f%%", percent && percent < 1, percent);
	return label;
}

struct label say_count(double count, const char *noun)
{
	struct label label = format_count(whole(count));
	size_t length = strlen(label.text);
	const char *ending = strcmp(noun + strlen(noun) - 2, "sh") == 0 ? "es" : "s";

	snprintf(label.text + length, sizeof(label.text) - length, " %s%s", noun,
		 whole(count) == 1 ? "" : ending);
	return label;
}

struct phrase say_change(struct label before, struct label after)
{
	struct phrase phrase;

	if (strcmp(before.text, after.text) == 0)
		snprintf(phrase.text, sizeof(phrase.text), "stayed at %s", after.text);
	else
		snprintf(phrase.text, sizeof(phrase.text), "went from %s to %s", before.text,
			 after.text);
	return phrase;
}

const char *request_noun(const struct request *request)
{
	if (request->op == OP_WRITE && !request->sectors && request->categories & CATEGORY_FLUSH)
		return "flush request";
	if (request->op == OP_PASSTHROUGH)
		return "passthrough command";
	return request->op == OP_FLUSH ? "cache flush" : op_names[request->op];
}

const char *request_whereabouts(const struct request *request)
{
	if (request->stage == STAGE_IN_DEVICE)
		return "in the device";
	if (request->stage == STAGE_FLUSHING)
		return "waiting for a cache flush";
	if (request->stage == STAGE_WAITING)
		return "in the queue";
	return request->device->has_requests ? "waiting for a place in the queue"
					     : "in this device or beneath it";
}

struct label say_errno(int error)
{
	const char *name = strerrorname_np(abs(error));
	struct label label;

	if (name)
		snprintf(label.text, sizeof(label.text), "%s", name);
	else
		snprintf(label.text, sizeof(label.text), "error %d", abs(error));
	return label;
}

struct phrase say_request(const struct request *request)
{
	struct phrase phrase;
	char *end = phrase.text + sizeof(phrase.text), *at = phrase.text;

	at += snprintf(at, end - at, "a %s", request_noun(request));
	if (request->sectors)
		at += snprintf(at, end - at, " of %s at sector %" PRIu64,
			       say_size(request->sectors).text, request->sector);
	if (process_is_known(request->process))
		snprintf(at, end - at, " by %s", program_title(request->process).text);
	return phrase;
}
