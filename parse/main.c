#include <glob.h>
#include <locale.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "parse/commands.h"
#include "parse/console.h"

static const struct {
	const char *name;
	int (*run)(int argc, char **argv);
} commands[] = {
	{ "report", report_main }, { "requests", requests_main }, { "iostat", iostat_main },
	{ "top", top_main },       { "files", files_main },       { "explain", explain_main },
	{ "diff", diff_main },     { "export", export_main },     { "workload", workload_main },
	{ "waits", waits_main },   { "stacks", stacks_main },     { "live", live_main },
};

static const struct command_help help = { .name = "ioparse" };

static bool may_name_trace(const char *word)
{
	char pattern[128];
	glob_t found;
	int result;

	snprintf(pattern, sizeof(pattern), "%s.*", word);
	result = glob(pattern, GLOB_NOSORT, NULL, &found);
	globfree(&found);
	return !result || !access(word, F_OK);
}

/* blkparse takes a trace's name as its first word too, so a mistyped command must be no file. */
static const char *meant_command(const char *word)
{
	struct suggestion suggestion = { word };

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		suggestion_offer(&suggestion, commands[i].name);
	return suggestion.best && word[0] != '-' && !may_name_trace(word) ? suggestion.best : NULL;
}

static bool sets_directory(int argc, char **argv)
{
	for (int i = 2; i < argc; i++)
		if (!strncmp(argv[i], "-D", 2) || !strncmp(argv[i], "--input-d", 9))
			return true;
	return false;
}

int main(int argc, char **argv)
{
	const char *meant;

	/* A closed pipe or a size limit must be an error, so that partial files are removed. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	setlocale(LC_CTYPE, ""); /* libsmartcols measures names by it */
	if (argc < 2)
		return usage_error(&help, "name a trace: `ioparse report TRACE` explains it, "
					  "`ioparse -i TRACE` lists its events");
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (!strcmp(argv[1], commands[i].name))
			return commands[i].run(argc - 1, argv + 1);
	meant = sets_directory(argc, argv) ? NULL : meant_command(argv[1]);
	if (meant)
		return usage_error(&help, "'%s' is no command and no trace; did you mean '%s'?",
				   argv[1], meant);
	return listing_main(argc, argv);
}
