#include "analyze/party.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "formats/context/tasks.h"
#include "render/tree.h"

#define HEX_DIGITS "0123456789abcdef"
#define CONTAINER_ID_LENGTH 64
#define SHORT_ID_LENGTH 12 /* as `docker ps` and `crictl ps` show it */
#define SHORT_POD_LENGTH 8
#define MAX_PATH_BYTES 4096

/* The kernel cuts a thread's name at 15 bytes, so some of these patterns end early. */
static const struct {
	const char *pattern;
	enum party_kind kind;
} helper_threads[] = {
	{ "kworker/*", PARTY_WORKER },      { "flush-[0-9]*:*", PARTY_WORKER },
	{ "dmcrypt_write*", PARTY_WORKER }, { "kcryptd*", PARTY_WORKER },
	{ "sync", PARTY_WORKER },           { "jbd2/*", PARTY_JOURNAL },
	{ "xfsaild/*", PARTY_JOURNAL },     { "btrfs-transacti*", PARTY_JOURNAL },
	{ "f2fs_ckpt*", PARTY_JOURNAL },    { "f2fs_flush*", PARTY_JOURNAL },
	{ "md*_raid[0-9]*", PARTY_ARRAY },  { "md*_resync", PARTY_RESYNC },
	{ "md*_recover*", PARTY_RESYNC },   { "md*_reshape", PARTY_RESYNC },
	{ "kswapd[0-9]*", PARTY_SWAP },
};

void process_read_context(struct process *process, struct meta *meta, uint64_t clock_ns)
{
	const struct task *task = meta_task(meta, process->pid, clock_ns), *leader = NULL;

	if (!task)
		return;
	if (task->thread_group && task->thread_group != task->pid)
		leader = meta_task(meta, task->thread_group, clock_ns);
	process->thread_group = task->thread_group;
	process->program = leader ? leader->name : NULL;
	process->cgroup = task->cgroup;
	process->command = task->command || !leader ? task->command : leader->command;
}

struct process process_from_samples(struct meta *meta, uint32_t pid, uint64_t clock_ns)
{
	const struct task *task = meta_task(meta, pid, clock_ns);
	struct process process = { .pid = pid };

	if (task && task->name)
		text_sanitize(process.name, sizeof(process.name), task->name, strlen(task->name));
	process_read_context(&process, meta, clock_ns);
	return process;
}

enum party_kind party_kind_of(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(helper_threads); i++)
		if (name[0] == helper_threads[i].pattern[0] &&
		    !fnmatch(helper_threads[i].pattern, name, 0))
			return helper_threads[i].kind;
	return PARTY_PROCESS;
}

struct party party_from_process(const struct process *process)
{
	const char *name = process->program ?: process->name;
	struct party party = { "(unknown)", .kind = party_kind_of(name),
			       .is_known = process->pid || name[0] };

	if (!strncmp(name, "kworker/", strlen("kworker/")))
		name = "kworker";
	if (name[0])
		text_sanitize(party.name, sizeof(party.name), name, strlen(name));
	else if (process->pid)
		snprintf(party.name, sizeof(party.name), "pid %" PRIu32, process->pid);
	if (party.kind == PARTY_PROCESS) {
		party.cgroup = process->cgroup;
		party.command = process->command;
	}
	return party;
}

static uint64_t hash_more(uint64_t hash, const char *text)
{
	return hash * 0x9e3779b97f4a7c15 + hash_string(text);
}

static uint64_t name_key(const struct party *party)
{
	return hash_more(party->kind, party->name);
}

uint64_t party_key(const struct party *party)
{
	return hash_more(hash_more(name_key(party), party->cgroup ?: "/"), party->command ?: "");
}

const struct party *parties_find(struct parties *parties, const struct party *like)
{
	struct party *party = map_get(&parties->by_key, party_key(like));
	struct party *namesake = map_get(&parties->by_name, name_key(like));

	if (party)
		return party;
	/* A process that ended before any sample has no cgroup, and joins the first of its name. */
	if (namesake && !like->cgroup && !namesake->command)
		return namesake;
	party = map_get_or_add(&parties->by_key, party_key(like), sizeof(*party));
	if (!party)
		return NULL;
	*party = *like;
	party->index = parties->by_key.count - 1;
	return namesake || !map_put(&parties->by_name, name_key(like), party) ? party : NULL;
}

const struct party *parties_add_process(struct parties *parties, const struct process *process)
{
	struct party like = party_from_process(process);
	const struct party *party = parties_find(parties, &like);

	/* The party of a nameless process is not cached, because the trace may yet name it. */
	if (!process->name[0] && process->pid)
		return party;
	if (array_reserve(parties->by_process, parties->capacity, (size_t)process->index + 1))
		return NULL;
	parties->by_process[process->index] = party;
	return party;
}

void parties_free(struct parties *parties)
{
	free(parties->by_process);
	map_free(&parties->by_key, free);
	map_free(&parties->by_name, NULL);
	*parties = (struct parties){ 0 };
}

