/* Durations, sizes and counts as people type and read them. */
#pragma once

#include <stdint.h>

#define NS_PER_US INT64_C(1000)
#define NS_PER_MS INT64_C(1000000)
#define NS_PER_S INT64_C(1000000000)
#define SECTOR_BYTES 512

/* Takes "250us", "10ms", "1.5s", "2m" or "1h". A bare number is seconds. Returns 0 or -EINVAL. */
int parse_duration(const char *text, int64_t *ns);
/* Takes "4096", "64k", "100M" or "2GiB". All units are powers of 1024. */
int parse_size(const char *text, uint64_t *bytes);
/* Takes only decimal digits, for a number up to `highest`. */
int parse_count(const char *text, uint64_t highest, uint64_t *count);

/* A label is returned by value, so that printf("%s", format_bytes(n).text) needs no buffer. */
struct label {
	char text[32];
};

struct label format_duration(int64_t ns);  /* three figures: "35.1 ms", "812 us" */
struct label format_bytes(double bytes);   /* "4 KiB", "1.25 GiB" */
struct label format_count(uint64_t count); /* "1,234,567" */
