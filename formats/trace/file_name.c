/* Tells from a file's name what part of a capture it is. */
#include <string.h>

#include "formats/context/layout.h"
#include "formats/events/codec.h"
#include "formats/trace/private.h"

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyz"

static bool strip_suffix(const char *name, size_t *length, const char *suffix)
{
	size_t suffix_length = strlen(suffix);

	if (*length <= suffix_length ||
	    memcmp(name + *length - suffix_length, suffix, suffix_length) != 0)
		return false;
	*length -= suffix_length;
	return true;
}

bool member_name_parse(const char *name, struct member_name *member)
{
	size_t length = strlen(name), digits;
	const char *dot;

	member->is_compressed =
		strip_suffix(name, &length, ".zst") || strip_suffix(name, &length, ".gz");
	dot = memrchr(name, '.', length);
	if (!dot || dot == name)
		return false;
	digits = strspn(dot + 1, DIGITS);
	if (!digits || dot + 1 + digits != name + length || (dot[1] == '0' && digits > 1))
		return false;
	member->cpu = 0;
	for (size_t i = 1; i <= digits && member->cpu < CPU_LIMIT; i++)
		member->cpu = member->cpu * 10 + (dot[i] - '0');
	member->base_length = dot - name;
	member->is_bare = !strip_suffix(name, &member->base_length, SET_SUFFIX);
	return member->cpu < CPU_LIMIT;
}

size_t side_file_base_length(const char *name)
{
	size_t length = strlen(name);
	struct member_name member;

	if (member_name_parse(name, &member) && member.is_bare &&
	    strip_suffix(name, &member.base_length, SIDE_STREAM_SUFFIX))
		return member.base_length;
	for (const char *const *suffix = context_suffixes; *suffix; suffix++)
		if (strip_suffix(name, &length, *suffix))
			return length;
	return 0;
}

bool is_device_name(const char *name)
{
	static const char *const lettered[] = { "sd", "vd", "xvd", "hd", "dasd" };
	static const char *const numbered[] = { "nvme",   "dm-", "md",    "loop", "nullb", "mmcblk",
						"nbd",    "rbd", "zram",  "ram",  "pmem",  "drbd",
						"bcache", "sr",  "ublkb", "zd" };

	for (size_t i = 0; i < ARRAY_SIZE(lettered); i++) {
		size_t at = strlen(lettered[i]), letters;

		if (strncmp(name, lettered[i], at) != 0)
			continue;
		letters = strspn(name + at, LETTERS);
		at += letters;
		return letters && letters <= 2 && !name[at + strspn(name + at, DIGITS)];
	}
	for (size_t i = 0; i < ARRAY_SIZE(numbered); i++) {
		size_t at = strlen(numbered[i]);

		if (!strncmp(name, numbered[i], at) && strspn(name + at, DIGITS))
			return !name[at + strspn(name + at, DIGITS "cnp")];
	}
	return false;
}

const char *last_component(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}
