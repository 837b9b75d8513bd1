/* Runs a fuzz target on the files named, with any compiler. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "tests/fuzz/fuzz.h"

static bool replay(const char *path)
{
	FILE *file = fopen(path, "rb");
	struct stat status;
	uint8_t *data = file && !fstat(fileno(file), &status) ? malloc(status.st_size) : NULL;
	bool is_read = data && fread(data, 1, status.st_size, file) == (size_t)status.st_size;

	if (is_read)
		LLVMFuzzerTestOneInput(data, status.st_size);
	free(data);
	if (file)
		fclose(file);
	return is_read;
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		if (!replay(argv[i])) {
			perror(argv[i]);
			return EXIT_FAILURE;
		}
	}
	printf("%s: replayed %d seeds\n", argv[0], argc - 1);
	return EXIT_SUCCESS;
}
