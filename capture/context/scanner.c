#include "capture/context/scanner.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "capture/system/process.h"
#include "capture/system/sysroot.h"

#define PERIOD_NS (250 * NS_PER_MS)
#define NEWEST_PERIOD_NS (20 * NS_PER_MS)
/* The scanner may use a tenth of one CPU. It saves up unused time, and starts with the most. */
#define TIME_PER_CPU_TIME 10
#define MAX_SAVED_CPU_NS (2 * NS_PER_S)
#define LAST_ROUND_NS (1500 * NS_PER_MS)

struct scan {
	const struct scanner_options *options;
	struct mounts mounts;
	struct file_table *table;
	struct holders *holders;
	int channel;
	int64_t saved_cpu_ns;
	int64_t settled_ns, settled_cpu_ns; /* both clocks, when `saved_cpu_ns` was updated */
	int64_t deadline_ns;                /* 0 until it is asked to stop */
};

static void pause_until(struct scan *scan, int64_t until_ns)
{
	if (!scan->deadline_ns && stop_channel_wait(scan->channel, -1, until_ns) == CHANNEL_CLOSED)
		scan->deadline_ns = clock_ns(CLOCK_MONOTONIC) + LAST_ROUND_NS;
}

static bool keep_to_cpu_budget(void *arg)
{
	int64_t now_ns = clock_ns(CLOCK_MONOTONIC), cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	struct scan *scan = arg;

	scan->saved_cpu_ns += (now_ns - scan->settled_ns) / TIME_PER_CPU_TIME;
	scan->saved_cpu_ns -= cpu_ns - scan->settled_cpu_ns;
	scan->saved_cpu_ns = MIN(scan->saved_cpu_ns, MAX_SAVED_CPU_NS);
	scan->settled_ns = now_ns;
	scan->settled_cpu_ns = cpu_ns;
	if (scan->saved_cpu_ns < 0)
		side_writer_write(scan->options->writer);
	pause_until(scan, now_ns - scan->saved_cpu_ns * TIME_PER_CPU_TIME);
	return !scan->deadline_ns || now_ns < scan->deadline_ns;
}

/* Returns true if there is more to do at once. */
static bool scan_round(struct scan *scan, int64_t now_ns)
{
	struct side_writer *writer = scan->options->writer;
	bool unfinished;

	if (side_writer_rotate(writer)) {
		mounts_read(&scan->mounts, scan->options->root, writer);
		file_table_repeat(scan->table);
		holders_forget(scan->holders);
	}
	file_table_begin_round(scan->table, now_ns);
	file_table_revisit(scan->table, keep_to_cpu_budget, scan);
	unfinished = holders_scan(scan->holders, now_ns, keep_to_cpu_budget, scan);
	side_writer_flush(writer);
	return unfinished;
}

/* A command such as cp can come and go between rounds. Looking for it uses only spare CPU time. */
static void await_round(struct scan *scan, int64_t round_ns)
{
	int64_t next_ns;

	while (!scan->deadline_ns && scan->saved_cpu_ns > MAX_SAVED_CPU_NS / 2 &&
	       (next_ns = clock_ns(CLOCK_MONOTONIC) + NEWEST_PERIOD_NS) < round_ns) {
		pause_until(scan, next_ns);
		holders_scan_newest(scan->holders);
		keep_to_cpu_budget(scan);
	}
	pause_until(scan, round_ns);
}

/* The last round is repeated, while time remains, for descriptors that were never read. */
static bool may_catch_up(const struct scan *scan)
{
	return holders_are_behind(scan->holders) && clock_ns(CLOCK_MONOTONIC) < scan->deadline_ns;
}

static void note_if_behind(const struct scan *scan)
{
	if (!holders_are_behind(scan->holders))
		return;
	side_writer_add(
		scan->options->writer,
		json_pack("{ss ss}", "type", "note", "text",
			  "The capture ended before iocap had seen every open file; the I/O "
			  "of the rest is in no known file. Capture for longer."));
	side_writer_flush(scan->options->writer);
}

static int run(const struct scanner_options *options, int channel)
{
	struct scan scan = {
		options, { options->devices }, .channel = channel, .saved_cpu_ns = MAX_SAVED_CPU_NS
	};
	bool last = false;

	scan.table = file_table_create(&(struct file_table_options){
		options->root, &scan.mounts, options->writer, options->start_wall_ns,
		DEFAULT_MAX_FILES, fiemap_read });
	scan.holders = holders_create(options->root, scan.table, options->writer);
	if (!scan.table || !scan.holders)
		return EXIT_FAILURE;
	mounts_read(&scan.mounts, options->root, options->writer);
	while ((!last || may_catch_up(&scan)) && !side_writer_failure(options->writer)) {
		int64_t now_ns = clock_ns(CLOCK_MONOTONIC);

		last = scan.deadline_ns;
		if (!scan_round(&scan, now_ns))
			await_round(&scan, now_ns + PERIOD_NS);
		keep_to_cpu_budget(&scan);
	}
	note_if_behind(&scan);
	return EXIT_SUCCESS;
}

/* Tracing stops when the last holder of a descriptor dies, and that must not be this child. */
static void close_inherited(const struct scanner_options *options, int channel)
{
	DIR *folder = opendir("/proc/self/fd");
	uint32_t number;

	while (next_numbered_entry(folder, &number)) {
		int fd = (int)number;

		if (fd != dirfd(folder) && fd != channel && fd != options->root &&
		    !side_writer_uses_descriptor(options->writer, fd))
			close(fd);
	}
	close_folder(folder);
}

int scanner_start(struct scanner *scanner, const struct scanner_options *options)
{
	sigset_t all, before;
	struct stop_channel channel;
	int result = stop_channel_open(&channel);
	pid_t pid;

	if (result)
		return result;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	pid = fork();
	if (!pid) {
		prctl(PR_SET_NAME, "iocap-files");
		close_inherited(options, channel.worker);
		_exit(run(options, channel.worker));
	}
	result = pid < 0 ? -errno : 0;
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (result) {
		stop_channel_free(&channel);
		return result;
	}
	close(channel.worker);
	*scanner = (struct scanner){ pid, channel.owner };
	return 0;
}

void scanner_ask_to_stop(const struct scanner *scanner)
{
	if (scanner->pid)
		stop_channel_shut(scanner->channel);
}

bool scanner_wait(struct scanner *scanner, int64_t deadline_ns)
{
	int status = 0;
	bool ended;

	if (!scanner->pid)
		return true;
	ended = stop_channel_wait(scanner->channel, -1, deadline_ns) == CHANNEL_CLOSED;
	if (ended)
		waitpid(scanner->pid, &status, 0);
	else
		kill(scanner->pid, SIGKILL);
	close(scanner->channel);
	scanner->pid = 0;
	return ended && !status;
}
