/* iocap's command line. */
#pragma once

#include "capture/flight/recorder.h"

#define DEFAULT_BUFFER_COUNT 4

enum mode {
	MODE_CAPTURE,
	MODE_LISTEN,
	MODE_KILL,
};

enum destination {
	TO_FILES,
	TO_PIPE,
	TO_SERVER,
	TO_RING,
};

struct settings {
	enum mode mode;
	enum destination destination;
	char **command_line;  /* as typed; NULL-terminated */
	char *const *command; /* NULL, or NULL-terminated */
	char **devices;
	size_t device_count, device_capacity;
	bool stack, plugs, light, files, compress, waits;
	uint32_t stack_sampling; /* a power of two; 0 without --call-stacks */
	uint32_t mask;           /* of categories; 0 for everything */
	const char *tracefs;
	uint64_t buffer_kib; /* 0 to suit the machine */
	uint64_t buffer_count;
	int64_t duration_ns; /* 0 for no limit */
	uint64_t max_bytes;  /* 0 for no limit */
	char *folder;
	bool may_create_folder;
	const char *name; /* within the folder; NULL for the device's */
	const char *host, *bind;
	uint64_t port;
	uint64_t max_storage_bytes; /* 0 for the default */
	struct recorder_settings recorder;
};

/* Returns false, and sets `status`, if iocap should exit now. Call settings_free() either way. */
bool settings_parse(struct settings *settings, int argc, char **argv, int *status);
void settings_free(struct settings *settings);
