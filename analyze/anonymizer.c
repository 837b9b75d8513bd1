#include "analyze/anonymizer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "analyze/party.h"
#include "analyze/stats/distinct.h"
#include "base/array.h"
#include "base/text.h"
#include "formats/context/fields.h"
#include "formats/events/side_event.h"

#define LEFT_OUT "(left out by --anonymize)"
#define MAX_PAYLOAD_BYTES (sizeof(struct side_event) + MAX_SIDE_TEXT_BYTES)

struct anonymizer {
	uint64_t key;
	struct string_pool strings;
	struct event *events;
	uint8_t *payloads;
	size_t event_capacity, payload_capacity;
};

struct stand_in {
	char text[MAX_SIDE_TEXT_BYTES];
};

typedef struct stand_in stand_in_maker(const struct anonymizer *anonymizer, const char *name);

/* Without a key, anyone could look up the stand-in of a common name. */
struct anonymizer *anonymizer_create(void)
{
	struct anonymizer *anonymizer = calloc(1, sizeof(*anonymizer));
	FILE *file = fopen("/etc/machine-id", "re");
	char id[64];

	if (anonymizer && file && fgets(id, sizeof(id), file))
		anonymizer->key = hash_string(id);
	if (file)
		fclose(file);
	return anonymizer;
}

void anonymizer_free(struct anonymizer *anonymizer)
{
	if (!anonymizer)
		return;
	string_pool_free(&anonymizer->strings);
	free(anonymizer->events);
	free(anonymizer->payloads);
	free(anonymizer);
}

/* The context files hold names that were sanitized, and the trace holds them raw. */
static struct stand_in for_word(const struct anonymizer *anonymizer, const char *kind,
				const char *name, size_t length)
{
	struct stand_in stand_in;
	uint64_t hash;

	text_sanitize(stand_in.text, sizeof(stand_in.text), name, length);
	hash = distinct_hash(distinct_hash(hash_string(stand_in.text) ^ anonymizer->key) +
			     anonymizer->key);
	snprintf(stand_in.text, sizeof(stand_in.text), "%s-%08x", kind, (unsigned)(hash >> 32));
	return stand_in;
}

/* The findings know the kernel's own threads by name, and those names tell nothing private. */
static struct stand_in for_process(const struct anonymizer *anonymizer, const char *name)
{
	size_t length = strnlen(name, PROCESS_NAME_BYTES - 1);
	struct stand_in own = { "" };

	memcpy(own.text, name, length);
	if (!length || party_kind_of(own.text) != PARTY_PROCESS)
		return own;
	return for_word(anonymizer, "proc", name, length);
}

/* This is a program's name, or a role such as "postgres: checkpointer". */
static struct stand_in for_command(const struct anonymizer *anonymizer, const char *command)
{
	const char *role = strstr(command, ": ");
	char program[PROCESS_NAME_BYTES];
	struct stand_in stand_in;

	if (!role)
		return for_process(anonymizer, command);
	snprintf(program, sizeof(program), "%.*s", (int)(role - command), command);
	stand_in = for_process(anonymizer, program);
	snprintf(strchr(stand_in.text, '\0'), 32, ": %.16s",
		 for_word(anonymizer, "role", role, strlen(role)).text);
	return stand_in;
}

/* Each part is replaced by itself, so that files in one folder still share it. */
static struct stand_in for_parts(const struct anonymizer *anonymizer, const char *kind,
				 const char *path)
{
	struct stand_in stand_in = { "" };
	char *at = stand_in.text, *end = at + sizeof(stand_in.text) - 32;

	while (*path && at < end) {
		size_t length = strcspn(path, "/");

		at = length ? stpcpy(at, for_word(anonymizer, kind, path, length).text)
			    : stpcpy(at, "/");
		path += MAX(length, 1);
	}
	return stand_in;
}

static struct stand_in for_file(const struct anonymizer *anonymizer, const char *path)
{
	return for_parts(anonymizer, "file", path);
}

static struct stand_in for_cgroup(const struct anonymizer *anonymizer, const char *path)
{
	return for_parts(anonymizer, "cgroup", path);
}

static struct stand_in for_other(const struct anonymizer *anonymizer, const char *name)
{
	return for_word(anonymizer, "name", name, strlen(name));
}

static struct stand_in for_sentence(const struct anonymizer *anonymizer, const char *text)
{
	(void)anonymizer;
	(void)text;
	return (struct stand_in){ LEFT_OUT };
}

/* A key that cannot be replaced is removed, so that a lack of memory leaks nothing. */
static void replace(const struct anonymizer *anonymizer, json_t *object, const char *key,
		    stand_in_maker *make)
{
	const char *name = field_string(object, key);

	if (*name && json_object_set_new(object, key, json_string(make(anonymizer, name).text)))
		json_object_del(object, key);
}

void anonymize_record(void *anonymizer, json_t *record)
{
	bool is_cgroup = !strcmp(field_string(record, "type"), "cgroup");
	json_t *member;
	size_t i;

	replace(anonymizer, record, "host", for_other);
	replace(anonymizer, record, "user", for_other);
	replace(anonymizer, record, "name", for_process);
	replace(anonymizer, record, "command", for_command);
	replace(anonymizer, record, "cgroup", for_cgroup);
	replace(anonymizer, record, "path", is_cgroup ? for_cgroup : for_file);
	replace(anonymizer, record, "text", for_sentence);
	json_object_del(record, "command_line");
	json_array_foreach(json_object_get(record, "devices"), i, member)
		replace(anonymizer, member, "mapper_name", for_other);
	json_array_foreach(json_object_get(record, "swaps"), i, member)
		replace(anonymizer, member, "path", for_file);
}

