#include "analyze/views/files/file_usage.h"

#include <stdio.h>
#include <stdlib.h>

#include "analyze/views/files/request_file.h"
#include "base/array.h"
#include "base/index_array.h"
#include "base/text.h"
#include "base/util.h"

#define HOLDERS_NAMED 2
#define MAX_PROGRAM_BYTES 32

const char *const file_kind_names[] = { "metadata", "flush", "unknown", "file" };

struct account {
	struct file_usage usage;
	size_t number;         /* its kind, plus for a file its index */
	uint64_t last_request; /* that was counted */
	double score;
	bool excluded, active;
};

struct file_ledger {
	struct file_ledger_options options;
	const struct analysis *analysis;
	const struct file_index *index;
	struct periods periods;
	struct index_array accounts;
	struct account **active; /* in the open period */
	size_t active_count, active_capacity;
	const struct request *request; /* that is being shared out */
};

const char *file_usage_title(const struct file_usage *usage)
{
	static const char *const titles[] = { "(metadata)", "(cache flushes)", "(no known file)" };

	return usage->file ? usage->file->path : titles[usage->kind];
}

/* "/usr/bin/postgres -D data" and "postgres: checkpointer" both give "postgres". */
static size_t put_holder(char *target, size_t size, const char *lead,
			 const struct file_holder *holder)
{
	const char *command = holder->command ?: "?";
	const char *end = command + strcspn(command, " :");
	const char *slash = memrchr(command, '/', end - command);
	char program[MAX_PROGRAM_BYTES], descriptor[16];

	command = slash ? slash + 1 : command;
	text_sanitize(program, sizeof(program), command, end - command);
	text_sanitize(descriptor, sizeof(descriptor), holder->descriptor ?: "?",
		      strlen(holder->descriptor ?: "?"));
	return snprintf(target, size, "%s%s[%u] %s", lead, program, holder->pid, descriptor);
}

struct holders_text file_usage_holders(const struct file_usage *usage,
				       const struct file_index *index)
{
	struct holders_text holders = { "" };
	size_t used = 0, count = 0;

	for (uint32_t at = usage->file ? usage->file->first_holder : NO_HOLDER; at != NO_HOLDER;
	     at = index->holders[at].next)
		if (++count <= HOLDERS_NAMED)
			used += put_holder(holders.text + used, sizeof(holders.text) - used,
					   used ? ", " : "", &index->holders[at]);
	if (count > HOLDERS_NAMED)
		snprintf(holders.text + used, sizeof(holders.text) - used, " and %zu more",
			 count - HOLDERS_NAMED);
	return holders;
}

bool path_is_under(const char *path, const char *folder)
{
	size_t length = strlen(folder);

	while (length && folder[length - 1] == '/')
		length--;
	return !strncmp(path, folder, length) && (!path[length] || path[length] == '/');
}

static struct account *add_account(struct file_ledger *ledger, size_t number)
{
	struct account *account = index_array_add(&ledger->accounts, number, sizeof(*account));
	const struct known_file *file =
		number < KIND_FILE ? NULL : &ledger->index->files[number - KIND_FILE];
	const char *under = ledger->options.under;

	if (account)
		*account =
			(struct account){ .usage = { MIN(number, KIND_FILE), file },
					  .number = number,
					  .excluded = under &&
						      !(file && path_is_under(file->path, under)) };
	return account;
}

static struct account *activate(struct file_ledger *ledger, size_t number)
{
	struct account *account =
		index_array_find(&ledger->accounts, number) ?: add_account(ledger, number);

	if (!account || account->active || account->excluded)
		return account;
	if (array_reserve(ledger->active, ledger->active_capacity, ledger->active_count + 1))
		return NULL;
	ledger->active[ledger->active_count++] = account;
	account->active = true;
	return account;
}

/* A request that spans several files counts once for each, with its whole latency. */
static int charge(struct file_ledger *ledger, size_t number, uint32_t sectors)
{
	const struct request *request = ledger->request;
	struct account *account = activate(ledger, number);

	if (!account)
		return -ENOMEM;
	if (account->excluded)
		return 0;
	account->usage.tally.bytes[request->op] += (uint64_t)sectors * SECTOR_BYTES;
	if (account->last_request == request->id)
		return 0;
	account->last_request = request->id;
	return io_tally_count(&account->usage.tally, request);
}

static int charge_owner(void *arg, uint32_t file, uint32_t sectors, bool is_metadata)
{
	if (file == NO_FILE)
		return charge(arg, is_metadata ? KIND_METADATA : KIND_UNKNOWN, sectors);
	return charge(arg, (size_t)KIND_FILE + file, sectors);
}

static int request_ended(void *arg, const struct request *request)
{
	struct file_ledger *ledger = arg;

	if (!io_tally_takes(&ledger->analysis->filter, request))
		return 0;
	ledger->request = request;
	if (!request->sectors)
		return charge(ledger,
			      request->categories & CATEGORY_FLUSH ? KIND_FLUSH : KIND_UNKNOWN, 0);
	return request_files_visit(ledger->analysis, request, charge_owner, ledger);
}

static int compare_accounts(const void *left, const void *right)
{
	const struct account *one = *(struct account *const *)left;
	const struct account *other = *(struct account *const *)right;

	return COMPARE(other->score, one->score) ?: COMPARE(one->number, other->number);
}

static void reset_account(void *record)
{
	struct account *account = record;

	histogram_free(&account->usage.tally.latency);
	account->usage.tally = (struct io_tally){ 0 };
	account->active = false;
}

static int close_period(void *arg, const struct period *period)
{
	struct file_ledger *ledger = arg;
	int result;

	for (size_t i = 0; ledger->options.with_idle && i < ledger->index->file_count; i++)
		if (!activate(ledger, KIND_FILE + i))
			return -ENOMEM;
	for (size_t i = 0; i < ledger->active_count; i++)
		ledger->active[i]->score =
			io_tally_score(&ledger->active[i]->usage.tally, ledger->options.order);
	if (ledger->active_count)
		qsort(ledger->active, ledger->active_count, sizeof(struct account *),
		      compare_accounts);
	result = ledger->options.show(ledger->options.arg, period,
				      (const struct file_usage *const *)ledger->active,
				      ledger->active_count);
	while (ledger->active_count)
		reset_account(ledger->active[--ledger->active_count]);
	return result;
}

struct file_ledger *file_ledger_create(struct analysis *analysis,
				       const struct file_ledger_options *options)
{
	struct file_ledger *ledger = malloc(sizeof(*ledger));
	const struct tracker_listener listener = { .arg = ledger, .request_ended = request_ended };

	if (!ledger)
		return NULL;
	*ledger = (struct file_ledger){ *options, analysis, meta_file_index(analysis->meta),
					.periods = { options->interval_ns, close_period, ledger } };
	if (!ledger->index || periods_listen(&ledger->periods, analysis) ||
	    tracker_listen(analysis->tracker, &listener)) {
		free(ledger);
		return NULL;
	}
	return ledger;
}

int file_ledger_finish(struct file_ledger *ledger)
{
	return periods_finish(&ledger->periods);
}

void file_ledger_free(struct file_ledger *ledger)
{
	if (!ledger)
		return;
	index_array_free(&ledger->accounts, reset_account);
	free(ledger->active);
	free(ledger);
}
