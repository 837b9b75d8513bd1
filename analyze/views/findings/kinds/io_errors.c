/* Requests that failed: a finding for each errno. */
#include <inttypes.h>
#include <stdlib.h>

#include "analyze/views/files/files.h"
#include "analyze/views/findings/finding.h"

#define MAX_ERRNOS 16 /* the block layer has about as many */
#define MAX_RANGES 8
#define MAX_FILES 4

struct failures {
	struct occurrences failed;
	struct request first;       /* a copy, whose `parts` must not be read */
	const struct party *owner;  /* of the first */
	const struct party *victim; /* the first that is a process, or NULL */
	const char *files[MAX_FILES];
	size_t file_count;
	bool mixed_ops;
	struct range {
		uint64_t sector, sectors;
	} ranges[MAX_RANGES];
	size_t range_count;
	bool has_more_ranges;
};

struct error_state {
	struct failures by_errno[MAX_ERRNOS];
};

static const char check_media[] = "Check the disk's health (smartctl -a) and the kernel log, make "
				  "sure of your backups, and plan to replace it.";
static const char check_path[] = "Check the cables, fabric and multipath state, and read the "
				 "kernel log for resets.";
static const char check_log[] = "The kernel log for this time gives the driver's reason. Check the "
				"device's health (smartctl -a) too.";

/* What the block layer means by each errno. */
static const struct meaning {
	int error;
	enum severity severity;
	const char *words, *advice;
} meanings[] = {
	{ ENODATA, SEVERITY_CRITICAL, "a medium error", check_media },
	{ EILSEQ, SEVERITY_CRITICAL, "a failed integrity check", check_media },
	{ ETIMEDOUT, SEVERITY_CRITICAL, "a timeout", check_path },
	{ ENOLINK, SEVERITY_CRITICAL, "a transport error", check_path },
	{ ENODEV, SEVERITY_CRITICAL, "the device is offline", check_path },
	{ EREMOTEIO, SEVERITY_CRITICAL, "the target refused it", check_log },
	{ EBADE, SEVERITY_CRITICAL, "a reservation conflict",
	  "Another host may hold a reservation on this device: see sg_persist." },
	{ ENOSPC, SEVERITY_CRITICAL, "the device has no space",
	  "A thin pool or thinly provisioned volume is probably full: extend it." },
	{ EOPNOTSUPP, SEVERITY_INFO, "not supported",
	  "The kernel falls back on other means. If they are discards, mount without `discard`." },
	{ EAGAIN, SEVERITY_INFO, "it would have had to wait",
	  "Callers that ask not to wait, such as io_uring, try again by themselves." },
	{ 0, SEVERITY_CRITICAL, "an I/O error", check_log },
};

static const struct meaning *meaning_of(int error)
{
	const struct meaning *meaning = meanings;

	while (meaning->error && meaning->error != abs(error))
		meaning++;
	return meaning;
}

static void add_range(struct failures *failures, const struct request *request)
{
	for (size_t i = 0; i < failures->range_count; i++) {
		struct range *range = &failures->ranges[i];
		uint64_t offset = request->sector - range->sector;

		if (offset <= range->sectors) {
			range->sectors = MAX(range->sectors, offset + request->sectors);
			return;
		}
	}
	if (failures->range_count == MAX_RANGES)
		failures->has_more_ranges = true;
	else
		failures->ranges[failures->range_count++] =
			(struct range){ request->sector, request->sectors };
}

static void add_file(struct failures *failures, const char *path)
{
	for (size_t i = 0; i < failures->file_count; i++)
		if (failures->files[i] == path)
			return;
	if (path && failures->file_count < MAX_FILES)
		failures->files[failures->file_count++] = path;
}

static void observe(void *arg, const struct classified_request *classified)
{
	struct error_state *state = arg;
	const struct request *request = classified->request;
	struct failures *failures = state->by_errno;

	/* Tools probe for features with commands that are expected to fail. */
	if (request->op == OP_PASSTHROUGH)
		return;
	while (failures->failed.count && failures->first.error != request->error)
		if (++failures == state->by_errno + MAX_ERRNOS)
			return;
	if (!failures->failed.count) {
		failures->first = *request;
		failures->owner = classified->owner.party;
	}
	if (!failures->victim && classified->owner.party->kind == PARTY_PROCESS &&
	    classified->owner.party->is_known)
		failures->victim = classified->owner.party;
	if (failures->file_count < MAX_FILES && meta_has_files(classified->info->meta))
		add_file(failures, request_file_path(classified->info, request));
	occurrences_add(&failures->failed, request);
	failures->mixed_ops |= request->op != failures->first.op;
	if (request->sectors)
		add_range(failures, request);
}

static void describe_ranges(struct finding *finding, const struct failures *failures)
{
	char list[MAX_RANGES * 48], *at = list;
	json_t *ranges = json_array();

	for (size_t i = 0; i < failures->range_count; i++) {
		const struct range *range = &failures->ranges[i];

		at += snprintf(at, list + sizeof(list) - at, "%s%" PRIu64 "-%" PRIu64,
			       i ? ", " : "", range->sector, range->sector + range->sectors - 1);
		tree_append(&ranges, json_pack("{so so}", "sector", count_json(range->sector),
					       "sectors", count_json(range->sectors)));
	}
	finding_set(finding, "ranges", ranges);
	if (failures->range_count && failures->failed.count > 1)
		finding_evidence(finding, "They covered sectors %s%s.", list,
				 failures->has_more_ranges ? " and more" : "");
}

static int report(struct finding_input *input, const struct failures *failures)
{
	const struct request *first = &failures->first;
	const struct meaning *meaning = meaning_of(first->error);
	const struct occurrences *failed = &failures->failed;
	struct finding *finding =
		finding_add(input, meaning->severity, failed->start_ns, failed->end_ns);

	if (!finding)
		return -ENOMEM;
	finding_summary(
		finding, "%s on %s failed with %s (%s).",
		say_count(failed->count, failures->mixed_ops ? "request" : request_noun(first))
			.text,
		device_title(input->device), say_error(first).text, meaning->words);
	finding_evidence(finding, "%s %s.", failed->count > 1 ? "The first was" : "It was",
			 say_request(first, failures->owner).text);
	finding->victim = failures->victim;
	finding->file = failures->files[0];
	for (size_t i = 0; i < failures->file_count; i++)
		finding_evidence(finding, "%s sectors belong to %s.",
				 i ? "Other failed" : "The failed", failures->files[i]);
	finding_advice(finding, meaning->advice);
	if (failures->range_count && !meta_has_files(input->info->meta) &&
	    meaning->severity > SEVERITY_INFO)
		finding_more_advice(finding, "A capture by `iocap --files` would name the file.");
	finding_show_request(finding, input->info, first->id);
	finding_set(finding, "errno", json_string(say_error(first).text));
	finding_set(finding, "requests", count_json(failed->count));
	describe_ranges(finding, failures);
	return 0;
}

static int find(struct finding_input *input, const void *arg)
{
	const struct error_state *state = arg;

	for (size_t i = 0; i < MAX_ERRNOS && state->by_errno[i].failed.count; i++)
		if (report(input, &state->by_errno[i]))
			return -ENOMEM;
	return 0;
}

const struct finding_kind io_errors_kind = {
	.name = "io-errors",
	.traits = TRAIT_FAILED,
	.state_bytes = sizeof(struct error_state),
	.observe = observe,
	.find = find,
};