static const char *keep(struct anonymizer *anonymizer, stand_in_maker *make, const char *name)
{
	return name ? string_pool_add(&anonymizer->strings, make(anonymizer, name).text) : NULL;
}

/* Returns the place of the cgroup in the event's body, or NULL if it has none. */
static const char **body_cgroup(struct side_event *side)
{
	if (side->kind == SIDE_BIO)
		return &side->bio.cgroup;
	if (side->kind == SIDE_DIRTY_PAUSE)
		return &side->pause.cgroup;
	if (side->kind == SIDE_FSYNC_BEGIN || side->kind == SIDE_FSYNC_END ||
	    (side->kind >= SIDE_WRITEBACK_PASS && side->kind <= SIDE_DIRTY_PAGE))
		return &side->file.cgroup;
	return NULL;
}

/* Returns the length of the payload. */
static size_t anonymize_side_event(struct anonymizer *anonymizer, const struct event *event,
				   uint8_t *payload)
{
	struct side_event side = side_event_of(event);
	const char **cgroup = body_cgroup(&side);
	char *text = (char *)payload + sizeof(side);
	const char *end;

	if (side.kind == SIDE_START || side.kind == SIDE_WRITEBACK_PASS)
		end = stpcpy(text, side.text);
	else if (side.kind == SIDE_KERNEL_MESSAGE)
		end = stpcpy(text, LEFT_OUT);
	else
		end = stpcpy(text, for_file(anonymizer, side.text).text);
	memcpy(side.thread.name, for_process(anonymizer, side.thread.name).text,
	       PROCESS_NAME_BYTES);
	side.thread.name[PROCESS_NAME_BYTES - 1] = '\0';
	side.thread.cgroup = keep(anonymizer, for_cgroup, side.thread.cgroup);
	if (cgroup)
		*cgroup = keep(anonymizer, for_cgroup, *cgroup);
	memcpy(payload, &side, sizeof(side));
	return end + 1 - (const char *)payload;
}

static size_t anonymize_payload(struct anonymizer *anonymizer, const struct event *event,
				uint8_t *payload)
{
	char name[PROCESS_NAME_BYTES] = "";

	if (event->kind == EVENT_MESSAGE)
		return stpcpy((char *)payload, LEFT_OUT) - (char *)payload;
	if (event->kind != EVENT_PROCESS)
		return anonymize_side_event(anonymizer, event, payload);
	if (event->payload_bytes)
		memcpy(name, event->payload, MIN(event->payload_bytes, sizeof(name) - 1));
	memset(payload, 0, PROCESS_NAME_BYTES + 1);
	memccpy(payload, for_process(anonymizer, name).text, 0, PROCESS_NAME_BYTES);
	return PROCESS_NAME_BYTES;
}

static bool holds_names(const struct event *event)
{
	return event->kind == EVENT_PROCESS || event->kind == EVENT_MESSAGE ||
	       event->kind >= EVENT_FIRST_SIDE_KIND;
}

const struct event *anonymize_events(struct anonymizer *anonymizer, const struct event *events,
				     size_t count)
{
	size_t named = 0;
	uint8_t *payload;

	for (size_t i = 0; i < count; i++)
		named += holds_names(&events[i]);
	if (array_reserve(anonymizer->events, anonymizer->event_capacity, count) ||
	    array_reserve(anonymizer->payloads, anonymizer->payload_capacity,
			  named * MAX_PAYLOAD_BYTES))
		return NULL;
	payload = anonymizer->payloads;
	for (size_t i = 0; i < count; i++) {
		struct event *copy = &anonymizer->events[i];

		*copy = events[i];
		if (!holds_names(copy))
			continue;
		copy->payload_bytes = anonymize_payload(anonymizer, &events[i], payload);
		copy->payload = payload;
		payload += copy->payload_bytes;
	}
	return anonymizer->events;
}

static int anonymize_list(struct anonymizer *anonymizer, struct filter_list *list,
			  stand_in_maker *make, struct error *error)
{
	for (unsigned i = 0; i < list->count; i++) {
		if (strpbrk(list->values[i], "*?["))
			return error_set(error, EINVAL,
					 "the pattern '%s' cannot match names that --anonymize has "
					 "replaced; give each name in full",
					 list->values[i]);
		list->values[i] = keep(anonymizer, make, list->values[i]);
		if (!list->values[i])
			return -ENOMEM;
	}
	return 0;
}

int anonymize_filter(struct anonymizer *anonymizer, struct filter *filter, struct error *error)
{
	return anonymize_list(anonymizer, &filter->names, for_process, error)
		       ?: anonymize_list(anonymizer, &filter->cgroups, for_cgroup, error);
}

void anonymize_warning(struct warning *warning)
{
	static const char *const about_files[] = {
		"context-",  "damaged",     "duplicate-events", "missing-",   "out-of-order",
		"truncated", "passed-over", "several-captures", "side-stream"
	};

	for (size_t i = 0; i < ARRAY_SIZE(about_files); i++)
		if (!strncmp(warning->kind, about_files[i], strlen(about_files[i])))
			strcpy(warning->message, "the details may hold names; run again without "
						 "--anonymize to see them");
}
