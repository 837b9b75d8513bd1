#include "formats/blktrace/attachment.h"

#include "formats/context/layout.h"
#include "formats/input.h"

/* To any other reader, this is the name of a thread. */
static const char signature[PROCESS_NAME_BYTES] = "iocap-file-1";

#define AT_OFFSET PROCESS_NAME_BYTES
#define AT_FLAGS (AT_OFFSET + sizeof(uint64_t))
#define AT_SUFFIX (AT_FLAGS + 1)
#define FLAG_LAST 1
#define STREAM_PREFIX ".events."

enum attachment_kind attachment_kind_of(const char *suffix)
{
	uint64_t cpu;

	for (int kind = 0; kind < CONTEXT_FILE_COUNT; kind++)
		if (!strcmp(suffix, context_suffixes[kind]))
			return kind == CONTEXT_META ? ATTACHMENT_META : ATTACHMENT_SIDE_FILE;
	if (strncmp(suffix, STREAM_PREFIX, strlen(STREAM_PREFIX)) != 0)
		return ATTACHMENT_UNKNOWN;
	suffix += strlen(STREAM_PREFIX);
	return suffix[strspn(suffix, "0123456789")] || parse_count(suffix, CPU_LIMIT - 1, &cpu)
		       ? ATTACHMENT_UNKNOWN
		       : ATTACHMENT_SIDE_STREAM;
}

size_t attachment_encode(uint8_t *target, const struct attachment_part *part)
{
	uint8_t *data = mempcpy(target + AT_SUFFIX, part->suffix, strlen(part->suffix) + 1);

	memcpy(target, signature, sizeof(signature));
	store_be64(target + AT_OFFSET, part->offset);
	target[AT_FLAGS] = part->is_last ? FLAG_LAST : 0;
	memcpy(data, part->data, part->length);
	return data + part->length - target;
}

bool attachment_decode(const uint8_t *bytes, size_t length, struct attachment_part *part)
{
	const uint8_t *end;

	if (length <= AT_SUFFIX || memcmp(bytes, signature, sizeof(signature)) != 0)
		return false;
	end = memchr(bytes + AT_SUFFIX, '\0', MIN(length - AT_SUFFIX, MAX_ATTACHMENT_SUFFIX_BYTES));
	if (!end)
		return false;
	end++;
	*part = (struct attachment_part){ (const char *)bytes + AT_SUFFIX,
					  load_be64(bytes + AT_OFFSET), end, bytes + length - end,
					  bytes[AT_FLAGS] & FLAG_LAST };
	return true;
}
