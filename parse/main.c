#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/options.h"
#include "parse/commands.h"

#pragma weak listing_main
#pragma weak report_main
#pragma weak requests_main
#pragma weak iostat_main
#pragma weak top_main
#pragma weak files_main
#pragma weak explain_main
#pragma weak diff_main
#pragma weak export_main

static const struct {
	const char *name;
	int (*run)(int argc, char **argv);
} commands[] = {
	{ "report", report_main }, { "requests", requests_main }, { "iostat", iostat_main },
	{ "top", top_main },       { "files", files_main },       { "explain", explain_main },
	{ "diff", diff_main },     { "export", export_main },
};

int main(int argc, char **argv)
{
	/* A closed pipe and a file size limit come back as errors, so that partial files are
	 * removed. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	for (size_t i = 0; argc > 1 && i < ARRAY_SIZE(commands); i++)
		if (commands[i].run && !strcmp(argv[1], commands[i].name))
			return commands[i].run(argc - 1, argv + 1);
	return listing_main ? listing_main(argc, argv) : STATUS_USAGE;
}
