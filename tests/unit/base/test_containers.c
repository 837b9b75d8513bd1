/* The map, the heap and the ranking, each against a plain array. */
#include <stdlib.h>

#include "base/map.h"
#include "base/ranking.h"
#include "base/util.h"
#include "tests/unit/harness.h"

#define KEYS 500

/* Keys that differ only in their high bits collide, which tests the probing. */
static uint64_t key_of(size_t index)
{
	return index % 2 ? index : (uint64_t)index << 50;
}

static void assert_map_holds(const struct map *map, int *const *model)
{
	size_t count = 0;

	for (size_t i = 0; i < KEYS; i++) {
		assert_ptr_equal(map_get(map, key_of(i)), model[i]);
		count += model[i] != NULL;
	}
	assert_int_equal(map->count, count);
}

static void the_map_finds_what_remains_after_removals(void **state)
{
	int values[2], *model[KEYS] = { 0 };
	struct map map = { 0 };
	unsigned seed = 1;

	(void)state;
	for (int step = 0; step < 5000; step++) {
		size_t i = rand_r(&seed) % KEYS;

		if (rand_r(&seed) % 3) {
			model[i] = &values[step % 2];
			assert_int_equal(map_put(&map, key_of(i), model[i]), 0);
		} else {
			assert_ptr_equal(map_remove(&map, key_of(i)), model[i]);
			model[i] = NULL;
		}
		if (step % 50 == 0)
			assert_map_holds(&map, model);
	}
	map_free(&map, NULL);
}

static bool is_multiple(void *arg, void *value)
{
	return *(int *)value % *(int *)arg == 0;
}

static void a_sweep_keeps_exactly_the_wanted_values(void **state)
{
	int divisor = 3, *model[KEYS] = { 0 };
	struct map map = { 0 };

	(void)state;
	for (int i = 0; i < KEYS; i++) {
		int *value = map_get_or_add(&map, key_of(i), sizeof(*value));

		assert_int_equal(*value, 0);
		*value = i;
		model[i] = i % divisor ? NULL : value;
	}
	map_sweep(&map, is_multiple, free, &divisor);
	assert_map_holds(&map, model);
	map_free(&map, free);
}

static void equal_strings_are_one_pointer(void **state)
{
	struct string_pool pool = { 0 };
	char text[] = "fio";
	const char *first = string_pool_add(&pool, text);

	(void)state;
	text[0] = 'b';
	assert_string_equal(string_pool_add(&pool, text), "bio");
	assert_ptr_equal(string_pool_add(&pool, "fio"), first);
	string_pool_free(&pool);
}

static int by_key_and_rank(const void *left, const void *right)
{
	const struct heap_entry *a = left, *b = right;

	return COMPARE(a->key, b->key) ?: COMPARE(a->rank, b->rank);
}

static void the_heap_sorts_by_key_and_then_rank(void **state)
{
	struct heap_entry entries[KEYS], sorted[KEYS];
	struct heap heap = { entries, 0, KEYS };
	unsigned seed = 2;

	(void)state;
	for (size_t i = 0; i < KEYS; i++) {
		sorted[i] = (struct heap_entry){ rand_r(&seed) % 200, i * 7 % KEYS };
		heap_push(&heap, sorted[i]);
	}
	qsort(sorted, KEYS, sizeof(*sorted), by_key_and_rank);
	for (size_t i = 0; i < KEYS; i++) {
		assert_int_equal(by_key_and_rank(&entries[0], &sorted[i]), 0);
		assert_int_equal(heap_second_key(&heap),
				 i + 1 < KEYS ? sorted[i + 1].key : UINT64_MAX);
		heap_pop(&heap);
	}
	assert_int_equal(heap.count, 0);
}

static void a_ranking_keeps_the_highest_and_the_first_of_a_tie(void **state)
{
	static const int64_t scores[] = { -5, 7, INT64_MIN, -1, 7, -1, INT64_MAX, -1 };
	static const size_t winners[] = { 6, 1, 4, 3 };
	struct ranking ranking = { ARRAY_SIZE(winners), sizeof(size_t) };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(scores); i++)
		if (ranking_admits(&ranking, scores[i]))
			*(size_t *)ranking_add(&ranking, scores[i]) = i;
	ranking_sort(&ranking);
	for (size_t i = 0; i < ARRAY_SIZE(winners); i++) {
		assert_int_equal(*(size_t *)ranking.places[i].item, winners[i]);
		assert_int_equal(ranking_score(&ranking, i), scores[winners[i]]);
	}
	ranking_free(&ranking);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_map_finds_what_remains_after_removals),
		cmocka_unit_test(a_sweep_keeps_exactly_the_wanted_values),
		cmocka_unit_test(equal_strings_are_one_pointer),
		cmocka_unit_test(the_heap_sorts_by_key_and_then_rank),
		cmocka_unit_test(a_ranking_keeps_the_highest_and_the_first_of_a_tie),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
