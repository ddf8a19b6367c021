#include "tests/unit/records.h"

#include "api/aggregates.h"

static const char *printed_event(const struct format *format, const struct record *record)
{
	GUARD(printer_release) struct printer printer = {.decoder = &last_session->decoder};

	format->event(&printer, record);
	return kept_text(&printer.out);
}

static const struct record *awkward_event(void)
{
	return RECORD_AT(
		site_at(RESOLVED("p:./orders:place_order quantity note:string order->cents"), 0),
		{.number = -7}, {TEXT("a\"\033\xff"), .state = STATE_CUT}, {.state = STATE_FAULT});
}

TEST(text_looks_like_the_kernels_trace_and_is_safe_for_a_terminal)
{
	assert_string_equal(printed_event(&text_format, awkward_event()),
			    "            shop-41      [003]    12.000345: place_order: "
			    "(0x401240) quantity=-7 note=\"a\\\"\\x1b\\xff\"... "
			    "cents=(fault)\n");
}

TEST(json_names_what_was_cut_and_what_was_not_read)
{
	assert_string_equal(
		printed_event(&json_format, awkward_event()),
		"{\"type\":\"event\",\"event\":\"place_order\",\"time_ns\":12000345678,\"cpu\":3,"
		"\"pid\":40,\"tid\":41,\"comm\":\"shop\",\"site\":\"place_order+0x0\","
		"\"fields\":{\"quantity\":-7,\"note\":\"a\\\"\\u001b\\\\xff\",\"cents\":null},"
		"\"errors\":{\"cents\":\"fault\"},\"truncated\":[\"note\"]}\n");
}

static const struct record *simple_event(const char *note, size_t length)
{
	return RECORD_AT(site_at(RESOLVED("p:./orders:place_order quantity low=quantity:u8 "
					  "hex=quantity:x16 $comm note:string"),
				 0),
			 {.number = -7}, {.number = -7}, {.number = -7}, {TEXT("shop")},
			 {.bytes = note, .size = length});
}

TEST(whole_numbers_and_text_read_the_same_whether_or_not_some_text_needs_escapes)
{
	assert_string_equal(strstr(printed_event(&text_format, simple_event("a", 1)), " quantity"),
			    " quantity=-7 low=249 hex=0xfff9 comm=\"shop\" note=\"a\"\n");
	assert_string_equal(
		strstr(printed_event(&text_format, simple_event("a\n", 2)), " quantity"),
		" quantity=-7 low=249 hex=0xfff9 comm=\"shop\" note=\"a\\n\"\n");
	assert_string_equal(strstr(printed_event(&json_format, simple_event("a", 1)), ",\"fields"),
			    ",\"fields\":{\"quantity\":-7,\"low\":249,\"hex\":\"0xfff9\","
			    "\"comm\":\"shop\",\"note\":\"a\"}}\n");
	assert_string_equal(
		strstr(printed_event(&json_format, simple_event("a\n", 2)), ",\"fields"),
		",\"fields\":{\"quantity\":-7,\"low\":249,\"hex\":\"0xfff9\","
		"\"comm\":\"shop\",\"note\":\"a\\n\"}}\n");
}

static void add_hit(struct row_set *set, uint64_t key, uint64_t value)
{
	const struct site *site = site_at(last_session, 0);
	const struct layout *layout =
		layout_of(&last_session->compiled, site, site->ir.actions.items);
	uint8_t *bytes = arena_alloc(set->arena, layout->fixed_size);
	struct record record = {.bytes = bytes,
				.size = layout->fixed_size,
				.site = site,
				.action = site->ir.actions.items,
				.layout = layout};
	struct aggregation_row *row;

	memcpy(bytes + layout->offsets[0], &key, sizeof(key));
	row = row_for(&last_session->decoder, set, site->event, &record);
	for (size_t index = 0; index < set->aggregation->accumulators.count; index++)
		add_value(set, row, index, value);
}

/* Key 1 has the value 10, and key 2 has 2, 3 and 9. */
static const char *printed_rows(const struct format *format, struct bprobe_session *session)
{
	struct row_set *set = new_row_sets(&session->arena, &session->model);
	GUARD(printer_release) struct printer printer = {.decoder = &session->decoder};

	add_hit(set, 1, 10);
	add_hit(set, 2, 2);
	add_hit(set, 2, 3);
	add_hit(set, 2, 9);
	sort_rows(set);
	format->rows(&printer, set, 1);
	if (format->is_document)
		format->end(&printer, NULL, 0);
	return kept_text(&printer.out);
}

#define ROWS(format, aggregates)                                                                   \
	printed_rows(&format##_format,                                                             \
		     RESOLVED("p:./orders:place_order => " aggregates " by quantity"))

TEST(a_table_has_its_largest_row_on_top)
{
	assert_string_equal(ROWS(text, "count(), max(%si)"), "place_order:\n"
							     "  quantity  count  max\n"
							     "  2             3    9\n"
							     "  1             1   10\n");
	assert_string_equal(ROWS(folded, "max(%si)"), "1 10\n2 9\n");
}

TEST(a_histogram_in_json_has_only_the_buckets_in_use)
{
	assert_string_equal(
		ROWS(json, "hist(%si)"),
		"{\"type\":\"aggregate\",\"event\":\"place_order\",\"keys\":{\"quantity\":2},"
		"\"values\":{\"hist\":[{\"min\":2,\"max\":3,\"count\":2},"
		"{\"min\":8,\"max\":15,\"count\":1}]}}\n"
		"{\"type\":\"aggregate\",\"event\":\"place_order\",\"keys\":{\"quantity\":1},"
		"\"values\":{\"hist\":[{\"min\":8,\"max\":15,\"count\":1}]}}\n");
}

TEST(a_count_is_a_prometheus_counter)
{
	assert_string_equal(
		ROWS(prometheus, "count()"),
		"# HELP bprobe_place_order_count_total count of p:./orders:place_order => count() "
		"by quantity\n"
		"# TYPE bprobe_place_order_count_total counter\n"
		"bprobe_place_order_count_total{event=\"place_order\",quantity=\"2\"} 3\n"
		"bprobe_place_order_count_total{event=\"place_order\",quantity=\"1\"} 1\n");
}

/* The grammar has no such name, but a damaged pinned set can. */
TEST(a_flame_graph_escapes_the_name_of_its_weight)
{
	struct bprobe_session *session = RESOLVED("p:./orders:place_order => count() by quantity");

	session->model.aggregations.items[0]->aggregates.items[0].name = "<\006\x87";
	assert_non_null(strstr(printed_rows(&flamegraph_format, session),
			       ">Flame graph: 4 &#60;\\x06\\x87<"));
}

RUN_TESTS(cmocka_unit_test(a_flame_graph_escapes_the_name_of_its_weight),
	  cmocka_unit_test(text_looks_like_the_kernels_trace_and_is_safe_for_a_terminal),
	  cmocka_unit_test(json_names_what_was_cut_and_what_was_not_read),
	  cmocka_unit_test(
		  whole_numbers_and_text_read_the_same_whether_or_not_some_text_needs_escapes),
	  cmocka_unit_test(a_table_has_its_largest_row_on_top),
	  cmocka_unit_test(a_histogram_in_json_has_only_the_buckets_in_use),
	  cmocka_unit_test(a_count_is_a_prometheus_counter))
