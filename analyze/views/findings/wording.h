/* Figures, requests and command lines as they appear in the sentences of findings. */
#pragma once

#include <jansson.h>

#include "analyze/party.h"
#include "analyze/trace_info.h"
#include "base/units.h"

struct phrase {
	char text[256];
};

/* Formats a phrase, which is cut at a whole character if it is too long. */
struct phrase say(const char *format, ...) PRINTF_LIKE(1, 2);

/* The nearest integer, within the range that has one. */
int64_t whole(double value);

struct label say_time(double ns);                /* "35.1 ms" */
struct label say_size(double sectors);           /* "64 KiB" */
struct label say_number(double number);          /* "1,234", or "2.5" when it is small */
struct label say_share(double part, double all); /* "87%", "0.3%" */
/* "1 read", "2,000 reads". The noun is short, and its plural ends in s or, after sh, in es. */
struct label say_count(double count, const char *noun);

/* "went from 1 ms to 5 ms", or "stayed at 1 ms". */
struct phrase say_change(struct label before, struct label after);

/* "read", "write", "flush request" for an empty one, "cache flush". */
const char *request_noun(const struct request *request);
/* Where an unfinished request is: "in the device". */
const char *request_whereabouts(const struct request *request);
struct label say_error(const struct request *request); /* "EIO" */

/* "a read of 4 KiB at sector 15312 by fio", or "a write ... by kworker for tar". */
struct phrase say_request(const struct request *request, const struct party *owner);

/*
 * "ioparse VIEW TRACE ARGUMENTS" as a JSON string, or NULL without memory. A trace that came from
 * standard input is called TRACE.
 */
json_t *command_line(const struct trace_info *info, const char *view, const char *arguments);

struct selection {
	char text[96];
};

/* "--device 8,0 --start 1.165s --end 3.222s", rounded outwards, and open at the trace's ends. */
struct selection command_selection(const struct trace_info *info, const struct device *device,
				   int64_t start_ns, int64_t end_ns);
