/* `ioparse export --format parquet`: one file of requests, or a folder of a fleet's tables. */
#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyze/views/export/fleet.h"
#include "analyze/views/requests/requests.h"
#include "analyze/views/waits/waits.h"
#include "base/map.h"
#include "base/text.h"
#include "parse/commands.h"

/* Hive's readers take this in a folder's name for null. */
#define NULL_PARTITION "__HIVE_DEFAULT_PARTITION__"
/* Escaped, a name of this length still fits in a file's name. */
#define MAX_KEY_BYTES 64

enum fleet_table {
	REQUESTS,
	WAITS,
	FINDINGS,
	DEVICES,
	TABLE_COUNT,
};

static const char *const table_names[] = { "requests", "waits", "findings", "devices" };

/* Readers pass over names that begin with a dot, so a file has one until all four are whole. */
struct table_file {
	struct output *output;
	char path[PATH_MAX], hidden_path[PATH_MAX];
};

static void init_keys(struct capture_keys *keys, const struct analysis *analysis)
{
	uint64_t fingerprint = 0;

	/* A pipe cannot be read twice, so each counts as a new capture. */
	if (!analysis_fingerprint(analysis, &fingerprint) &&
	    getrandom(&fingerprint, sizeof(fingerprint), 0) < 0)
		fingerprint = getpid();
	capture_keys_init(keys, analysis_info(analysis)->meta, fingerprint);
}

static void *create_requests(const struct analysis *analysis, struct output *output,
			     const struct capture_keys *keys)
{
	const struct requests_options options = { FORMAT_PARQUET, .min_latency_ns = TIME_ABSENT,
						  .constants = &keys->constants };

	return requests_create(analysis_info(analysis), output, &options);
}

int export_parquet_file(struct analysis *analysis, struct output *output, struct error *error)
{
	struct capture_keys keys;

	init_keys(&keys, analysis);
	return command_run_view(analysis, &requests_view, create_requests(analysis, output, &keys),
				error);
}

struct escaped {
	char text[3 * MAX_KEY_BYTES + 1];
};

/* The names come from a capture, so they must not be able to leave the folder or hide a file. */
static struct escaped escape(const char *text)
{
	struct escaped escaped = { "" };
	char *at = escaped.text;

	for (size_t i = 0; text[i] && i < MAX_KEY_BYTES; i++) {
		unsigned char byte = text[i];
		bool is_plain = (isascii(byte) && isalnum(byte)) || (i && strchr("-_.", byte));

		at += sprintf(at, is_plain ? "%c" : "%%%02X", byte);
	}
	return escaped;
}

static int make_folder(const char *path, struct error *error)
{
	if (!mkdir(path, 0777) || errno == EEXIST)
		return 0;
	return error_set(error, errno,
			 "cannot make the folder %s: %s; name one that you can write to", path,
			 strerror(errno));
}

/* The length of `folder` has been checked, so that every path fits. */
static int open_table(struct table_file *file, const char *folder, const char *table,
		      const struct capture_keys *keys, struct error *error)
{
	const struct value *host = &keys->values[KEY_HOST];
	char *end = file->path + sprintf(file->path, "%s/%s", folder, table);
	int result = make_folder(file->path, error);

	end += sprintf(end, "/host=%s", host->is_set ? escape(host->text).text : NULL_PARTITION);
	result = result ?: make_folder(file->path, error);
	sprintf(stpcpy(file->hidden_path, file->path), "/.export-%d-%x", getpid(),
		(unsigned)hash_string(keys->id));
	sprintf(end, "/%s.parquet", escape(keys->id).text);
	return result ?: output_open(&file->output, file->hidden_path, error);
}

static int write_tables(struct analysis *analysis, const struct capture_keys *keys,
			const struct table_file *files, struct error *error)
{
	const struct wait_list_options options = { FORMAT_PARQUET, .with_list = true,
						   .constants = &keys->constants };
	void *views[] = { create_requests(analysis, files[REQUESTS].output, keys),
			  wait_list_create(analysis_info(analysis), files[WAITS].output,
					   &options) };
	const struct view_type *types[] = { &requests_view, &wait_list_view };
	json_t *report = NULL;
	int result = 0;

	for (size_t i = 0; !result && i < ARRAY_SIZE(views); i++)
		result = views[i] ? analysis_add_view(analysis, &types[i]->ops, views[i]) : -ENOMEM;
	result = result ?: command_build_report(&report, analysis, false, error);
	for (size_t i = 0; i < ARRAY_SIZE(views); i++) {
		result = result ?: types[i]->finish(views[i]);
		if (views[i])
			types[i]->free(views[i]);
	}
	result = result ?: fleet_write_findings(files[FINDINGS].output, keys, report);
	result = result ?: fleet_write_devices(files[DEVICES].output, keys, report);
	json_decref(report);
	return result;
}

static int export_capture(struct analysis *analysis, const char *folder, struct error *error)
{
	struct table_file files[TABLE_COUNT] = { 0 }, *end = files + TABLE_COUNT;
	struct capture_keys keys;
	int result = 0;

	init_keys(&keys, analysis);
	for (int i = 0; !result && i < TABLE_COUNT; i++)
		result = open_table(&files[i], folder, table_names[i], &keys, error);
	result = result ?: write_tables(analysis, &keys, files, error);
	/* A failed write has no message until the commit gives it one. */
	for (struct table_file *file = files; file < end; file++) {
		if (file->output && (!result || file->output->failure))
			result = output_commit(file->output, error);
		else
			output_discard(file->output);
	}
	for (struct table_file *file = files; file < end; file++) {
		if (!result && rename(file->hidden_path, file->path))
			result = error_set(error, errno, "cannot write %s: %s", file->path,
					   strerror(errno));
		if (result)
			unlink(file->hidden_path);
	}
	return result;
}

static void print_outcome(const char *name, const char *outcome)
{
	char shown[PATH_MAX];

	text_sanitize(shown, sizeof(shown), name, strlen(name));
	fprintf(stderr, "ioparse: %s %s\n", shown, outcome);
}

/* Returns the exit status for this trace alone. */
static int export_trace(const struct command_options *all, const char *const *name)
{
	struct command_options options = *all;
	struct analysis *analysis = NULL;
	struct error error = { 0 };
	const struct warnings *warnings;
	int result, status;

	options.analysis.names = name;
	options.analysis.name_count = 1;
	options.output_path = NULL;
	result = command_open_analysis(&analysis, &options, &error);
	result = result ?: export_capture(analysis, all->output_path, &error);
	warnings = analysis ? analysis_info(analysis)->warnings : NULL;
	status = command_finish(all, NULL, warnings, result, &error);
	if (all->analysis.name_count > 1 && (result || warnings->count))
		print_outcome(*name, result ? "was not exported" : "was exported with warnings");
	analysis_free(analysis);
	return status;
}

int export_parquet_folder(const struct command_options *options)
{
	const volatile sig_atomic_t *stop = console_catch_interrupt();
	struct error error = { 0 };
	int status = STATUS_DONE;
	int result = strlen(options->output_path) < PATH_MAX / 2
			     ? make_folder(options->output_path, &error)
			     : error_set(&error, ENAMETOOLONG, "the name after -o is too long");

	if (result)
		return console_finish(NULL, false, result, &error);
	for (size_t i = 0; i < options->analysis.name_count; i++) {
		int own =
			*stop ? STATUS_FAILED : export_trace(options, &options->analysis.names[i]);

		if (status != STATUS_FAILED && own != STATUS_DONE)
			status = own;
	}
	return status;
}
