#include "base/warnings.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

static void count_repeat(struct warning *summary)
{
	snprintf(summary->message, sizeof(summary->message), "%" PRIu64 " more of this kind",
		 ++summary->repeats);
}

void warnings_add(struct warnings *warnings, const char *kind, const char *format, ...)
{
	struct warning *warning;
	size_t alike = 0;
	va_list arguments;

	for (warning = warnings->list; warning < warnings->list + warnings->count; warning++) {
		if (strcmp(warning->kind, kind) != 0)
			continue;
		if (++alike > MAX_WARNINGS_OF_A_KIND) {
			count_repeat(warning);
			return;
		}
	}
	if (warnings->count == MAX_WARNINGS) {
		count_repeat(warning - 1);
		return;
	}
	warnings->count++;
	*warning = (struct warning){ .kind = kind };
	if (alike == MAX_WARNINGS_OF_A_KIND) {
		count_repeat(warning);
		return;
	}
	va_start(arguments, format);
	vsnprintf(warning->message, sizeof(warning->message), format, arguments);
	va_end(arguments);
	text_sanitize(warning->message, sizeof(warning->message), warning->message,
		      strlen(warning->message));
	if (warnings->edit)
		warnings->edit(warning);
}

void warnings_move(struct warnings *warnings, struct warnings *from)
{
	for (size_t i = 0; i < from->count && warnings->count < MAX_WARNINGS; i++) {
		if (warnings->edit)
			warnings->edit(&from->list[i]);
		warnings->list[warnings->count++] = from->list[i];
	}
	from->count = 0;
}

bool warnings_have(const struct warnings *warnings, const char *kind)
{
	for (size_t i = 0; i < warnings->count; i++)
		if (!strcmp(warnings->list[i].kind, kind))
			return true;
	return false;
}
