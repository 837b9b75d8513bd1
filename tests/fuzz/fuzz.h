/* What the fuzz targets share. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Each target defines this. It aborts if something is wrong, and returns 0. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A file in memory that holds `head` and then the data. The caller closes the descriptor. */
int fuzz_file(const char *head, const uint8_t *data, size_t size);

/* Reads one or two such files as a trace, through to the tracker, and closes them. */
void fuzz_track(const int *descriptors, size_t count, bool keep_duplicates);
