/* Every released format of a pinned set's manifest stays readable. The samples never change. */
#include "pinned/format/manifest.h"

#include <fcntl.h>

#include "base/file.h"
#include "tests/unit/unit.h"

struct sample {
	struct model model;
	struct compiled compiled;
	struct manifest manifest;
	const char *bytes;
	size_t size;
};

/* Returns whether the first `size` bytes are a whole manifest. */
static bool read_sample(struct arena *arena, struct sample *sample, size_t size)
{
	struct archive archive = {.arena = arena,
				  .at = (const uint8_t *)sample->bytes,
				  .end = (const uint8_t *)sample->bytes + size};

	sample->model = (struct model){0};
	sample->compiled = (struct compiled){0};
	sample->manifest =
		(struct manifest){.model = &sample->model, .compiled = &sample->compiled};
	archive_manifest(&archive, &sample->manifest);
	return !archive.is_damaged && archive.at == archive.end;
}

static void open_sample(struct arena *arena, struct sample *sample, int version)
{
	sample->bytes = read_file_at(
		arena, AT_FDCWD,
		arena_printf(arena, "tests/fixtures/pinned/description-%d.bin", version),
		&sample->size);
	assert_non_null(sample->bytes);
}

static void assert_is_first_sample(const struct sample *sample)
{
	struct event **events = sample->model.events.items;

	assert_int_equal(sample->model.events.count, 4);
	assert_string_equal(events[0]->group, "env");
	assert_string_equal(action_of(ir_of_event(events[0]), VERB_PRINT)->fields.items[0].name,
			    "name");
	assert_string_equal(events[0]->filter, "name ~ \"LC_*\"");
	assert_string_equal(action_of(ir_of_event(events[1]), VERB_AGGREGATE)
				    ->aggregation->aggregates.items[1]
				    .name,
			    "p99");
	assert_true(events[2]->is_disabled);
	assert_string_equal(sample->model.marks.items[0]->name, "block");
	assert_int_equal(sample->manifest.max_keys, 500);
	/* Its programs have no ?:, so no filter may bring one. */
	vec_each(probe, &sample->manifest.probes)
		assert_int_equal(probe->abilities.opcodes & (BIT(OP_BRANCH) | BIT(OP_MATCH)),
				 BIT(OP_MATCH));
}

static struct sample stored_again(struct arena *arena, struct sample *sample)
{
	struct archive archive = {0};
	struct sample again;

	archive_manifest(&archive, &sample->manifest);
	again = (struct sample){
		.bytes = arena_copy(arena, archive.stored.bytes, archive.stored.length),
		.size = archive.stored.length};
	buffer_release(&archive.stored);
	return again;
}

TEST(version_1_opens_whole_and_stays_so_in_the_newest)
{
	AUTO_ARENA struct arena arena = {0};
	struct sample sample, again;

	open_sample(&arena, &sample, 1);
	assert_true(read_sample(&arena, &sample, sample.size));
	assert_is_first_sample(&sample);
	again = stored_again(&arena, &sample);
	assert_true(read_sample(&arena, &again, again.size));
	assert_is_first_sample(&again);
	assert_int_equal(again.manifest.probes.count, sample.manifest.probes.count);
	for (size_t index = 0; index < sample.manifest.probes.count; index++) {
		const struct pinned_probe *old = &sample.manifest.probes.items[index],
					  *new = &again.manifest.probes.items[index];

		assert_memory_equal(&new->plan, &old->plan, sizeof(old->plan));
		assert_int_equal(new->insns.count, old->insns.count);
		assert_memory_equal(new->insns.items, old->insns.items,
				    old->insns.count * sizeof(struct insn));
	}
}

TEST(later_versions_open_whole_and_are_stored_as_the_newest)
{
	AUTO_ARENA struct arena arena = {0};
	struct sample sample, newest, again;

	open_sample(&arena, &newest, MANIFEST_VERSION);
	for (int version = 2; version <= MANIFEST_VERSION; version++) {
		open_sample(&arena, &sample, version);
		assert_true(read_sample(&arena, &sample, sample.size));
		assert_true(sample.model.marks.items[0]->is_nested);
		assert_int_equal(ir_of_event(sample.model.events.items[0])->actions.count, 4);
		assert_int_equal(sample.model.aggregations.count, 2);
		again = stored_again(&arena, &sample);
		assert_int_equal(again.size, newest.size);
		assert_memory_equal(again.bytes, newest.bytes, newest.size);
	}
}

TEST(a_manifest_that_is_cut_anywhere_is_damaged)
{
	AUTO_ARENA struct arena arena = {0};
	struct sample sample;

	for (int version = 1; version <= MANIFEST_VERSION; version++) {
		open_sample(&arena, &sample, version);
		for (size_t size = 0; size < sample.size; size++)
			assert_false(read_sample(&arena, &sample, size));
	}
}

RUN_TESTS(cmocka_unit_test(version_1_opens_whole_and_stays_so_in_the_newest),
	  cmocka_unit_test(later_versions_open_whole_and_are_stored_as_the_newest),
	  cmocka_unit_test(a_manifest_that_is_cut_anywhere_is_damaged))
