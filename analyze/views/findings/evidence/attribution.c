#include "analyze/views/findings/evidence/attribution.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "analyze/views/files/files.h"
#include "base/array.h"
#include "base/text.h"
#include "formats/context/samples.h"

#define MAX_HOLDERS 16
#define MAX_COMMITTER_BYTES (8 << 20)  /* a party that has dirtied more is writing in bulk */
#define MAX_COMMIT_GAP_NS NS_PER_S     /* between a party's data and the journal's commit */
#define RESYNC_PAUSE_NS (2 * NS_PER_S) /* md pauses a resync briefly for other I/O */
#define MIN_PIPELINE_BYTES (1 << 20)
/* The kernel writes a page back within about 35 s, so an older balance is for another device. */
#define MAX_DIRTY_SAMPLES 40
#define BALANCE_KEPT_EACH_SAMPLE 0.97
#define TRACED_CGROUP_WEIGHT 1000

const char *const basis_names[BASIS_COUNT] = { NULL, "seen", "inferred" };

struct resync {
	const struct party *party;
	int64_t until_ns;
};

struct party resync_party(const char *array)
{
	struct party party = { .kind = PARTY_RESYNC, .is_known = true };
	char name[64];

	snprintf(name, sizeof(name), "%.*s_resync", (int)strcspn(array, "_"), array);
	text_sanitize(party.name, sizeof(party.name), name, strlen(name));
	return party;
}

bool array_is_syncing(const char *sync_action)
{
	return sync_action && strcmp(sync_action, "idle") != 0 &&
	       strcmp(sync_action, "frozen") != 0;
}

static struct io_account *account_of(struct attributor *attributor, const struct party *party)
{
	if (!party ||
	    array_reserve(attributor->accounts, attributor->capacity, (size_t)party->index + 1))
		return NULL;
	attributor->accounts[party->index].party = party;
	return &attributor->accounts[party->index];
}

static struct io_account *account_of_thread(struct attributor *attributor, uint32_t pid,
					    uint64_t clock_ns)
{
	struct process thread = process_from_samples(attributor->info->meta, pid, clock_ns);
	struct party party = party_from_process(&thread);

	return account_of(attributor, parties_find(&attributor->parties, &party));
}

/* `name` begins with the array's. The resync is the party itself if it has submitted I/O. */
static int note_resync(struct attributor *attributor, const char *name, const struct party *party,
		       int64_t time_ns)
{
	struct party like = resync_party(name);
	struct resync *resync =
		map_get_or_add(&attributor->resyncs, hash_string(like.name), sizeof(*resync));

	if (!resync)
		return -ENOMEM;
	resync->party = party ?: resync->party ?: parties_find(&attributor->parties, &like);
	resync->until_ns = MAX(resync->until_ns, MIN(time_ns, INT64_MAX / 2) + RESYNC_PAUSE_NS);
	return resync->party ? 0 : -ENOMEM;
}

static double total_balance(const struct attributor *attributor, uint32_t index)
{
	const double *balance = attributor->accounts[index].balance;

	return MAX(balance[OP_READ], 0) + MAX(balance[OP_WRITE], 0);
}

static void add_creditor(struct attributor *attributor, uint32_t index)
{
	uint32_t *creditors = attributor->creditors, *smallest = creditors;

	for (uint32_t *creditor = creditors; creditor < creditors + attributor->creditor_count;
	     creditor++) {
		if (*creditor == index)
			return;
		if (total_balance(attributor, *creditor) < total_balance(attributor, *smallest))
			smallest = creditor;
	}
	if (attributor->creditor_count < MAX_CREDITORS)
		creditors[attributor->creditor_count++] = index;
	else if (total_balance(attributor, index) > total_balance(attributor, *smallest))
		*smallest = index;
}

