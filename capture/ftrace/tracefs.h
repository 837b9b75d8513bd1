/* Finds tracefs, and looks after the instances that iocaps have made in it. */
#pragma once

#include "capture/targets.h"

#define INSTANCE_NAME_BYTES 200

/* `path` is where tracefs or debugfs is mounted, or NULL to look. This never mounts anything. */
int tracefs_locate(const char *path, struct error *error);
/* Explains why `doing` ("create an instance") failed with errno `code`, and yields -code. */
int tracefs_failure(struct error *error, int code, const char *doing);
/* The CPU numbers that may ever record, offline ones included, run from 0 to one below this. */
size_t tracefs_cpu_count(void);

/* "iocap-PID-ATTEMPT+sda+sdb". */
void instance_name(char name[static INSTANCE_NAME_BYTES], int attempt,
		   const struct targets *targets);
/* Removes those whose iocap has died. Returns how many. */
int instances_remove_stale(void);
/* Switches off those that trace any of the targets, at which their iocaps end. Returns how many. */
int instances_stop(const struct targets *targets);
