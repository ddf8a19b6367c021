#include "lang/recognition.h"

#include <ctype.h>

#include "base/text.h"
#include "lang/form.h"
#include "lang/languages.h"

static void read_array(struct view *view)
{
	struct arena *arena = view->arena;
	const struct type *array = type_plain(view->object.type);
	struct value first = value_in_memory(array->target, address_in(view, &view->object, ""));

	hold_elements(view, &first, array->dynamic_count ?: OPERAND(array->count));
	if (type_plain(array->target)->is_character || type_is_wide_character(array->target))
		view->kind = VIEW_TEXT;
	view->is_unrecognised =
		!array->count && !array->dynamic_count && !language_of_type(array)->checks_indexes;
}

static bool read_as(void (*read)(struct view *), struct arena *arena, const struct value *value,
		    struct view *view)
{
	*view = (struct view){.arena = arena, .object = *value, .is_sound = OPERAND(1)};
	read(view);
	if (view->is_unrecognised)
		return false;
	/* Whether the nodes have the members that are expected shows only when they are used. */
	if (view->iterate || view->element_at)
		begin_iteration(view, &(struct walk){.arena = arena});
	if (view->element && type_plain(view->element)->is_incomplete)
		view->is_unrecognised |= !type_size(view->element);
	return !view->is_unrecognised;
}

/* A program can have a `pair` or a `Vec` of its own. */
static bool is_standard(const struct type *type)
{
	const char *scope = type->outermost_scope ? type->outermost_scope(type) : NULL;

	return same(scope, "std") || same(scope, "core") || same(scope, "alloc") ||
	       same(scope, "hashbrown");
}

bool view_of(struct arena *arena, const struct value *value, struct view *view)
{
	if (!value->type)
		return false;
	if (type_is(value->type, TYPE_ARRAY))
		return read_as(read_array, arena, value, view);
	if (!type_is(value->type, TYPE_STRUCT) && !type_is(value->type, TYPE_POINTER))
		return false;
	for (const struct view_form *const *table = language_of_type(value->type)->forms; *table;
	     table++)
		for (const struct view_form *form = *table; form->name; form++)
			if (glob_matches(form->name, type_plain(value->type)->name ?: "") &&
			    read_as(form->read, arena, value, view))
				return !isalpha((unsigned char)*form->name) ||
				       is_standard(type_plain(value->type));
	return false;
}

bool view_for_index(struct arena *arena, const struct value *value, struct view *view)
{
	return view_of(arena, value, view) ||
	       (value->type && read_as(read_sequence, arena, value, view));
}

bool view_of_type(struct arena *arena, const struct type *type, struct view *view)
{
	struct value anywhere = value_in_memory(type, OPERAND(0));

	return view_of(arena, &anywhere, view);
}
