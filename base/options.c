#include "base/options.h"

#include <getopt.h>
#include <stdarg.h>
#include <string.h>

#include "base/text.h"

#define MAX_OPTIONS 96
#define HELP_KEY 0x7fff
#define HELP_COLUMN 30

/* Every group's flags in one list, and in getopt_long's two forms. */
struct parser {
	const struct option_spec *specs[MAX_OPTIONS];
	const struct option_group *groups[MAX_OPTIONS];
	size_t count;
	struct option long_forms[MAX_OPTIONS + 2];
	char short_forms[2 * MAX_OPTIONS + 3];
};

static void parser_build(struct parser *parser, const struct option_group *groups, size_t count)
{
	struct option *long_form = parser->long_forms;
	char *short_form = stpcpy(parser->short_forms, ":");

	for (const struct option_group *group = groups; group < groups + count; group++) {
		for (const struct option_spec *spec = group->specs;
		     spec->key && parser->count < MAX_OPTIONS; spec++) {
			/* Long forms answer with their row, so groups may reuse keys. */
			int row = OPTION_LONG_ONLY + (int)parser->count;

			parser->specs[parser->count] = spec;
			parser->groups[parser->count++] = group;
			if (spec->name)
				*long_form++ =
					(struct option){ spec->name, !!spec->argument, NULL, row };
			if (spec->key < OPTION_LONG_ONLY)
				short_form += sprintf(short_form, "%c%s", spec->key,
						      spec->argument ? ":" : "");
		}
	}
	*long_form = (struct option){ "help", no_argument, NULL, HELP_KEY };
}

static int parser_row(const struct parser *parser, int answer)
{
	for (size_t row = 0; row < parser->count; row++)
		if (answer < OPTION_LONG_ONLY ? parser->specs[row]->key == answer
					      : answer == OPTION_LONG_ONLY + (int)row)
			return (int)row;
	return -1;
}

static void print_option(const struct option_spec *spec)
{
	int width = spec->key < OPTION_LONG_ONLY
			    ? printf("  -%c%s", spec->key, spec->name ? ", " : "")
			    : printf("      ");

	if (spec->name)
		width += printf("--%s", spec->name);
	if (spec->argument)
		width += printf(" %s", spec->argument);
	if (width > HELP_COLUMN - 2)
		printf("\n%*s%s\n", HELP_COLUMN, "", spec->help);
	else
		printf("%*s%s\n", HELP_COLUMN - width, "", spec->help);
}

static int print_help(const struct parser *parser, const struct command_help *help)
{
	printf("Usage: %s %s\n\n%s\n\nOptions:\n", help->name, help->usage, help->summary);
	for (size_t row = 0; row < parser->count; row++)
		print_option(parser->specs[row]);
	print_option(&(struct option_spec){ HELP_KEY, "help", NULL, "show this help" });
	printf("\nExamples:\n%s", help->examples);
	return fflush(stdout) ? STATUS_FAILED : STATUS_DONE;
}

int usage_error(const struct command_help *help, const char *format, ...)
{
	char message[sizeof(struct error)];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	text_sanitize(message, sizeof(message), message, strlen(message));
	fprintf(stderr, "%s: %s\nTry '%s --help'.\n", help->name, message, help->name);
	return STATUS_USAGE;
}

static int unknown_option(const struct parser *parser, const struct command_help *help,
			  const char *typed)
{
	char name[64];
	struct suggestion suggestion = { name };
	int row = parser_row(parser, optopt);

	if (row >= 0)
		return usage_error(help, "--%s takes no value", parser->specs[row]->name);
	if (optopt && optopt < OPTION_LONG_ONLY)
		return usage_error(help, "unknown option '-%c'", optopt);
	snprintf(name, sizeof(name), "%.*s", (int)strcspn(typed + 2, "="), typed + 2);
	for (const struct option *known = parser->long_forms; known->name; known++)
		suggestion_offer(&suggestion, known->name);
	if (suggestion.best)
		return usage_error(help, "unknown option '--%s'; did you mean '--%s'?", name,
				   suggestion.best);
	return usage_error(help, "unknown option '--%s'", name);
}

static int apply(const struct parser *parser, int answer, const struct command_help *help)
{
	int row = parser_row(parser, answer);
	const struct option_spec *spec = parser->specs[row];
	const struct option_group *group = parser->groups[row];
	struct error error = { 0 };
	int result = group->apply(group->settings, spec->key, optarg, &error);

	if (result >= 0)
		return STATUS_DONE;
	if (answer < OPTION_LONG_ONLY)
		return usage_error(help, "-%c: %s", answer, error_message(&error, result));
	return usage_error(help, "--%s: %s", spec->name, error_message(&error, result));
}

int options_parse(int argc, char **argv, const struct command_help *help,
		  const struct option_group *groups, size_t group_count, int *status)
{
	struct parser parser = { 0 };
	int answer;

	parser_build(&parser, groups, group_count);
	optind = 0;
	*status = STATUS_DONE;
	while ((answer = getopt_long(argc, argv, parser.short_forms, parser.long_forms, NULL)) !=
	       -1) {
		if (answer == HELP_KEY || (answer == '?' && optopt == 'h')) {
			*status = print_help(&parser, help);
			return 0;
		}
		if (answer == ':')
			*status = usage_error(help, "%s needs a value", argv[optind - 1]);
		else if (answer == '?')
			*status = unknown_option(&parser, help, argv[optind - 1]);
		else
			*status = apply(&parser, answer, help);
		if (*status)
			return 0;
	}
	return optind;
}

int option_choice(const char *word, const char *const *choices, struct error *error)
{
	struct suggestion suggestion = { word };
	char list[512] = "";
	size_t used = 0;

	for (int i = 0; choices[i]; i++) {
		if (!strcasecmp(word, choices[i]))
			return i;
		suggestion_offer(&suggestion, choices[i]);
		if (used < sizeof(list))
			used += snprintf(list + used, sizeof(list) - used, "%s%s", i ? ", " : "",
					 choices[i]);
	}
	if (suggestion.best)
		return error_set(error, EINVAL, "'%s' is not one of %s; did you mean '%s'?", word,
				 list, suggestion.best);
	return error_set(error, EINVAL, "'%s' is not one of %s", word, list);
}
