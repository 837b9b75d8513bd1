/* The search for a sector's owner, against a look at every claim. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "formats/context/extents.h"

#define CLAIMS 60
#define SECTORS 500
#define MOMENTS 20

struct claim {
	struct place place;
	uint32_t file;
	uint64_t since_ns, until_ns;
};

static uint32_t below(uint32_t *seed, uint32_t limit)
{
	*seed = *seed * 1664525 + 1013904223;
	return (*seed >> 8) % limit;
}

static uint32_t plain_owner(const struct claim *claims, uint32_t device, uint64_t sector,
			    uint64_t clock_ns)
{
	uint32_t owner = NO_FILE;

	for (const struct claim *claim = claims; claim < claims + CLAIMS; claim++) {
		if (claim->place.device != device ||
		    sector - claim->place.sector >= claim->place.sectors ||
		    clock_ns < claim->since_ns || clock_ns > claim->until_ns)
			continue;
		if (owner != NO_FILE && owner != claim->file)
			return NO_FILE;
		owner = claim->file;
	}
	return owner;
}

static void check_every_sector(const struct extent_set *set, const struct claim *claims,
			       uint64_t clock_ns)
{
	for (uint64_t sector = 0; sector < SECTORS;) {
		struct place place = { 1, SECTORS - sector, sector };
		uint32_t owner = extent_set_owner(set, &place, clock_ns);

		assert_true(place.sectors > 0);
		for (; sector < place.sector + place.sectors; sector++)
			assert_int_equal(owner, plain_owner(claims, 1, sector, clock_ns));
	}
}

static void a_sector_has_an_owner_only_while_one_file_alone_extent_log_it(void **state)
{
	(void)state;
	for (uint32_t round = 0; round < 50; round++) {
		struct extent_set set = { 0 };
		struct claim claims[CLAIMS];
		uint32_t seed = round;

		for (uint32_t i = 0; i < CLAIMS; i++) {
			struct claim *claim = &claims[i];

			*claim = (struct claim){ .file = i, .until_ns = UINT64_MAX };
			claim->place.device = below(&seed, 3);
			claim->place.sectors = 1 + below(&seed, 60);
			claim->place.sector = below(&seed, SECTORS);
			claim->since_ns = below(&seed, MOMENTS);
			assert_int_equal(extent_set_claim(&set, claim->place, i, claim->since_ns),
					 0);
			if (below(&seed, 2))
				continue;
			claim->until_ns = claim->since_ns + below(&seed, MOMENTS);
			assert_int_equal(extent_set_release(&set, claim->place, i, claim->until_ns),
					 0);
		}
		extent_set_seal(&set);
		for (uint64_t clock_ns = 0; clock_ns < MOMENTS; clock_ns++)
			check_every_sector(&set, claims, clock_ns);
		extent_set_free(&set);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_sector_has_an_owner_only_while_one_file_alone_extent_log_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