static void credit(struct attributor *attributor, struct io_account *account,
		   const uint64_t *counters)
{
	double bytes[2] = { [OP_READ] = (double)counters[IO_READ_BYTES],
			    [OP_WRITE] = (double)counters[IO_WRITE_BYTES] -
					 (double)counters[IO_CANCELLED_WRITE_BYTES] };

	account->rchar += (double)counters[IO_RCHAR];
	account->wchar += (double)counters[IO_WCHAR];
	if (!bytes[OP_READ] && !bytes[OP_WRITE])
		return;
	if (account->sample != attributor->sample) {
		account->sample = attributor->sample;
		account->writing_samples += counters[IO_WRITE_BYTES] > 0;
		memcpy(account->earlier, account->counted, sizeof(account->earlier));
	}
	for (int op = OP_READ; op <= OP_WRITE; op++) {
		account->counted[op] += bytes[op];
		account->balance[op] += bytes[op];
	}
	/* iocap writes its own files all the time, and usually to another device. */
	if (account->party->kind == PARTY_PROCESS && strcmp(account->party->name, "iocap") != 0)
		add_creditor(attributor, account->party->index);
}

static bool cgroup_wrote(const struct resources *resources, const char *path)
{
	const struct cgroup_sample *cgroup = resources_cgroup(resources, path);

	for (size_t i = 0; cgroup && strcmp(path, "/") != 0 && i < cgroup->io_count; i++)
		if (cgroup->io[i].counters[CGROUP_WBYTES] >= MAX_COMMITTER_BYTES / 8)
			return true;
	return false;
}

static void age_account(struct io_account *account, uint64_t sample)
{
	account->balance[OP_READ] =
		MIN(account->balance[OP_READ], 0); /* reads are not deferred long */
	if (account->balance[OP_WRITE] > 0 && sample - account->sample > MAX_DIRTY_SAMPLES)
		account->balance[OP_WRITE] = 0;
	else if (account->balance[OP_WRITE] > 0 && sample - account->sample == 1)
		account->balance[OP_WRITE] *= BALANCE_KEPT_EACH_SAMPLE;
}

static int add_sample(void *arg, const struct sample *sample, double share)
{
	struct attributor *attributor = arg;
	const struct resources *resources = &sample->resources;
	uint64_t zero_ns = attributor->info->totals->zero_ns;

	(void)share;
	if (sample->to_ns <= attributor->sampled_until_ns)
		return 0;
	attributor->sampled_until_ns = sample->to_ns;
	attributor->sample++;
	for (size_t i = 0; i < attributor->creditor_count; i++)
		age_account(&attributor->accounts[attributor->creditors[i]], attributor->sample);
	for (size_t i = 0; i < sample->thread_count; i++) {
		struct io_account *account =
			account_of_thread(attributor, sample->threads[i].pid, sample->from_ns);

		if (!account)
			return -ENOMEM;
		credit(attributor, account, sample->threads[i].counters);
	}
	for (size_t i = 0; i < attributor->creditor_count; i++) {
		struct io_account *account = &attributor->accounts[attributor->creditors[i]];

		if (cgroup_wrote(resources, account->party->cgroup))
			account->traced_sample = attributor->sample;
	}
	for (size_t i = 0; i < resources->array_count; i++) {
		const struct array_sample *array = &resources->arrays[i];
		const char *name = meta_device_kernel_name(attributor->info->meta, array->device);
		uint64_t from_ns = sample->from_ns - MIN(sample->from_ns, zero_ns);

		if (name && array_is_syncing(array->sync_action) &&
		    note_resync(attributor, name, NULL, (int64_t)MIN(from_ns, INT64_MAX)))
			return -ENOMEM;
	}
	return 0;
}

/* The samples are read only once a helper thread appears, and only as far as the trace has come. */
static int read_samples(struct attributor *attributor, uint64_t clock_ns)
{
	uint64_t from_ns = attributor->sampled_until_ns;

	if (clock_ns < from_ns || !meta_has_samples(attributor->info->meta))
		return 0;
	if (!attributor->samples)
		attributor->samples = samples_open(attributor->info->meta, SAMPLE_WITH_RESOURCES);
	if (!attributor->samples)
		attributor->sampled_until_ns = UINT64_MAX;
	return samples_visit(attributor->samples, from_ns, clock_ns + 1, add_sample, attributor);
}

/*
 * Returns the bytes that the kernel's threads may still submit for the party. A sample is credited
 * at its start, so the balance is reduced by the share that the party tends to submit itself.
 */
