/* What one client sends to the listener: a new folder, with a file for each device and CPU. */
#pragma once

#include "capture/network/protocol.h"

struct deposit;

/* Makes the folder ADDRESS-YYYY-MM-DD-HH:MM:SS within `parent`. */
int deposit_open(struct deposit **deposit, const char *parent, const char *address,
		 struct error *error);
/* Tells the user what arrived. */
void deposit_free(struct deposit *deposit);

/* Checks the message, and makes its device's files if it is the first to name that. */
int deposit_accept(struct deposit *deposit, const struct message *message, struct error *error);
/* Stores some of the data that follows an accepted message. */
int deposit_write(struct deposit *deposit, const struct message *message, const void *bytes,
		  size_t length, struct error *error);
