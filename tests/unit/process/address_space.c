#include "tests/unit/unit.h"

#include "process/address_space.h"

#define PID 7
#define PAGE 4096
#define PAGES 300
#define CHANGES 3000
#define BASE 0x7f0000003000

/* The offset of each mapping tells which change made it. */
static struct space_change random_change(unsigned *seed, uint64_t number)
{
	uint64_t first = rand_r(seed) % PAGES, count = 1 + rand_r(seed) % (number % 4 ? 3 : PAGES);

	return (struct space_change){
		.kind = rand_r(seed) % 500 ? CHANGE_MAPPED : CHANGE_EXECUTED,
		/* All differ, and arrive out of order, as from several CPUs. */
		.time = 1 + (number ^ 37),
		.mapping = {.start = BASE + first * PAGE,
			    .end = BASE + (first + count) * PAGE,
			    .offset = number << 32,
			    .path = "//anon"}};
}

static const struct space_change *search_all(const struct space_change *changes, size_t count,
					     uint64_t time, uint64_t address)
{
	const struct space_change *last = NULL;

	for (const struct space_change *each = changes; each < changes + count; each++)
		if (each->time <= time && (!last || each->time > last->time) &&
		    (each->kind == CHANGE_EXECUTED ||
		     (address >= each->mapping.start && address < each->mapping.end)))
			last = each;
	return last && last->kind == CHANGE_MAPPED ? last : NULL;
}

TEST(a_long_history_answers_as_a_search_of_all_its_changes_does)
{
	AUTO_ARENA struct arena arena = {0};
	struct address_spaces spaces = {.files = &(struct files){.arena = &arena}};
	struct space_change *changes = NEW_ARRAY(&arena, struct space_change, CHANGES);
	unsigned seed = 1;

	for (size_t count = 1; count <= CHANGES; count++) {
		uint64_t time = rand_r(&seed) % (count + 64);
		uint64_t address = BASE + rand_r(&seed) % (PAGES * PAGE);
		const struct space_change *expected;

		changes[count - 1] = random_change(&seed, count);
		spaces_note(&spaces, PID, &changes[count - 1]);
		expected = search_all(changes, count, time, address);
		assert_int_equal(spaces_find(&spaces, PID, time, address).offset,
				 expected ? expected->mapping.offset + address -
						    expected->mapping.start
					  : 0);
	}
	spaces_release(&spaces);
}

static void note_library(struct address_spaces *spaces, uint64_t time, const char *path)
{
	spaces_note(
		spaces, PID,
		&(struct space_change){
			.kind = CHANGE_MAPPED,
			.time = time,
			.mapping = {.start = BASE, .end = BASE + PAGE, .inode = 1, .path = path}});
}

TEST(only_another_file_before_the_next_exec_is_a_replacement)
{
	AUTO_ARENA struct arena arena = {0};
	struct address_spaces spaces = {.files = &(struct files){.arena = &arena}};

	note_library(&spaces, 10, "/a");
	note_library(&spaces, 20, "/a");
	note_library(&spaces, 30, "/b");
	note_library(&spaces, 40, "/a");
	spaces_note(&spaces, PID, &(struct space_change){.kind = CHANGE_EXECUTED, .time = 50});
	note_library(&spaces, 60, "/b");
	assert_false(spaces_was_replaced(&spaces, PID, 15, 25, BASE));
	assert_true(spaces_was_replaced(&spaces, PID, 15, 45, BASE));
	assert_true(spaces_was_replaced(&spaces, PID, 15, 65, BASE));
	assert_false(spaces_was_replaced(&spaces, PID, 45, 65, BASE));
	spaces_release(&spaces);
}

RUN_TESTS(cmocka_unit_test(a_long_history_answers_as_a_search_of_all_its_changes_does),
	  cmocka_unit_test(only_another_file_before_the_next_exec_is_a_replacement))
