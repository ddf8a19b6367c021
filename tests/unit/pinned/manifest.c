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

static void open_sample(struct arena *arena, struct sample *sample)
{
	sample->bytes = read_file_at(arena, AT_FDCWD, "tests/fixtures/pinned/description-1.bin",
				     &sample->size);
	assert_non_null(sample->bytes);
}

TEST(version_1_opens_whole)
{
	AUTO_ARENA struct arena arena = {0};
	struct archive again = {0};
	struct sample sample;
	struct event **events;

	open_sample(&arena, &sample);
	assert_true(read_sample(&arena, &sample, sample.size));
	events = sample.model.events.items;
	assert_int_equal(sample.model.events.count, 4);
	assert_string_equal(events[0]->group, "env");
	assert_string_equal(events[0]->sites.items[0]->ir.fields.items[0].name, "name");
	assert_string_equal(events[0]->filter, "name ~ \"LC_*\"");
	assert_string_equal(events[1]->aggregation->aggregates.items[1].name, "p99");
	assert_true(events[2]->is_disabled);
	assert_string_equal(sample.model.marks.items[0]->name, "block");
	assert_int_equal(sample.manifest.max_keys, 500);

	archive_manifest(&again, &sample.manifest);
	assert_int_equal(again.stored.length, sample.size);
	assert_memory_equal(again.stored.bytes, sample.bytes, sample.size);
	buffer_release(&again.stored);
}

TEST(a_manifest_that_is_cut_anywhere_is_damaged)
{
	AUTO_ARENA struct arena arena = {0};
	struct sample sample;

	open_sample(&arena, &sample);
	for (size_t size = 0; size < sample.size; size++)
		assert_false(read_sample(&arena, &sample, size));
}

RUN_TESTS(cmocka_unit_test(version_1_opens_whole),
	  cmocka_unit_test(a_manifest_that_is_cut_anywhere_is_damaged))
