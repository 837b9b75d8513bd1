/* What a file's name says about it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define SET_SUFFIX ".blktrace"

/* BASE.blktrace.CPU or BASE.CPU, either perhaps followed by .zst or .gz. */
struct member_name {
	size_t base_length;
	unsigned cpu;
	bool is_bare; /* it lacks .blktrace, so the name alone proves little */
	bool is_compressed;
};

bool member_name_parse(const char *name, struct member_name *member);

/* The length of NAME if this is NAME.meta.json or another of a capture's side files, or else 0. */
size_t side_file_base_length(const char *name);

/* Whether the kernel could have called a block device so: sda1, nvme0n1, dm-3. */
bool is_device_name(const char *name);

/* The part after the last slash. */
const char *last_component(const char *path);
