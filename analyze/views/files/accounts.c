/* Counts the I/O of each file, and describes a file for a row. */
#include <stdio.h>
#include <stdlib.h>

#include "analyze/views/files/files.h"
#include "base/array.h"
#include "base/text.h"
#include "base/util.h"

#define MAX_HOLDERS_NAMED 2
#define MAX_PROGRAM_BYTES 32
/* A journal alone can put this share of the data in no known file. */
#define MAX_USUAL_UNKNOWN_SHARE 0.2

const char *const file_kind_names[] = { "metadata", "flush", "unknown", "file" };

struct file_account {
	struct file_usage usage;
	uint64_t last_request; /* the id of the last one that was counted */
	bool excluded, active;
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
		if (++count <= MAX_HOLDERS_NAMED)
			used += put_holder(holders.text + used, sizeof(holders.text) - used,
					   used ? ", " : "", &index->holders[at]);
	if (count > MAX_HOLDERS_NAMED)
		snprintf(holders.text + used, sizeof(holders.text) - used, " and %zu more",
			 count - MAX_HOLDERS_NAMED);
	return holders;
}

bool path_is_under(const char *path, const char *folder)
{
	size_t length = strlen(folder);

	while (length && folder[length - 1] == '/')
		length--;
	return !strncmp(path, folder, length) && (!path[length] || path[length] == '/');
}

static struct file_account empty_account(const struct file_accounts *accounts, size_t number)
{
	const struct known_file *file =
		number < KIND_FILE ? NULL : &accounts->index->files[number - KIND_FILE];
	const char *under = accounts->options.under;

	return (struct file_account){ .usage = { MIN(number, KIND_FILE), file, .number = number },
				      .excluded = under &&
						  !(file && path_is_under(file->path, under)) };
}

static struct file_account *activate(struct file_accounts *accounts, size_t number)
{
	struct file_account *account = index_array_find(&accounts->by_number, number);

	if (!account && (account = index_array_add(&accounts->by_number, number, sizeof(*account))))
		*account = empty_account(accounts, number);
	if (!account || account->active || account->excluded)
		return account;
	if (array_reserve(accounts->active, accounts->active_capacity, accounts->active_count + 1))
		return NULL;
	accounts->active[accounts->active_count++] = account;
	account->active = true;
	return account;
}

struct charge {
	struct file_accounts *accounts;
	const struct request *request;
};

/* A request that spans several files counts once for each, with its whole latency. */
static int charge_account(const struct charge *charge, size_t number, uint32_t sectors)
{
	const struct request *request = charge->request;
	struct file_account *account = activate(charge->accounts, number);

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
	const struct charge *charge = arg;

	if (!is_metadata && charge->request->op != OP_DISCARD) {
		charge->accounts->data_sectors += sectors;
		charge->accounts->unknown_sectors += file == NO_FILE ? sectors : 0;
	}
	if (file == NO_FILE)
		return charge_account(arg, is_metadata ? KIND_METADATA : KIND_UNKNOWN, sectors);
	return charge_account(arg, (size_t)KIND_FILE + file, sectors);
}

static int request_ended(void *arg, const struct request *request)
{
	struct charge charge = { arg, request };
	const struct trace_info *info = charge.accounts->info;

	if (!io_tally_accepts(&info->filter, request))
		return 0;
	if (!request->sectors)
		return charge_account(
			&charge, request->categories & CATEGORY_FLUSH ? KIND_FLUSH : KIND_UNKNOWN,
			0);
	return request_files_visit(info, request, charge_owner, &charge);
}

int file_accounts_consume(struct file_accounts *accounts, const struct batch *batch)
{
	return batch_visit(batch, accounts,
			   (struct record_handlers){ .request_ended = request_ended });
}

static int compare_rows(const void *left, const void *right)
{
	const struct file_usage *a = left, *b = right;

	return COMPARE(b->score, a->score) ?: COMPARE(a->number, b->number);
}

struct file_usage *file_accounts_snapshot(const struct file_accounts *accounts, size_t *count)
{
	size_t max_idle = accounts->options.with_idle ? accounts->index->file_count : 0;
	struct file_usage *rows = calloc(accounts->active_count + max_idle + 1, sizeof(*rows));

	if (!rows)
		return NULL;
	for (*count = 0; *count < accounts->active_count; ++*count)
		rows[*count] = accounts->active[*count]->usage;
	for (size_t number = KIND_FILE; number < KIND_FILE + max_idle; number++) {
		const struct file_account *account = index_array_find(&accounts->by_number, number);
		struct file_account idle = empty_account(accounts, number);

		if (!idle.excluded && !(account && account->active))
			rows[(*count)++] = idle.usage;
	}
	for (size_t i = 0; i < *count; i++)
		rows[i].score = io_tally_score(&rows[i].tally, accounts->options.usage.order);
	qsort(rows, *count, sizeof(*rows), compare_rows);
	return rows;
}

bool file_accounts_note_unknown(const struct file_accounts *accounts, char *note, size_t size)
{
	double share = (double)accounts->unknown_sectors / (double)MAX(accounts->data_sectors, 1);

	snprintf(note, size,
		 "%.0f%% of the data is in no known file: it may be a journal's, or in files that "
		 "iocap had no time to see. It knew %s.",
		 100 * share, format_count(accounts->index->file_count).text);
	return share > MAX_USUAL_UNKNOWN_SHARE;
}

void file_accounts_reset(struct file_accounts *accounts)
{
	while (accounts->active_count) {
		struct file_account *account = accounts->active[--accounts->active_count];

		histogram_free(&account->usage.tally.latency);
		account->usage.tally = (struct io_tally){ 0 };
		account->active = false;
	}
}

void file_accounts_free(struct file_accounts *accounts)
{
	file_accounts_reset(accounts);
	index_array_free(&accounts->by_number, NULL);
	free(accounts->active);
}
