#include <fcntl.h>
#include <malloc.h>
#include <unistd.h>

#include "capture/ftrace/instance.h"
#include "capture/network/network.h"
#include "capture/session.h"
#include "capture/system/console.h"

/* Chunks are allocated and freed constantly, so trimming the heap would cost page faults. */
#define KEPT_FREE_BYTES (16 * 1024 * 1024)

static int kill_captures(const struct targets *targets)
{
	int removed = instances_remove_stale(), stopped = instances_stop(targets);

	console_print("Stopped %d running iocap%s, and cleaned up after %d killed.", stopped,
		      stopped == 1 ? "" : "s", removed);
	return STATUS_DONE;
}

static int run_listener(const struct settings *settings)
{
	return listener_run(&(struct listener_options){ settings->folder, settings->bind,
							settings->port, settings->duration_ns,
							settings->max_storage_bytes });
}

static int run_on_devices(const struct settings *settings)
{
	struct targets targets = { open("/", O_PATH | O_DIRECTORY | O_CLOEXEC) };
	struct error error = { 0 };
	int result = 0, status;

	for (size_t i = 0; !result && i < settings->device_count; i++)
		result = targets_add_path(&targets, settings->devices[i], settings->stack, &error);
	result = result ?: tracefs_locate(settings->tracefs, &error);
	if (result)
		status = console_fail(&error, result);
	else if (settings->mode == MODE_KILL)
		status = kill_captures(&targets);
	else
		status = supervise_capture(settings, &targets);
	targets_free(&targets);
	close(targets.root);
	return status;
}

/* If descriptor 0, 1 or 2 were closed, a trace file would take its number and get our messages. */
static void fill_standard_descriptors(void)
{
	int fd;

	while ((fd = open("/dev/null", O_RDONLY)) >= 0 && fd <= STDERR_FILENO)
		continue;
	close(fd);
}

int main(int argc, char **argv)
{
	struct settings settings;
	int status;

	fill_standard_descriptors();
#ifdef M_TRIM_THRESHOLD
	mallopt(M_TRIM_THRESHOLD, KEPT_FREE_BYTES);
#endif
	if (settings_parse(&settings, argc, argv, &status))
		status = settings.mode == MODE_LISTEN ? run_listener(&settings)
						      : run_on_devices(&settings);
	settings_free(&settings);
	return status;
}
