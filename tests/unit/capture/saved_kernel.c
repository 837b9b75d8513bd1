#include "tests/unit/capture/saved_kernel.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define MAX_BYTES (256 * 1024)
#define VDA (254 << 20)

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

/* The saved file holds the formats one after another. */
static void add_source(struct translator *translator, const struct side_source *source,
		       const char *formats)
{
	char heading[64];
	const char *format;

	snprintf(heading, sizeof(heading), "name: %s\n", source->name);
	format = strstr(formats, heading);
	if (format && translator_add_source(translator, source, format))
		abort();
}

struct translator *saved_translator(const char *kernel,
				    void (*deliver)(void *arg, const struct side_event *event),
				    void *arg)
{
	static struct target vda = { VDA, VDA, 0, UINT64_MAX };
	static struct targets targets = { -1, .list = &vda, .count = 1 };
	struct translator *translator;
	char path[128];
	size_t size;
	char *formats = (char *)saved_file(kernel, "side-formats", &size);

	snprintf(path, sizeof(path), "tests/data/subbuffers/%s", kernel);
	close(targets.root);
	targets.root = open(path, O_PATH | O_CLOEXEC);
	translator = translator_create(&(struct translator_options){
		&targets, 1, sizeof(uint64_t), 1, true, .arg = arg, .deliver = deliver });
	add_source(translator, &stack_source, formats);
	for (const struct side_source *source = side_sources; source->name; source++)
		add_source(translator, source, formats);
	free(formats);
	return translator;
}
