/* Sets up the side stream's ftrace instance with all that this kernel can give. */
#pragma once

#include "capture/ftrace/instance.h"
#include "capture/waits/translator.h"
#include "capture/waits/waits.h"

#define PROBE_BYTES 1024

/*
 * Writes the arguments of the kprobe on submit_bio_noacct, from the offsets in a file of BTF.
 * Returns -ENOENT if the file cannot be read, and -EPROTO if the kernel's types are not as we know
 * them.
 */
int bio_probe_describe(const char *btf_path, char arguments[static PROBE_BYTES],
		       struct bio_bits *bits);

struct side_setup {
	struct instance *instance;
	struct translator *translator;
	struct side_start start;
	char missing[MAX_SIDE_TEXT_BYTES]; /* sentences; empty if all can be recorded */
};

/* Only `arg` and `deliver` of `translating` are read. The caller frees the parts in any case. */
int side_setup(struct side_setup *setup, const struct waits_options *options,
	       struct translator_options translating, struct error *error);
