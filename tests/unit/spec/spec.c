#include "spec/syntax.h"
#include "tests/unit/unit.h"

static struct arena arena;

static struct spec parsed(const char *text, enum head_form form)
{
	struct spec spec = {0};

	assert_succeeds(spec_parse(&arena, text, form, &spec));
	return spec;
}

static struct field_syntax field_of(const char *field)
{
	struct spec spec = parsed(arena_printf(&arena, "p f %s", field), FORM_KERNEL);

	assert_int_equal(spec.fields.count, 1);
	return spec.fields.items ? spec.fields.items[0] : (struct field_syntax){0};
}

TEST(the_text_alone_tells_most_heads_apart)
{
	assert_int_equal(spec_head_form("p vfs_read"), FORM_KERNEL);
	assert_int_equal(spec_head_form("p:vfs_read"), FORM_SHORT);
	assert_int_equal(spec_head_form("p:vfs_read $arg1"), FORM_SHORT);
	assert_int_equal(spec_head_form("p:vfs_read if count"), FORM_SHORT);
	assert_int_equal(spec_head_form("p:libc:malloc size"), FORM_SHORT);
	assert_int_equal(spec_head_form("p:vfs_read count"), FORM_EITHER);
	assert_int_equal(spec_head_form("-:old"), FORM_REMOVAL);
}

TEST(the_kernel_head_has_a_group_an_event_and_a_maxactive)
{
	struct spec spec = parsed("r0x10:io/done btrfs:btrfs_sync_fs", FORM_KERNEL);

	assert_string_equal(spec.group, "io");
	assert_string_equal(spec.event, "done");
	assert_int_equal(spec.maxactive, 16);
	assert_true(spec.place.is_return);
	assert_string_equal(spec.place.target, "btrfs");
	assert_string_equal(spec.place.name, "btrfs_sync_fs");
}

TEST(a_file_offset_takes_return_and_a_semaphore)
{
	struct place place = parsed("p /bin/app:0x4d0%return(0x2010)", FORM_KERNEL).place;

	assert_int_equal(place.kind, PLACE_ADDRESS);
	assert_int_equal(place.number, 0x4d0);
	assert_int_equal(place.semaphore, 0x2010);
	assert_true(place.is_return);
}

TEST(colons_split_places_but_double_ones_do_not)
{
	struct place usdt = parsed("usdt:./app:db:query", FORM_SHORT).place;
	struct place line = parsed("p:./app:main.c:42", FORM_SHORT).place;

	assert_string_equal(parsed("p:./app:db::run", FORM_SHORT).place.name, "db::run");
	assert_string_equal(usdt.target, "./app");
	assert_string_equal(usdt.category, "db");
	assert_string_equal(usdt.name, "query");
	assert_int_equal(line.kind, PLACE_LINE);
	assert_string_equal(line.source_file, "main.c");
	assert_int_equal(line.number, 42);
}

TEST(dereferences_nest_and_numbers_follow_c)
{
	const struct node *outer = field_of("x=-010(+u0x10(%si))").fetcharg;

	assert_int_equal(outer->kind, NODE_DEREFERENCE);
	assert_int_equal(outer->number, -8);
	assert_false(outer->in_user_memory);
	assert_int_equal(outer->left->number, 16);
	assert_true(outer->left->in_user_memory);
	assert_int_equal(outer->left->left->reg.reg, REGISTER_SI);
	assert_int_equal(field_of("$stack010").fetcharg->number, 10);
}

TEST(brackets_index_before_the_colon_and_count_after_it)
{
	struct field_syntax field = field_of("argv[1]:b3@2/16[4]");

	assert_int_equal(field.fetcharg->kind, NODE_INDEX);
	assert_int_equal(field.suffix->style, STYLE_BITFIELD);
	assert_int_equal(field.suffix->bits, 3);
	assert_int_equal(field.suffix->first_bit, 2);
	assert_int_equal(field.suffix->size, 2);
	assert_int_equal(field.suffix->count, 4);
}

TEST(operators_have_the_precedence_of_c)
{
	const struct node *either =
		parsed("p:f if a || b & 1 == 2 + 3 * 4K", FORM_SHORT).clauses.items[0].predicate;
	const struct node *sum = either->right->right->right;

	assert_int_equal(either->operation, OPERATION_OR_ELSE);
	assert_int_equal(either->right->operation, OPERATION_BIT_AND);
	assert_int_equal(sum->operation, OPERATION_ADD);
	assert_int_equal(sum->right->right->number, 4096);
}

TEST(every_prefix_of_a_spec_parses_or_points_inside_it)
{
	const char *whole = "r8:g/e f a=+u8($arg1):x8[2] b=(struct s *)p->q[1]:string(n) \\\"t\" "
			    "since m($tid) if a ~ \"x*\" && !b => n=count(), p99.9(a) by $comm";

	for (size_t length = 1; length <= strlen(whole); length++) {
		struct spec spec = {0};
		AUTO_ERROR struct bprobe_error *error = spec_parse(
			&arena, arena_strndup(&arena, whole, length), FORM_KERNEL, &spec);

		if (!error)
			continue;
		assert_true(error->has_span);
		assert_in_range(error->span.start, 0, length);
	}
}

TEST(deep_nesting_is_an_error_and_no_crash)
{
	const size_t depth = 1000000;
	char *brackets = memset(arena_alloc(&arena, depth + 1), '(', depth);
	struct spec spec = {0};

	assert_false(succeeded(spec_parse(&arena, arena_printf(&arena, "p:f if %s", brackets),
					  FORM_SHORT, &spec)));
}

RUN_TESTS(cmocka_unit_test(the_text_alone_tells_most_heads_apart),
	  cmocka_unit_test(the_kernel_head_has_a_group_an_event_and_a_maxactive),
	  cmocka_unit_test(a_file_offset_takes_return_and_a_semaphore),
	  cmocka_unit_test(colons_split_places_but_double_ones_do_not),
	  cmocka_unit_test(dereferences_nest_and_numbers_follow_c),
	  cmocka_unit_test(brackets_index_before_the_colon_and_count_after_it),
	  cmocka_unit_test(operators_have_the_precedence_of_c),
	  cmocka_unit_test(every_prefix_of_a_spec_parses_or_points_inside_it),
	  cmocka_unit_test(deep_nesting_is_an_error_and_no_crash))
