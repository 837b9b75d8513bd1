#include "base/options.h"

#include <getopt.h>
#include <string.h>

#include "base/text.h"

#define MAX_OPTIONS 96
#define HELP_KEY 0x7fff
#define HELP_COLUMN 30

/* Holds every group's flags in one list, and in the two forms that getopt_long() takes. */
struct parser {
	const struct option_spec *specs[MAX_OPTIONS];
	const struct option_group *groups[MAX_OPTIONS];
	size_t count;
	struct option long_forms[MAX_OPTIONS + 2];
	char short_forms[2 * MAX_OPTIONS + 3];
};

static int argument_kind(const struct option_spec *spec)
{
	if (!spec->argument)
		return no_argument;
	return strncmp(spec->argument, "[=", 2) ? required_argument : optional_argument;
}

static void parser_build(struct parser *parser, const struct option_group *groups, size_t count)
{
	struct option *long_form = parser->long_forms;
	char *short_form = stpcpy(parser->short_forms, ":");

	for (const struct option_group *group = groups; group < groups + count; group++) {
		for (const struct option_spec *spec = group->specs;
		     spec->key && parser->count < MAX_OPTIONS; spec++) {
			/* getopt returns the row of a long form, so groups may reuse keys. */
			int row = OPTION_LONG_ONLY + (int)parser->count;

			parser->specs[parser->count] = spec;
			parser->groups[parser->count++] = group;
			if (spec->name)
				*long_form++ = (struct option){ spec->name, argument_kind(spec),
								NULL, row };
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

static void write_option(FILE *stream, const struct option_spec *spec)
{
	int width = spec->key < OPTION_LONG_ONLY
			    ? fprintf(stream, "  -%c%s", spec->key, spec->name ? ", " : "")
			    : fprintf(stream, "      ");

	if (spec->name)
		width += fprintf(stream, "--%s", spec->name);
	if (spec->argument)
		width +=
			fprintf(stream, "%s%s", argument_kind(spec) == optional_argument ? "" : " ",
				spec->argument);
	if (width > HELP_COLUMN - 2)
		fprintf(stream, "\n%*s%s\n", HELP_COLUMN, "", spec->help);
	else
		fprintf(stream, "%*s%s\n", HELP_COLUMN - width, "", spec->help);
}

int options_write_help(FILE *stream, const struct command_help *help,
		       const struct option_group *groups, size_t group_count)
{
	fprintf(stream, "Usage: %s %s\n\n%s\n\nOptions:\n", help->name, help->usage, help->summary);
	for (const struct option_group *group = groups; group < groups + group_count; group++)
		for (const struct option_spec *spec = group->specs; spec->key; spec++)
			write_option(stream, spec);
	write_option(stream, &(struct option_spec){ HELP_KEY, "help", NULL, "show this help" });
	fprintf(stream, "\nExamples:\n%s", help->examples);
	return fflush(stream) ? -errno : 0;
}

static int unknown_option(const struct parser *parser, const char *typed, struct error *error)
{
	char name[64];
	struct suggestion suggestion = { name };
	int row = parser_row(parser, optopt);

	if (row >= 0)
		return error_set(error, EINVAL, "--%s takes no value", parser->specs[row]->name);
	if (optopt && optopt < OPTION_LONG_ONLY)
		return error_set(error, EINVAL, "unknown option '-%c'", optopt);
	snprintf(name, sizeof(name), "%.*s", (int)strcspn(typed + 2, "="), typed + 2);
	for (const struct option *known = parser->long_forms; known->name; known++)
		suggestion_offer(&suggestion, known->name);
	if (suggestion.best)
		return error_set(error, EINVAL, "unknown option '--%s'; did you mean '--%s'?", name,
				 suggestion.best);
	return error_set(error, EINVAL, "unknown option '--%s'", name);
}

static int apply(const struct parser *parser, int answer, struct error *error)
{
	int row = parser_row(parser, answer);
	const struct option_spec *spec = parser->specs[row];
	const struct option_group *group = parser->groups[row];
	struct error cause = { 0 };
	int result = group->apply(group->settings, spec->key, optarg, &cause);

	if (result >= 0)
		return 0;
	if (answer < OPTION_LONG_ONLY)
		return error_set(error, EINVAL, "-%c: %s", answer, error_message(&cause, result));
	return error_set(error, EINVAL, "--%s: %s", spec->name, error_message(&cause, result));
}

int options_parse(int argc, char **argv, const struct option_group *groups, size_t group_count,
		  struct error *error)
{
	struct parser parser = { 0 };
	int answer, result = 0;

	parser_build(&parser, groups, group_count);
	optind = 0;
	while (!result && (answer = getopt_long(argc, argv, parser.short_forms, parser.long_forms,
						NULL)) != -1) {
		if (answer == HELP_KEY || (answer == '?' && optopt == 'h'))
			return OPTIONS_WANT_HELP;
		if (answer == ':')
			result = error_set(error, EINVAL, "%s needs a value", argv[optind - 1]);
		else if (answer == '?')
			result = unknown_option(&parser, argv[optind - 1], error);
		else
			result = apply(&parser, answer, error);
	}
	return result ?: optind;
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
