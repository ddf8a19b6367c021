/* Pairs and tuples, and the classes that hold one value, or none. */
#include "base/limits.h"
#include "base/text.h"
#include "lang/cxx/forms.h"

static void read_pair(struct view *view)
{
	view->kind = VIEW_TUPLE;
	vec_push(view->arena, &view->parts, part_of(view, &view->object, "first"));
	vec_push(view->arena, &view->parts, part_of(view, &view->object, "second"));
}

/* Each element is in a base class that has its number. An empty one is that class's own base. */
static bool find_leaf(struct arena *arena, struct value *value, size_t number, unsigned depth)
{
	const char *name = type_plain(value->type)->name;
	bool is_leaf =
		name && (starts_with(name, "_Head_base<") || starts_with(name, "__tuple_leaf<"));

	if (!type_is_composite(value->type) || depth > NESTING_MAX ||
	    (is_leaf && strtoul(strchr(name, '<') + 1, NULL, 10) != number))
		return false;
	vec_each(member, type_members(value->type)) {
		struct value part = value_part(arena, value, member->type, member->bit_offset, 0);

		if (is_leaf || find_leaf(arena, &part, number, depth + 1)) {
			*value = part;
			return true;
		}
	}
	return false;
}

/* An element that is missed would not show, so they are counted in the name. */
static size_t count_arguments(const char *name)
{
	size_t count = !ends_with(name, "<>");

	for (int depth = 0; *name; name++) {
		depth += (strchr("<(", *name) != NULL) - (strchr(">)", *name) != NULL);
		count += depth == 1 && *name == ',';
	}
	return count;
}

static void read_tuple(struct view *view)
{
	view->kind = VIEW_TUPLE;
	for (size_t number = 0; number < count_arguments(type_plain(view->object.type)->name);
	     number++)
		view->is_unrecognised |= !find_leaf(
			view->arena, vec_push(view->arena, &view->parts, view->object), number, 0);
}

/* One to an array, or to what is not described, holds only an address. */
static void hold_target(struct view *view, const struct value *pointer)
{
	struct arena *arena = view->arena;
	struct value target = target_in(view, pointer, "");
	const struct type *declared = type_argument(view->object.type, 0);
	bool is_opaque = !type_size(target.type) || type_is(declared, TYPE_ARRAY);

	hold_if(view, UNEQUAL(target.expr, 0), is_opaque ? scalar_in(view, pointer, "") : target,
		"nullptr");
	view->address = target.expr;
}

static void read_unique_pointer(struct view *view)
{
	struct value pointer = part_of(view, &view->object, "_M_t|__ptr_");

	if (has_part(&view->object, "_M_t"))
		view->is_unrecognised |= !find_leaf(view->arena, &pointer, 0, 0);
	hold_target(view, &pointer);
}

static void read_shared_pointer(struct view *view)
{
	hold_target(view, (struct value[]){part_of(view, &view->object, "_M_ptr|__ptr_")});
}

static void read_atomic(struct view *view)
{
	hold_always(view, part_of(view, &view->object, "_M_i|_M_p|_M_fp|__a_value"));
	view->stands_for_held = true;
}

static void read_optional(struct view *view)
{
	hold_if(view, number_in(view, &view->object, "_M_engaged|__engaged_"),
		part_of(view, &view->object, "_M_value|__val_"), "nullopt");
}

/* The alternatives lie in a union of the first and a union of the rest. */
static void read_variant(struct view *view)
{
	static const char first[] = "_M_first|__head";
	struct value rest = part_of(view, &view->object, "_M_u|__data");
	size_t count = count_arguments(type_plain(view->object.type)->name);

	view->kind = VIEW_CHOICE;
	view->selector = number_in(view, &view->object, "_M_index|__index");
	for (size_t index = 0; index < count && !view->is_unrecognised; index++) {
		struct value head = part_of(view, &rest, first);
		struct value payload = part_of(view, &head, "_M_storage|__value");

		if (starts_with(type_plain(payload.type)->name ?: "", "__aligned_membuf<"))
			payload.type = needed(view, type_argument(payload.type, 0));
		vec_push(view->arena, &view->alternatives,
			 {.name = type_plain(payload.type)->name,
			  .number = index,
			  .payload = payload});
		rest = part_of(view, &rest, "_M_rest|__tail");
	}
}

const struct view_form cxx_holder_forms[] = {
	{.name = "pair<*", .read = read_pair},
	{.name = "tuple<*", .read = read_tuple},
	{.name = "unique_ptr<*", .read = read_unique_pointer},
	{.name = "shared_ptr<*", .read = read_shared_pointer},
	{.name = "atomic<*", .read = read_atomic},
	{.name = "optional<*", .read = read_optional},
	{.name = "variant<*", .read = read_variant},
	{0},
};
