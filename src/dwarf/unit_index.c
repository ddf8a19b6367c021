#include "dwarf/unit_index.h"

#include <sys/param.h>

#include "dwarf/reader.h"
#include "dwarf/unit/die.h"

struct function_range {
	struct extent code;
	uint64_t reach; /* the furthest end of this range and all before it */
	const Dwarf_Die *function;
};

typedef VEC(struct function_range) function_range_vec;

static int by_start(const void *left, const void *right)
{
	return COMPARE(((const struct function_range *)left)->code.start,
		       ((const struct function_range *)right)->code.start);
}

static function_range_vec *index_ranges(struct debug *debug, Dwarf_Die *unit)
{
	function_range_vec *ranges = NEW_ARRAY(debug->arena, function_range_vec, 1);
	uint64_t reach = 0;
	struct extent code;
	Dwarf_Addr base;

	vec_each(function, unit_functions(debug, unit))
		for (ptrdiff_t at = 0;
		     (at = dwarf_ranges(function, at, &base, &code.start, &code.end)) > 0;)
			vec_push(debug->arena, ranges, {.code = code, .function = function});
	vec_sort(ranges, by_start);
	vec_each(range, ranges)
		range->reach = reach = MAX(reach, range->code.end);
	return ranges;
}

bool unit_function_at(struct debug *debug, Dwarf_Die *unit, uint64_t address, Dwarf_Die *function)
{
	void **known =
		table_slot(debug->arena, &debug->ranges_by_unit, &unit->addr, sizeof(void *));
	const function_range_vec *ranges = *known = *known ?: index_ranges(debug, unit);
	const Dwarf_Die *first = NULL;
	size_t low = 0;

	for (size_t high = ranges->count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (ranges->items[middle].code.start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	for (; low && ranges->items[low - 1].reach > address; low--) {
		const struct function_range *range = &ranges->items[low - 1];

		if (range->code.end > address && (!first || range->function < first))
			first = range->function;
	}
	if (first)
		*function = *first;
	return first;
}

static struct table *index_names(struct debug *debug, Dwarf_Die *unit)
{
	struct table *names = NEW_ARRAY(debug->arena, struct table, 1);

	vec_each(each, unit_definitions(debug, unit)) {
		const char *name = die_text(each, DW_AT_linkage_name) ?: dwarf_diename(each) ?: "";
		void **named = table_slot(debug->arena, names, name, strlen(name));

		*named = *named ?: NEW_ARRAY(debug->arena, die_vec, 1);
		vec_push(debug->arena, (die_vec *)*named, *each);
	}
	return names;
}

const die_vec *unit_definitions_named(struct debug *debug, Dwarf_Die *unit, const char *name,
				      size_t length)
{
	void **names = table_slot(debug->arena, &debug->names_by_unit, &unit->addr, sizeof(void *));

	*names = *names ?: index_names(debug, unit);
	return table_get(*names, name, length);
}
