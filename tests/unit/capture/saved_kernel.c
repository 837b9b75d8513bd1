#include "tests/unit/capture/saved_kernel.h"

#include <stdio.h>
#include <stdlib.h>

#define MAX_BYTES (256 * 1024)

uint8_t *saved_file(const char *kernel, const char *name, size_t *size)
{
	uint8_t *bytes = calloc(1, MAX_BYTES + 1);
	char path[128];
	FILE *stream;

	snprintf(path, sizeof(path), "tests/data/subbuffers/%s/%s", kernel, name);
	stream = fopen(path, "r");
	if (!stream || !bytes)
		abort();
	*size = fread(bytes, 1, MAX_BYTES, stream);
	fclose(stream);
	return bytes;
}

static void read_format(struct schema *schema, const char *kernel, const char *name,
			int (*take)(struct schema *, const char *, struct error *))
{
	struct error error;
	size_t size;
	char *text = (char *)saved_file(kernel, name, &size);

	if (take(schema, text, &error))
		abort();
	free(text);
}

struct schema *saved_schema(const char *kernel, bool plugs)
{
	struct schema *schema = calloc(1, sizeof(*schema));

	read_format(schema, kernel, "header_page", schema_read_header);
	for (const struct tracepoint *row = tracepoints; row->name; row++)
		if (row->action != EVENT_BOUNCE && row->action != EVENT_SLEEP &&
		    (plugs || !strstr(row->name, "plug")))
			read_format(schema, kernel, row->name, schema_add);
	return schema;
}
