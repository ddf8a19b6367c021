#include "bpf/abi/state.h"
#include "tests/unit/bpf/test_run.h"

#include <sched.h>

#define AT_ORDER(rest) ("p:./orders:place_order " rest)
/* Far more than a row takes to turn hot, even if most of its laps are held up. */
#define HITS_MAX 1000000
/* The same, if each hit is made to end a lap. */
#define HASTENED_HITS_MAX 100

static uint64_t lane_words(void)
{
	return last_session->engine->control->lane_words[last_session->engine->control->buffer];
}

/* The heat ends each value. An emulated CPU could not run a whole lap in time. */
static void bring_to_end_of_lap(void *map, const struct map_dump *batch)
{
	for (size_t index = 0; index < batch->count; index++) {
		uint8_t *value = (uint8_t *)batch->values + index * batch->value_size;
		struct heat *heat = (struct heat *)(value + batch->value_size) - 1;

		if (heat->lane)
			continue;
		*heat = (struct heat){.hits = LAP_HITS - 1,
				      .lap_time = monotonic_time() >> TICK_SHIFT};
		assert_int_equal(bpf_map_update_elem(*(int *)map,
						     batch->keys + index * batch->key_size, value,
						     BPF_EXIST),
				 0);
	}
}

/* Returns how many hits it took. */
static int heat_up(int quantity)
{
	struct aggregation_maps *maps = last_session->engine->maps.aggregations;
	unsigned buffer = last_session->engine->control->buffer;
	int both[] = {maps->rows[buffer], maps->buckets[buffer]}, hits = 0;
	bool is_emulated = getenv("BPROBE_VM");
	uint64_t before = lane_words();

	for (; lane_words() == before; hits++) {
		assert_true(hits < (is_emulated ? HASTENED_HITS_MAX : HITS_MAX));
		for (int *map = both; is_emulated && map < both + COUNT_OF(both); map++)
			assert_succeeds(walk_map(*map, false, bring_to_end_of_lap, map));
		HIT(0, 0, (uint32_t)quantity);
	}
	return hits;
}

/* Returns how many CPUs there are. */
static int hit_on_each_cpu(int quantity)
{
	cpu_set_t all, one;

	assert_int_equal(sched_getaffinity(0, sizeof(all), &all), 0);
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		CPU_ZERO(&one);
		CPU_SET(cpu, &one);
		if (CPU_ISSET(cpu, &all) && !sched_setaffinity(0, sizeof(one), &one))
			HIT(0, 0, (uint32_t)quantity);
	}
	assert_int_equal(sched_setaffinity(0, sizeof(all), &all), 0);
	return CPU_COUNT(&all);
}

#define assert_rows(...)                                                                           \
	assert_string_equal(rows(), arena_printf(&last_session->arena, __VA_ARGS__))

TEST(a_hot_row_has_what_came_before_its_lane_and_what_each_cpu_added)
{
	int before, cpus;

	LOADED(AT_ORDER("=> count(), sum(quantity), min(quantity), max(quantity), p99(quantity)"));
	before = heat_up(2);
	cpus = hit_on_each_cpu(-9);
	for (int turn = 0; turn < before; turn++)
		hit_on_each_cpu(7);
	bprobe_detach(last_session);
	assert_rows(": %d %d -9 7 7;", before + cpus + before * cpus,
		    2 * before - 9 * cpus + 7 * before * cpus);
}

/* Each key is hot in turn, and so gets the lane that the shortcut of the one before still names. */
TEST(a_lane_that_is_given_out_again_takes_no_hit_of_its_former_row)
{
	LOADED("--intervals", AT_ORDER("=> count() by quantity"));
	for (int hot = 2; hot < 8; hot++) {
		int hits = heat_up(hot), cpus = hit_on_each_cpu(hot);

		hit_on_each_cpu(hot);
		hit_on_each_cpu(hot - 1);
		hit_on_each_cpu(hot - 2);
		hit_on_each_cpu(hot - 1);
		assert_rows("%d: %d;%d: %d;%d: %d;", hot, hits + 2 * cpus, hot - 1, 2 * cpus,
			    hot - 2, cpus);
	}
}

TEST(keys_that_share_a_shortcut_stay_apart)
{
	int hits, cpus;

	LOADED(AT_ORDER("=> count() by quantity"));
	hits = heat_up(1);
	cpus = hit_on_each_cpu(1);
	hit_on_each_cpu(1 << SHORTCUT_BITS);
	bprobe_detach(last_session);
	assert_rows("1: %d;%d: %d;", hits + cpus, 1 << SHORTCUT_BITS, cpus);
}

TEST(rows_that_find_no_lane_left_go_on_counting)
{
	uint64_t total = 0, found = 0;
	int key = 0;

	LOADED(AT_ORDER(
		"=> count(), a=sum(1), b=sum(2), c=sum(3), d=sum(4), e=sum(5) by quantity"));
	while (lane_words() < LANE_START_MAX) {
		total += heat_up(++key);
		total += hit_on_each_cpu(key);
	}
	for (int turn = 0; turn < 1000; turn++)
		total += hit_on_each_cpu(key + turn % 2);
	bprobe_detach(last_session);
	for (const char *row = rows(); (row = strchr(row, ':')); row++) {
		char *at = (char *)row + 1;
		uint64_t count = strtoull(at, &at, 10);

		for (uint64_t factor = 1; factor <= 5; factor++)
			assert_int_equal(strtoull(at, &at, 10), factor * count);
		found += count;
	}
	assert_int_equal(found, total);
}

RUN_TESTS(UNDER_BOTH_DRIVERS(a_hot_row_has_what_came_before_its_lane_and_what_each_cpu_added),
	  UNDER_BOTH_DRIVERS(a_lane_that_is_given_out_again_takes_no_hit_of_its_former_row),
	  UNDER_BOTH_DRIVERS(keys_that_share_a_shortcut_stay_apart),
	  UNDER_BOTH_DRIVERS(rows_that_find_no_lane_left_go_on_counting))
