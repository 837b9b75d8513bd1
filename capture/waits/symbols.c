/* Names the frames of kernel stacks, from /proc/kallsyms. */
#include <stdlib.h>

#include "base/array.h"
#include "capture/ftrace/subbuffer.h"
#include "capture/system/sysroot.h"
#include "capture/waits/machine.h"

/* No function is this long, so an address that far past a symbol is in unlisted code. */
#define MAX_FUNCTION_BYTES (64 * 1024)
#define LINE_BYTES 1024

struct symbol {
	uint64_t address;
	size_t name_at;
};

/* A stack begins with the code that records it. */
static const char *const tracing_prefixes[] = {
	"trace_event_", "__traceiter_", "event_trigger", "stacktrace_", "__event_trigger", "trace_",
};

/* Reads up to the next function, and returns its name within `line`, or NULL at the end. */
static char *next_function(FILE *stream, char line[static LINE_BYTES], uint64_t *address)
{
	while (stream && fgets_unlocked(line, LINE_BYTES, stream)) {
		char *rest = strchr(line, ' ');

		if (!rest || !rest[1] || !strchr("tTwW", rest[1]) || rest[2] != ' ' ||
		    !strncmp(rest + 3, "__pfx_", strlen("__pfx_")))
			continue;
		*address = strtoull(line, NULL, 16);
		return rest + 3;
	}
	return NULL;
}

bool symbols_are_readable(int root)
{
	FILE *stream = sysroot_open_stream(root, "proc/kallsyms");
	char line[LINE_BYTES];
	uint64_t address = 0;

	next_function(stream, line, &address);
	if (stream)
		fclose(stream);
	return address;
}

/* The compiler names a function's parts and copies NAME.cold, NAME.isra.0 and so on. */
static size_t bare_length(const char *name)
{
	return strcspn(name, ".+ \t\n");
}

static int compare_symbols(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	return COMPARE(a->address, b->address) ?: COMPARE(a->name_at, b->name_at);
}

/* The kernel's own symbols come in order, and only the modules' need sorting. */
static void sort(struct symbols *symbols)
{
	struct symbol *list = symbols->list;
	size_t sorted = 1;

	while (sorted < symbols->count && list[sorted - 1].address <= list[sorted].address)
		sorted++;
	for (size_t i = sorted; i < symbols->count; i++)
		while (sorted && list[sorted - 1].address > list[i].address)
			sorted--;
	if (sorted < symbols->count)
		qsort(list + sorted, symbols->count - sorted, sizeof(*list), compare_symbols);
}

static void load(struct symbols *symbols)
{
	FILE *stream = sysroot_open_stream(symbols->root, "proc/kallsyms");
	char line[LINE_BYTES], *name;
	uint64_t address;

	symbols->is_loaded = true;
	while ((name = next_function(stream, line, &address))) {
		size_t length = bare_length(name);

		if (array_reserve(symbols->list, symbols->capacity, symbols->count + 1) ||
		    array_reserve(symbols->names, symbols->names_capacity,
				  symbols->names_bytes + length + 1)) {
			symbols->count = 0; /* Part of the table would give wrong names. */
			break;
		}
		symbols->list[symbols->count++] = (struct symbol){ address, symbols->names_bytes };
		memcpy(symbols->names + symbols->names_bytes, name, length);
		symbols->names_bytes += length + 1;
	}
	if (stream)
		fclose(stream);
	sort(symbols);
}

static const char *name_of(const struct symbols *symbols, uint64_t address)
{
	size_t low = 0, high = symbols->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (symbols->list[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low || address - symbols->list[low - 1].address > MAX_FUNCTION_BYTES)
		return "?";
	return symbols->names + symbols->list[low - 1].name_at;
}

static bool is_tracing(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(tracing_prefixes); i++)
		if (!strncmp(name, tracing_prefixes[i], strlen(tracing_prefixes[i])))
			return true;
	return false;
}

struct frames {
	const char *list[MAX_STACK_FRAMES];
	size_t depth;
};

static void add_frame(struct symbols *symbols, struct frames *frames, const char *name)
{
	if (frames->depth < MAX_STACK_FRAMES && (frames->depth || !is_tracing(name)) &&
	    (frames->list[frames->depth] = string_pool_add(&symbols->pool->names, name)))
		frames->depth++;
}

static const struct stack *intern(struct symbols *symbols, const struct frames *frames)
{
	if (!frames->depth || symbols->pool->stacks.count >= MAX_POOLED)
		return NULL;
	return stack_pool_add(symbols->pool, frames->list, frames->depth);
}

static uint64_t address_at(const uint8_t *addresses, size_t index, size_t long_bytes)
{
	return long_bytes == sizeof(uint64_t) ? load_host64(addresses + index * long_bytes)
					      : load_host32(addresses + index * long_bytes);
}

const struct stack *symbols_stack(struct symbols *symbols, const uint8_t *addresses, size_t count,
				  size_t long_bytes)
{
	const struct stack *stack;
	struct frames frames;
	uint64_t hash = count;

	for (size_t i = 0; i < count; i++)
		hash = hash_frame(hash, address_at(addresses, i, long_bytes));
	stack = map_get(&symbols->stacks, hash);
	if (likely(stack))
		return stack;
	if (!symbols->is_loaded)
		load(symbols);
	/* A call can be a function's last instruction, so its return address is one too far. */
	frames.depth = 0;
	for (size_t i = 0; i < count && symbols->count; i++)
		add_frame(symbols, &frames,
			  name_of(symbols, address_at(addresses, i, long_bytes) - 1));
	stack = intern(symbols, &frames);
	if (symbols->stacks.count >= MAX_POOLED)
		map_free(&symbols->stacks, NULL);
	if (stack)
		map_put(&symbols->stacks, hash, (void *)stack);
	return stack;
}

/* A line reads "[<0>] xlog_wait_on_iclog+0x113/0x140 [xfs]". */
const struct stack *symbols_stack_of_thread(struct symbols *symbols, uint32_t pid)
{
	char text[8192], *rest = text, *line;
	struct frames frames = { 0 };

	sysroot_read(symbols->root, text, sizeof(text), "proc/%u/task/%u/stack", pid, pid);
	while ((line = strsep(&rest, "\n")) && (line = strchr(line, ' '))) {
		line[1 + bare_length(line + 1)] = '\0';
		add_frame(symbols, &frames, line + 1);
	}
	return intern(symbols, &frames);
}

void symbols_free(struct symbols *symbols)
{
	free(symbols->list);
	free(symbols->names);
	map_free(&symbols->stacks, NULL);
	*symbols = (struct symbols){ symbols->root, symbols->pool };
}
