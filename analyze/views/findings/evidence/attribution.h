/*
 * Finds the party that a request was made for. The kernel's threads submit writeback, encrypted
 * writes and throttled I/O for other processes, so the submitter is often not the one to name.
 */
#pragma once

#include "analyze/party.h"
#include "analyze/trace_info.h"

#define MAX_CREDITORS 32
#define SMALL_IO_SECTORS 192 /* 96 KiB; larger requests are about throughput, not latency */

enum basis {
	BASIS_SUBMITTED, /* The party submitted it. */
	BASIS_SEEN,      /* The party had the request's file open, or the side stream names it. */
	BASIS_INFERRED,  /* The party's counters in /proc, or the array's state, point to it. */
	BASIS_COUNT,
};

/* The names in JSON: NULL, "seen" and "inferred". */
extern const char *const basis_names[BASIS_COUNT];

struct attribution {
	const struct party *party, *submitter;
	const struct party *committer; /* who probably waits for a journal's write; or NULL */
	enum basis basis;
	bool committer_is_seen; /* the trace has its write, where otherwise only /proc has */
};

/* What /proc/PID/io says of one party, beside what the trace shows. Arrays are by enum op. */
struct io_account {
	const struct party *party;
	double counted[2];   /* bytes that /proc counted, up to the end of the current sample */
	double earlier[2];   /* the same up to its start */
	double submitted[2]; /* bytes that the party submitted itself */
	double balance[2];   /* counted bytes that no request has accounted for yet */
	double rchar, wchar;
	uint64_t traced_sample; /* the last in which its own cgroup wrote to a traced device */
	uint64_t sample, writing_samples; /* the last one with its I/O; how many had its writes */
};

/* Set `info`, and zero the rest. */
struct attributor {
	const struct trace_info *info;
	struct parties parties;
	struct io_account *accounts; /* by party index */
	size_t capacity;
	uint32_t creditors[MAX_CREDITORS]; /* the accounts with the largest balances */
	size_t creditor_count;

	struct samples *samples;
	uint64_t sample, sampled_until_ns;
	const struct party *last_committer;
	int64_t last_commit_ns;
	struct map resyncs; /* by the hash of an array's name */
};

int attribute_other(struct attributor *attributor, const struct request *request,
		    struct attribution *attribution);

/* Takes each request as it ends. Returns 0 or -ENOMEM. */
static inline int attribute(struct attributor *attributor, const struct request *request,
			    struct attribution *attribution)
{
	const struct party *party = party_of(&attributor->parties, request->process);
	struct io_account *account;

	*attribution = (struct attribution){ party, party };
	if (unlikely(!party || party->kind != PARTY_PROCESS ||
		     party->index >= attributor->capacity))
		return attribute_other(attributor, request, attribution);
	if (request->op > OP_WRITE || request->origin.upper_id)
		return 0;
	account = &attributor->accounts[party->index];
	account->submitted[request->op] += (double)request->sectors * SECTOR_BYTES;
	account->balance[request->op] -= (double)request->sectors * SECTOR_BYTES;
	if (request->op == OP_WRITE && request->categories & CATEGORY_SYNC &&
	    request->sectors < SMALL_IO_SECTORS) {
		attributor->last_committer = party;
		attributor->last_commit_ns = request->ended_ns;
	}
	return 0;
}

/* Whether one party's output seems to be the other's input, as with `tar | gzip`. */
bool attributor_is_pipeline(const struct attributor *attributor, const struct party *from,
			    const struct party *to);
void attributor_free(struct attributor *attributor);

/* Returns the party that stands for the resync of an array such as "md0". */
struct party resync_party(const char *array);
bool array_is_syncing(const char *sync_action);

/* A Boyer-Moore vote for the item that has most of some weight. Zeroed is empty. */
struct majority {
	const void *item;
	uint64_t lead; /* at most its true weight */
};

static inline void majority_vote(struct majority *majority, const void *item, uint64_t weight)
{
	if (item == majority->item)
		majority->lead += weight;
	else if (weight <= majority->lead)
		majority->lead -= weight;
	else
		*majority = (struct majority){ item, weight - majority->lead };
}

/* Returns the known party that surely has over half of `total`, or NULL. */
static inline const struct party *majority_party(const struct majority *majority, double total)
{
	const struct party *party = majority->item;

	return majority->lead > total / 2 && party->is_known ? party : NULL;
}
