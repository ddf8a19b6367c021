/* Enums, tuples, and the types that hold one value. */
#include "base/text.h"
#include "lang/rust/forms.h"

static bool has_numbered_fields(const struct type *type)
{
	vec_each(member, type_members(type))
		if (!starts_with(member->name ?: "", "__") ||
		    !isdigit((unsigned char)member->name[2]))
			return false;
	return true;
}

static void read_fields(struct view *view)
{
	const member_vec *members = type_members(view->object.type);

	view->kind = VIEW_TUPLE;
	for (size_t index = 0; index < members->count; index++)
		vec_push(view->arena, &view->parts,
			 part_of(view, &view->object, arena_printf(view->arena, "__%zu", index)));
}

/* A variant's struct has the whole enum's size. Several numbered fields make a tuple. */
static struct value payload_of(struct view *view, const struct member *variant)
{
	struct value fields =
		value_part(view->arena, &view->object, variant->type, variant->bit_offset, 0);
	const member_vec *members = type_members(variant->type);
	struct type *tuple;

	if (!members->count)
		return (struct value){0};
	if (!has_numbered_fields(variant->type))
		return fields;
	if (members->count == 1)
		return part_of(view, &fields, "__0");
	tuple = arena_copy(view->arena, type_plain(variant->type), sizeof(*tuple));
	tuple->name = arena_printf(view->arena, "(%s)", variant->name);
	fields.type = tuple;
	return fields;
}

static void read_enum(struct view *view)
{
	struct arena *arena = view->arena;
	const struct type *type = type_plain(view->object.type);
	unsigned size, defaults = 0;
	struct value tag;

	if (!type_has_variants(type)) {
		view->is_unrecognised = true;
		return;
	}
	size = type->discriminant.type ? type_size(type->discriminant.type) : 0;
	tag = value_part(arena, &view->object, type_integer(size, false),
			 type->discriminant.bit_offset, 0);
	view->kind = VIEW_CHOICE;
	view->shows_names = true;
	view->selector = size ? value_number(arena, &tag) : OPERAND(0);
	/* Only the low word of a variant's number is known, so one with a high word is no match. */
	if (size > WORD_SIZE) {
		tag = value_part(arena, &view->object, tag.type, type->discriminant.bit_offset + 64,
				 0);
		view->selector =
			CHOSEN(value_number(arena, &tag), (uint64_t)INT64_MIN, view->selector);
	}
	vec_each(variant, &type->variants) {
		if (variant->is_default && defaults++)
			view->selector =
				expr_unavailable(arena, "nothing tells its variants apart");
		vec_push(arena, &view->alternatives,
			 {.name = variant->name,
			  .number = expr_bits(arena, OPERAND(variant->value), 0, size * 8 ?: 64,
					      false)
					    ->number,
			  .is_default = variant->is_default,
			  .payload = payload_of(view, variant)});
		if (!starts_with(type->name ?: "", "Option<") || !same(variant->name, "Some"))
			continue;
		view->has_held = true;
		view->held = view->alternatives.count - 1;
	}
}

static void read_box(struct view *view)
{
	const struct type *type = type_plain(view->object.type);

	view->is_unrecognised = !type->owns_target || type_is(type->target, TYPE_VOID);
	hold_always(view, target_in(view, &view->object, ""));
}

/* A pointer to text or a slice has their length beside it. */
static void read_counted(struct view *view)
{
	struct arena *arena = view->arena;
	const char *name = type_plain(view->object.type)->name,
		   *argument = name + strcspn(name, "<") + 1;
	struct value pointer = part_of(view, &view->object, "ptr.pointer"),
		     box = target_in(view, &pointer, "");
	struct value payload = part_of(view, &box, "value|data");
	const struct expr *is_alive = UNEQUAL(number_in(view, &box, "strong"), 0);

	if (type_is(pointer.type, TYPE_POINTER)) {
		payload.expr = PROVIDED(is_alive, payload.expr, "it has been freed");
		hold_always(view, payload);
		return;
	}
	if (type_is(payload.type, TYPE_ARRAY) && !type_plain(payload.type)->count)
		payload.type = type_plain(payload.type)->target;
	hold_elements(view, &payload, number_in(view, &pointer, "length"));
	require_sound(view, is_alive);
	if (*argument == '[')
		return;
	view->kind = VIEW_TEXT;
	view->element = type_integer(1, false);
	view->is_unrecognised |= !glob_matches("str[,>]*", argument);
}

/* The value is in an UnsafeCell. */
static void read_cell(struct view *view)
{
	struct value cell = part_of(view, &view->object, "value|v|p");

	view->is_unrecognised |= !starts_with(type_plain(cell.type)->name ?: "", "UnsafeCell<");
	cell = part_of(view, &cell, "value");
	hold_always(view, starts_with(type_plain(view->object.type)->name, "Atomic")
				  ? scalar_in(view, &cell, "")
				  : cell);
	view->stands_for_held = true;
}

static void read_mutex(struct view *view)
{
	hold_always(view, part_of(view, &view->object, "data.value"));
}

static void read_non_zero(struct view *view)
{
	hold_always(view, scalar_in(view, &view->object, "__0"));
	view->stands_for_held = true;
}

const struct view_form rust_holder_forms[] = {
	{.name = "*", .read = read_enum},
	{.name = "(*", .read = read_fields},
	{.name = "", .read = read_box},
	{.name = "Rc<*", .read = read_counted},
	{.name = "Arc<*", .read = read_counted},
	{.name = "Cell<*", .read = read_cell},
	{.name = "RefCell<*", .read = read_cell},
	{.name = "Atomic*", .read = read_cell},
	{.name = "Mutex<*", .read = read_mutex},
	{.name = "RwLock<*", .read = read_mutex},
	{.name = "NonZero*", .read = read_non_zero},
	{0},
};
