/* All that bears on one request: its own life, and what went on around it. */
#pragma once

#include "analyze/views/explain/passage.h"
#include "analyze/views/findings/evidence/sighting.h"

#define DOSSIER_BIOS 16
#define DOSSIER_PARTIES 16
#define DOSSIER_RETRIES 16
#define DOSSIER_LAYERS 16

/* The other requests of one program on the same device. */
struct party {
	const struct process *program; /* NULL for the device's cache flushes */
	uint64_t ahead;                /* there when it came, and served before it */
	uint64_t overtook;             /* came later, and served before it */
	double while_queued_ns;        /* their service time, while it waited for its first D */
	double while_served_ns;        /* and after that */
};

enum overlap_kind {
	OVERLAP_FLUSH,
	OVERLAP_DISCARD,
	OVERLAP_REQUEUE,
	OVERLAP_KINDS,
};

struct layer {
	struct passage passage;
	int level; /* how far beneath the request's own device; negative above it */
};

/* Gathered from passages, which may begin while the request is still in flight. Zeroed is empty. */
struct surroundings {
	struct party parties[DOSSIER_PARTIES];
	size_t party_count;
	struct party others; /* the smallest, once there are too many */
	struct overlap {
		uint64_t count;
		struct passage longest;
	} overlaps[OVERLAP_KINDS];
	struct retry_step {
		int64_t time_ns;
		bool is_issue;
	} retry_steps[DOSSIER_RETRIES];
	size_t retry_step_count;
	uint64_t completions;       /* of others, during its life */
	int64_t last_completion_ns; /* of the same */
	int64_t silence_ns;         /* the longest time before one of them */
	bool is_partial;            /* its early life was forgotten before it proved slow */
};

struct dossier {
	struct request request; /* `parts` is NULL */
	const struct process *program;
	const char *file;                     /* may be NULL */
	int64_t median_ns, program_median_ns; /* of its op on its device; may be absent */
	uint64_t asked_id; /* if the user named one that was merged into this; or 0 */
	int64_t last_merge_ns;
	struct member {
		struct part part; /* its pointers are NULL */
		struct bio bio;
	} members[DOSSIER_BIOS];
	size_t member_count;
	struct surroundings around;
	struct layer layers[DOSSIER_LAYERS]; /* from the top, without the request itself */
	size_t layer_count;
	bool has_looked_below;
};

/* Begins a dossier on a request that has ended. `around` may be NULL. */
void dossier_open(struct dossier *dossier, const struct request *request,
		  const struct surroundings *around);
/* Each passage must be offered once, in order. */
void surroundings_absorb(struct surroundings *around, const struct request *request,
			 struct passages passages);

/* Finds the requests that it became on lower devices, among passages that cover its life. */
void dossier_look_below(struct dossier *dossier, struct passages passages);
/* Finds the requests above it. Passages may be offered in several runs, in order. */
void dossier_look_above(struct dossier *dossier, struct passages passages);

/* The part of its queue time that falls to a party. */
double dossier_wait_behind(const struct dossier *dossier, const struct party *party);
/* The longest part of its life in which the device completed nothing. */
int64_t dossier_silence(const struct dossier *dossier);
