/* Whether a call in the source can change its argument, as a macro or a reference can. */
#include "dwarf/location/changes.h"
#include "dwarf/reader.h"
#include "dwarf/type.h"
#include "dwarf/unit/die.h"

static const char *const keywords[] = {"", "if", "while", "for", "switch", "return", "sizeof"};

/* By name, the functions that a unit declares outside of namespaces and classes. */
static struct table *functions_by_name(struct debug *debug, Dwarf_Die unit)
{
	void **slot = table_name_slot(debug->arena, &debug->lookups,
				      arena_printf(debug->arena, "callees %p", unit.addr));

	if (*slot)
		return *slot;
	*slot = NEW(debug->arena, struct table, .entries = 0);
	each_child(child, &unit) {
		const char *name =
			dwarf_tag(&child) == DW_TAG_subprogram ? dwarf_diename(&child) : NULL;
		void **overloads = name ? table_name_slot(debug->arena, *slot, name) : NULL;

		if (!overloads)
			continue;
		*overloads = *overloads ?: NEW(debug->arena, die_vec, .items = 0);
		vec_push(debug->arena, (die_vec *)*overloads, child);
	}
	return *slot;
}

static bool passes_by_value(const struct point *point, const char *callee)
{
	struct table *functions =
		functions_by_name(point->debug, die_unit(die_origin(point->copy)));
	die_vec *overloads = *table_name_slot(point->debug->arena, functions, callee);

	for (size_t index = 0; index < COUNT_OF(keywords); index++)
		if (same(callee, keywords[index]))
			return true;
	if (overloads)
		vec_each(function, overloads)
			if (takes_reference(point->debug, function))
				return false;
	return overloads;
}

bool call_can_change(const struct point *point, const char *line, const char *argument)
{
	const char *end = argument, *start;

	for (int depth = 0; depth >= 0; depth += (*end == ')') - (*end == '(')) {
		if (end == line)
			return true;
		end--;
	}
	while (end > line && end[-1] == ' ')
		end--;
	for (start = end; start > line && is_in_word(start[-1]);)
		start--;
	/* A template or a method is not found by its bare name. */
	if (start > line && strchr(start == end ? ">" : ".>:", start[-1]))
		return true;
	return !passes_by_value(point, arena_strndup(point->debug->arena, start, end - start));
}
