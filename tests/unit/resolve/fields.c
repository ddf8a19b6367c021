#include "tests/unit/sessions.h"

#include "output/explain.h"

/* As NAME:TYPE=LOCATION, with a semicolon after each. */
static const char *fields_of(const char *spec)
{
	const struct site *site = site_at(RESOLVED(spec), 0);
	AUTO_BUFFER struct buffer out = {0};

	each_field(field, &site->ir) {
		put_format(&out, "%s:%s=", field->name, field->type_name);
		put_field_location(&out, site, field);
		put_char(&out, ';');
	}
	return kept_text(&out);
}

#define assert_fields(fetchargs, expected)                                                         \
	assert_string_equal(fields_of("p:./orders:place_order " fetchargs), expected)

TEST(parameters_are_where_the_calling_convention_puts_them)
{
	assert_fields("quantity note", "quantity:int=%si;note:const char *=%dx;");
}

TEST(members_become_offsets_and_pointers_become_loads)
{
	assert_fields("order->cents", "cents:int64_t=+0(%di);");
	assert_fields("order->customer->name:string", "name:string=+0(+8(+16(%di)));");
	assert_fields("third=order->sizes[2]", "third:uint16_t=+28(%di);");
}

TEST(the_kernels_fetchargs_resolve_to_themselves)
{
	assert_fields("a=+8(+16(%di)):u32 b=%si:x8", "a:u32=+8(+16(%di));b:x8=%si;");
}

TEST(constants_are_folded)
{
	assert_fields("n=(quantity + 2 * 4)", "n:s64=(%si + 8);");
}

TEST(a_return_takes_its_parameters_from_the_entry)
{
	assert_string_equal(fields_of("r:./orders:place_order $retval quantity $latency"),
			    "ret:int=%ax;quantity:int=$entry(%si);latency:s64=(now - entry time);");
}

/* `blamed` is the text that the caret is under. */
static void assert_refused(const char *spec, const char *message, const char *blamed,
			   const char *hint)
{
	AUTO_ERROR struct bprobe_error *error = try_to_resolve(ARGUMENTS(spec));

	assert_true(error && error->kind == ERROR_INPUT && error->has_span);
	assert_string_equal(error->message, message);
	assert_string_equal(arena_strndup(&last_session->arena, spec + error->span.start,
					  error->span.end - error->span.start),
			    blamed);
	assert_string_equal(error->hint ?: "", hint);
}

TEST(a_misspelt_name_is_blamed_and_the_right_one_offered)
{
	assert_refused("p:./orders:place_ordr", "./orders has no function 'place_ordr'",
		       "place_ordr", "did you mean 'place_order'?");
	assert_refused("p:./orders:place_order quantty", "place_order has no variable 'quantty'",
		       "quantty", "did you mean 'quantity'?");
	assert_refused("p:./orders:place_order order->cent", "struct order has no member 'cent'",
		       "cent", "did you mean 'cents'?");
	assert_refused("p:./orders:place_order $pdi", "there is no $pdi", "$pdi",
		       "did you mean '$pid'?");
}

TEST(a_value_that_the_site_does_not_have_is_refused)
{
	assert_refused("p:./orders:place_order $retval", "only a return probe has a result",
		       "$retval", "start the spec with r:");
	assert_refused("r:./orders:place_hold $retval", "place_hold returns nothing", "$retval",
		       "");
	assert_refused("p:./orders:place_order quantity->cents", "this is int, not a pointer",
		       "quantity", "");
}

RUN_TESTS(cmocka_unit_test(parameters_are_where_the_calling_convention_puts_them),
	  cmocka_unit_test(members_become_offsets_and_pointers_become_loads),
	  cmocka_unit_test(the_kernels_fetchargs_resolve_to_themselves),
	  cmocka_unit_test(constants_are_folded),
	  cmocka_unit_test(a_return_takes_its_parameters_from_the_entry),
	  cmocka_unit_test(a_misspelt_name_is_blamed_and_the_right_one_offered),
	  cmocka_unit_test(a_value_that_the_site_does_not_have_is_refused))
