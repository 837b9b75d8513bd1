#include "render/report.h"

static int write_piece(const char *bytes, size_t length, void *output)
{
	output_write(output, bytes, length);
	return 0;
}

int render_json(struct output *output, const json_t *root)
{
	if (json_dump_callback(root, write_piece, output, JSON_INDENT(2) | JSON_REAL_PRECISION(12)))
		return -ENOMEM;
	output_string(output, "\n");
	return 0;
}