static double owed(const struct attributor *attributor, const struct io_account *account,
		   enum op op)
{
	double counted = account->sample == attributor->sample && account->earlier[op] > 0
				 ? account->earlier[op]
				 : account->counted[op];
	double own_share = counted > 0 ? MIN(account->submitted[op] / counted, 1) : 1;

	return MAX(account->balance[op], 0) * (1 - own_share);
}

static bool is_like_a_commit(const struct request *request)
{
	return request->op == OP_WRITE && request->categories & CATEGORY_SYNC &&
	       request->sectors < SMALL_IO_SECTORS;
}

static struct io_account *find_creditor(struct attributor *attributor, enum op op, bool commits)
{
	struct io_account *best = NULL;
	double most = 0;

	for (size_t i = 0; i < attributor->creditor_count; i++) {
		struct io_account *account = &attributor->accounts[attributor->creditors[i]];
		double weight = owed(attributor, account, op);

		if (commits && (account->balance[op] >= MAX_COMMITTER_BYTES ||
				account->sample + 1 < attributor->sample))
			continue;
		/* /proc covers all devices, but a cgroup's io.stat shows that it wrote to ours. */
		if (!commits && op == OP_WRITE && account->traced_sample == attributor->sample)
			weight *= TRACED_CGROUP_WEIGHT;
		if (weight > most) {
			most = weight;
			best = account;
		}
	}
	return best;
}

static int take_first_file(void *file, uint32_t found, uint32_t sectors, bool is_metadata)
{
	(void)sectors, (void)is_metadata;
	*(uint32_t *)file = found;
	return found != NO_FILE;
}

/* Of several holders it takes the one with most I/O outstanding, or else with most I/O in all. */
static int find_holder(struct attributor *attributor, const struct request *request,
		       uint64_t clock_ns, const struct party **party)
{
	const struct file_index *index = meta_file_index(attributor->info->meta);
	uint32_t file = NO_FILE, next;
	double most = -1;

	if (index)
		request_files_visit(attributor->info, request, take_first_file, &file);
	if (!index || file == NO_FILE)
		return 0;
	next = index->files[file].first_holder;
	for (int i = 0; i < MAX_HOLDERS && next != NO_HOLDER;
	     i++, next = index->holders[next].next) {
		const struct file_holder *holder = &index->holders[next];
		const struct io_account *account;
		double weight;

		if (request->op == OP_WRITE && holder->descriptor &&
		    strchr(holder->descriptor, 'r'))
			continue;
		account = account_of_thread(attributor, holder->pid, clock_ns);
		if (!account)
			return -ENOMEM;
		weight = owed(attributor, account, request->op) +
			 MAX(account->counted[request->op], 0) / 1024;
		if (weight > most && account->party->kind == PARTY_PROCESS &&
		    account->party->is_known) {
			most = weight;
			*party = account->party;
		}
	}
	return 0;
}

static int attribute_data(struct attributor *attributor, const struct request *request,
			  uint64_t clock_ns, struct attribution *attribution)
{
	double bytes = (double)request->sectors * SECTOR_BYTES;
	const struct party *holder = NULL;
	struct io_account *account;

	if (find_holder(attributor, request, clock_ns, &holder))
		return -ENOMEM;
	account = find_creditor(attributor, request->op, is_like_a_commit(request));
	/* Pages that were dirtied before the capture began must not fall to a small writer. */
	if (account && account->balance[request->op] < bytes / 2)
		account = NULL;
	/* A shell holds the file that it redirects to, but never writes it. */
	if (holder && (!account || attributor->accounts[holder->index].counted[request->op] > 0))
		account = &attributor->accounts[holder->index];
	if (!account)
		return 0;
	attribution->party = account->party;
	attribution->basis = account->party == holder ? BASIS_SEEN : BASIS_INFERRED;
	if (!request->origin.upper_id)
		account->balance[request->op] -= bytes;
	return 0;
}

static int attribute_metadata(struct attributor *attributor, const struct request *request,
			      struct attribution *attribution)
{
	struct party journal = *attribution->party;
	const struct io_account *account = find_creditor(attributor, OP_WRITE, true);

