/*
 * For a pipe or a server, the outbox stands in for the capture's folder. The samplers write their
 * files into its memory, and so never wait for the sink, which sends on what is new.
 */
#pragma once

#include "capture/context/context.h"
#include "formats/blktrace/attachment.h"

struct outbox;

/* Returns NULL if memory runs out. */
struct outbox *outbox_create(void);
void outbox_free(struct outbox *outbox);

/* Neither of the output's functions may be called during outbox_send(). Writing to a file may. */
struct context_output outbox_context_output(struct outbox *outbox);

/* Calls `send` with each encoded part that is new, until it fails. A new file has an empty part. */
int outbox_send(struct outbox *outbox, int (*send)(void *arg, const uint8_t *part, size_t length),
		void *arg);
