#include "capture/context/procfs.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#define MAX_PROGRAM_BYTES 24
#define PROGRAM_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

/* Each list ends with NULL. */
static const char *const postgres_roles[] = {
	"archiver",
	"autovacuum launcher",
	"autovacuum worker",
	"background writer",
	"checkpointer",
	"io worker",
	"logger",
	"logical replication",
	"parallel worker",
	"slotsync worker",
	"startup",
	"stats collector",
	"walreceiver",
	"walsender",
	"walsummarizer",
	"walwriter",
	NULL,
};

/* Redis and Valkey put these after their name and a hyphen. */
static const char *const redis_roles[] = { "rdb-bgsave", "aof-rewrite", NULL };

static const char *const role_words[] = {
	"archiver", "background", "backup",    "cache",  "checkpointer", "cleaner", "compactor",
	"flusher",  "indexer",    "loader",    "logger", "manager",      "master",  "pool",
	"process",  "reader",     "scheduler", "worker", "writer",       NULL,
};

/* The phrase of the list that the text begins with, as whole words, or NULL. */
static const char *leading_phrase(const char *text, const char *const *phrases)
{
	for (; *phrases; phrases++) {
		size_t length = strlen(*phrases);

		if (!strncmp(text, *phrases, length) && (!text[length] || text[length] == ' '))
			return *phrases;
	}
	return NULL;
}

/* A backend's title is "USER DATABASE HOST(PORT) ACTIVITY", or has "[local]" for the host. */
static bool names_a_client(const char *text)
{
	const char *port = strchr(text, '(');

	return strstr(text, " [local]") || (port && isdigit((unsigned char)port[1]));
}

/* Where cluster_name is set, as on Debian, the title is "postgres: 15/main: checkpointer". */
static const char *postgres_role(const char *text)
{
	const char *role = leading_phrase(text, postgres_roles), *colon = strstr(text, ": ");

	if (!role && colon)
		role = leading_phrase(colon + 2, postgres_roles);
	if (names_a_client(text) && (!role || strcmp(role, "walsender") != 0))
		return "backend";
	return role;
}

static void append_role_words(const char *text, char role[static ROLE_BYTES])
{
	size_t length = strlen(role);
	const char *word;

	while ((word = leading_phrase(text, role_words)) &&
	       length + 1 + strlen(word) < ROLE_BYTES) {
		length += (size_t)snprintf(role + length, ROLE_BYTES - length, " %s", word);
		text += strlen(word);
		text += *text == ' ';
	}
}

void role_from_title(const char *title, char role[static ROLE_BYTES])
{
	int length = (int)strspn(title, PROGRAM_CHARACTERS);
	const char *rest = title + length, *hyphen = memchr(title, '-', (size_t)length), *found;

	role[0] = '\0';
	if (!length || length > MAX_PROGRAM_BYTES)
		return;
	if (hyphen && leading_phrase(hyphen + 1, redis_roles)) {
		snprintf(role, ROLE_BYTES, "%.*s", length, title);
	} else if (!strncmp(title, "postgres: ", strlen("postgres: "))) {
		if ((found = postgres_role(rest + 2)))
			snprintf(role, ROLE_BYTES, "postgres: %s", found);
	} else if (!strncmp(rest, ": ", 2) && leading_phrase(rest + 2, role_words)) {
		snprintf(role, ROLE_BYTES, "%.*s:", length, title);
		append_role_words(rest + 2, role);
	}
}