static void title_append(struct title *title, const char *text, size_t length)
{
	size_t used = strlen(title->text);

	text_sanitize(title->text + used, sizeof(title->text) - used, text, strnlen(text, length));
}

/* Returns the last run of 64 hexadecimal digits in the path, or NULL. */
static const char *find_container_id(const char *path)
{
	const char *id = NULL;

	while (*path) {
		size_t length = strspn(path, HEX_DIGITS);

		if (length == CONTAINER_ID_LENGTH)
			id = path;
		path += length ?: 1;
	}
	return id;
}

/* Kubernetes writes "/pod" or "-pod" before a pod's UID, according to its cgroup driver. */
static const char *find_pod_id(const char *path)
{
	const char *pod = strstr(path, "kubepods");

	while (pod && (pod = strstr(pod + 1, "pod")))
		if (strspn(pod + strlen("pod"), HEX_DIGITS) >= SHORT_POD_LENGTH)
			return pod + strlen("pod");
	return NULL;
}

/* systemd writes a dash within a unit's name as \x2d. */
static void append_unit(struct title *title, const char *name)
{
	static const char dash[] = "\\x2d";

	for (const char *escape; (escape = strstr(name, dash)); name = escape + strlen(dash)) {
		title_append(title, name, escape - name);
		title_append(title, "-", 1);
	}
	title_append(title, name, strlen(name));
}

/* A unit may have cgroups of its own beneath it, so the name starts at the last unit. */
static const char *find_last_unit(const char *path)
{
	const char *slash = strrchr(path, '/'), *last = slash && slash[1] ? slash + 1 : path;

	if (strchr(last, '.'))
		return last;
	for (const char *name = last; name > path; name--)
		if (name[-1] == '/' &&
		    (!fnmatch("*.service/*", name, 0) || !fnmatch("*.scope/*", name, 0)))
			return name;
	return last;
}

struct title cgroup_title(const char *path)
{
	const char *container = find_container_id(path), *pod = find_pod_id(path);
	struct title title = { "" };

	if (pod && container)
		snprintf(title.text, sizeof(title.text), "pod %.*s/%.*s", SHORT_POD_LENGTH, pod,
			 SHORT_ID_LENGTH, container);
	else if (pod)
		snprintf(title.text, sizeof(title.text), "pod %.*s", SHORT_POD_LENGTH, pod);
	else if (container)
		snprintf(title.text, sizeof(title.text), "%s %.*s",
			 strstr(path, "docker")   ? "docker"
			 : strstr(path, "libpod") ? "podman"
						  : "container",
			 SHORT_ID_LENGTH, container);
	else
		append_unit(&title, find_last_unit(path));
	return title;
}

static bool name_matches(const char *pattern, const char *name)
{
	return !strcmp(pattern, name) || !fnmatch(pattern, name, 0);
}

bool cgroup_matches(const char *pattern, const char *path)
{
	const char *container = find_container_id(path);
	char above[MAX_PATH_BYTES];

	if (!strcmp(pattern, "/") || (container && strlen(pattern) >= SHORT_ID_LENGTH &&
				      !strncmp(container, pattern, strlen(pattern))))
		return true;
	snprintf(above, sizeof(above), "%s", path);
	for (char *slash; (slash = strrchr(above, '/')); *slash = '\0')
		if (name_matches(pattern, above) || name_matches(pattern, above + 1) ||
		    name_matches(pattern, slash + 1) ||
		    name_matches(pattern, cgroup_title(above).text))
			return true;
	return false;
}

static struct title make_title(const char *name, const char *cgroup, const char *command)
{
	struct title title = { "" };

	title_append(&title, command ?: name, sizeof(title.text) / 2);
	if (cgroup && strcmp(cgroup, "/") != 0) {
		title_append(&title, " (", 2);
		title_append(&title, cgroup_title(cgroup).text, sizeof(title.text) / 2 - 4);
		title_append(&title, ")", 1);
	}
	return title;
}

struct title party_title(const struct party *party)
{
	return make_title(party->name, party->cgroup, party->command);
}

static struct title key_with(const char *key, const char *suffix)
{
	struct title whole;

	snprintf(whole.text, sizeof(whole.text), "%s_%s", key, suffix);
	return whole;
}

void party_put(json_t **object, const char *key, const struct party *party)
{
	tree_add(object, key, name_json(party ? party->name : NULL));
	tree_add(object, key_with(key, "cgroup").text, name_json(party ? party->cgroup : NULL));
	tree_add(object, key_with(key, "command").text, name_json(party ? party->command : NULL));
}

struct title party_title_at(const json_t *object, const char *key)
{
	return make_title(tree_find_string(object, key) ?: "",
			  tree_find_string(object, key_with(key, "cgroup").text),
			  tree_find_string(object, key_with(key, "command").text));
}