	attribution->committer_is_seen =
		attributor->last_committer &&
		request_start_ns(request) - attributor->last_commit_ns <= MAX_COMMIT_GAP_NS;
	if (attribution->committer_is_seen)
		attribution->committer = attributor->last_committer;
	else if (account && account->writing_samples >= 2)
		attribution->committer = account->party;
	if (journal.kind != PARTY_WORKER)
		return 0;
	/* XFS and btrfs write their logs from kworkers. */
	journal.kind = PARTY_JOURNAL;
	attribution->party = parties_find(&attributor->parties, &journal);
	return attribution->party ? 0 : -ENOMEM;
}

/* An array's thread does the writes of a rebuild and, with parity, all of a resync's I/O. */
static const struct party *find_resync(const struct attributor *attributor,
				       const struct request *request, const struct party *thread)
{
	const struct resync *resync =
		attributor->resyncs.count ? map_get(&attributor->resyncs,
						    hash_string(resync_party(thread->name).name))
					  : NULL;
	bool has_parity = strpbrk(strchr(thread->name, '_') ?: "", "456");

	if (!resync || request->ended_ns > resync->until_ns || request->origin.upper_id ||
	    (request->origin.upper && !has_parity))
		return NULL;
	return resync->party;
}

/* The side stream says who dirtied the pages, or who submitted a bio that a worker queued. */
static int attribute_to_owner(struct attributor *attributor, const struct request *request,
			      struct attribution *attribution)
{
	const struct party *party = party_of(&attributor->parties, request->owner->process);
	struct io_account *account = account_of(attributor, party);

	if (!account)
		return -ENOMEM;
	attribution->party = party;
	attribution->basis = party == attribution->submitter ? BASIS_SUBMITTED : BASIS_SEEN;
	if (!request->origin.upper_id && request->op <= OP_WRITE)
		account->balance[request->op] -= (double)request->sectors * SECTOR_BYTES;
	return 0;
}

int attribute_other(struct attributor *attributor, const struct request *request,
		    struct attribution *attribution)
{
	const struct party *submitter = attribution->submitter, *resync;
	uint64_t clock_ns = attributor->info->totals->zero_ns + request->first_event_ns;
	bool is_metadata = request->categories & CATEGORY_META || !request->sectors;

	if (!account_of(attributor, submitter))
		return -ENOMEM;
	if (submitter->kind == PARTY_PROCESS)
		return attribute(attributor, request, attribution);
	if (submitter->kind == PARTY_RESYNC)
		return note_resync(attributor, submitter->name, submitter, request->ended_ns);
	if (request->owner && !request->owner->process->is_kernel)
		return attribute_to_owner(attributor, request, attribution);
	if (submitter->kind == PARTY_SWAP || request->op > OP_WRITE)
		return 0;
	if (read_samples(attributor, clock_ns))
		return -ENOMEM;
	if (submitter->kind == PARTY_ARRAY) {
		resync = is_metadata ? NULL : find_resync(attributor, request, submitter);
		if (resync)
			*attribution =
				(struct attribution){ resync, submitter, NULL, BASIS_INFERRED };
		/* What did not come down from the array's users is parity or its own metadata. */
		if (resync || is_metadata || !request->origin.upper ||
		    (!request->origin.upper_id && device_is_traced(request->origin.upper)))
			return 0;
	}
	/* Only a journal's large writes are data, which ext4 sends ahead of a commit. */
	if (is_metadata || (submitter->kind == PARTY_JOURNAL && is_like_a_commit(request)))
		return attribute_metadata(attributor, request, attribution);
	return attribute_data(attributor, request, clock_ns, attribution);
}

bool attributor_is_pipeline(const struct attributor *attributor, const struct party *from,
			    const struct party *to)
{
	double written, read;

	if (MAX(from->index, to->index) >= attributor->capacity)
		return false;
	written = attributor->accounts[from->index].wchar;
	read = attributor->accounts[to->index].rchar;
	return written >= MIN_PIPELINE_BYTES && fabs(read - written) <= written / 10 &&
	       attributor->accounts[from->index].counted[OP_WRITE] < written / 10;
}

void attributor_free(struct attributor *attributor)
{
	parties_free(&attributor->parties);
	free(attributor->accounts);
	samples_free(attributor->samples);
	map_free(&attributor->resyncs, free);
}
