/* Strings, and the containers whose elements have an index. */
#include <sys/param.h>

#include "lang/cxx/forms.h"
#include "lang/recognition.h"

#define WORD_BITS 64
/* libc++'s ABI: a deque's block has this size, or this many elements if that is more. */
#define DEQUE_BLOCK_SIZE 4096
#define DEQUE_BLOCK_LENGTH_MIN 16

static void make_text(struct view *view)
{
	view->kind = VIEW_TEXT;
	view->is_unrecognised |=
		!type_is(view->element, TYPE_INTEGER) || type_size(view->element) > 4;
}

static void read_libstdcxx_string(struct view *view)
{
	struct arena *arena = view->arena;
	const struct value *object = &view->object;
	struct value first = target_in(view, object, "_M_dataplus");

	hold_elements(view, &first, number_in(view, object, "_M_string_length"));
	make_text(view);
	if (has_part(object, "_M_local_buf") && !view->is_unrecognised)
		require_sound(
			view,
			AT_MOST(view->length,
				CHOSEN(EQUAL(view->start, address_in(view, object, "_M_local_buf")),
				       type_plain(part_of(view, object, "_M_local_buf").type)
						       ->count -
					       1,
				       number_in(view, object, "_M_allocated_capacity"))));
}

/* Before version 15, the flag of a long string is the low bit of the first byte, and has no name.
 */
static void read_libcxx_string(struct view *view)
{
	struct arena *arena = view->arena;
	const struct value *object = &view->object;
	bool has_flag = has_part(object, "__s.__is_long_");
	const struct expr *short_length = number_in(view, object, "__s.__size_");
	const struct expr *is_long =
		has_flag ? number_in(view, object, "__s.__is_long_") : MASKED(short_length, 1);
	struct value first = target_in(view, object, "__l.__data_"),
		     long_form = part_of(view, object, "__l");

	if (view->is_unrecognised ||
	    (!has_flag && !expr_equal(address_in(view, object, "__l.__cap_"),
				      address_in(view, &long_form, "")))) {
		view->is_unrecognised = true;
		return;
	}
	short_length = SHIFTED_DOWN(short_length, !has_flag);
	first.expr = CHOSEN(is_long, first.expr, address_in(view, object, "__s.__data_"));
	hold_elements(view, &first,
		      CHOSEN(is_long, number_in(view, object, "__l.__size_"), short_length));
	make_text(view);
	require_sound(view,
		      CHOSEN(is_long,
			     LESS(number_in(view, object, "__l.__size_"),
				  SHIFTED_UP(number_in(view, object, "__l.__cap_"), has_flag)),
			     LESS(short_length,
				  type_plain(part_of(view, object, "__s.__data_").type)->count)));
}

/* A span can have its length in its type. */
static void read_span(struct view *view)
{
	static const char length[] = "_M_extent_value|_M_len|__size_|__size";
	struct value first =
		target_in(view, &view->object, "_M_ptr|_M_str|_M_array|__data_|__data|__begin_");
	const member_vec *arguments = &type_plain(view->object.type)->arguments;

	view->is_borrowed = true;
	if (has_part(&view->object, length))
		hold_elements(view, &first, number_in(view, &view->object, length));
	else if (arguments->count == 2 && arguments->items[1].value <= INT32_MAX)
		hold_elements(view, &first, expr_constant(view->arena, arguments->items[1].value));
	else
		view->is_unrecognised = true;
}

static void read_string_view(struct view *view)
{
	read_span(view);
	make_text(view);
}

static struct value bit_at(struct view *view, const struct expr *index)
{
	struct arena *arena = view->arena;

	return value_in_expr(view->element,
			     MASKED(SHIFTED_DOWN(BYTES_AT(PLUS(view->start, DIVIDED(index, 8)), 1),
						 MODULO(index, 8)),
				    1));
}

static void read_bits(struct view *view)
{
	struct arena *arena = view->arena;
	const struct value *object = &view->object;
	struct value first = value_in_memory(type_integer(1, false),
					     number_in(view, object, "_M_start|__begin_"));

	view->element_at = bit_at;
	if (has_part(object, "__size_")) {
		hold_elements(view, &first, number_in(view, object, "__size_"));
		require_sound(view, AT_MOST(view->length,
					    TIMES(number_in(view, object, "__cap_alloc_|__cap_"),
						  WORD_BITS)));
		return;
	}
	hold_elements(view, &first,
		      PLUS(TIMES(MINUS(number_in(view, object, "_M_finish._M_p"), first.expr), 8),
			   number_in(view, object, "_M_finish._M_offset")));
	require_sound(
		view,
		AT_MOST(view->length,
			TIMES(MINUS(number_in(view, object, "_M_end_of_storage"), first.expr), 8)));
	require_sound(view, AT_MOST(first.expr, number_in(view, object, "_M_end_of_storage")));
}

static void read_vector(struct view *view)
{
	struct arena *arena = view->arena;
	const struct value *object = &view->object;
	struct value first = target_in(view, object, "_M_start|__begin_");
	const struct expr *end = number_in(view, object, "_M_finish|__end_"),
			  *bytes = MINUS(end, first.expr);
	uint64_t size = type_size(first.type) ?: 1;

	hold_elements(view, &first, DIVIDED(bytes, size));
	require_sound(view, AT_MOST(first.expr, end));
	require_sound(view, EITHER(first.expr, NOT(end)));
	require_sound(view,
		      AT_MOST(end, number_in(view, object, "_M_end_of_storage|__end_cap_|__cap_")));
	require_sound(view, NOT(MODULO(bytes, size)));
}

static void read_array(struct view *view)
{
	const member_vec *arguments =
		(type_members(view->object.type), &type_plain(view->object.type)->arguments);
	struct value elements = part_of(view, &view->object, "_M_elems|__elems_");

	if (arguments->count == 2 && !arguments->items[1].value)
		hold_elements(view,
			      (struct value[]){value_in_memory(type_integer(1, false),
							       expr_constant(view->arena, 0))},
			      expr_constant(view->arena, 0));
	else if (!type_is(elements.type, TYPE_ARRAY) || !view_of(view->arena, &elements, view))
		view->is_unrecognised = true;
}

static const struct expr *bytes_between(struct view *view, const char *iterator, const char *from,
					const char *to)
{
	struct arena *arena = view->arena;
	struct value part = part_of(view, &view->object, iterator);

	return MINUS(number_in(view, &part, to), number_in(view, &part, from));
}

/* `view->start` is the table of blocks, and `offset` counts bytes from the first of them. */
static struct value in_blocks(struct view *view, const struct expr *offset,
			      const struct expr *block_size)
{
	struct arena *arena = view->arena;

	return value_in_memory(
		view->element,
		PLUS(WORD_AT(PLUS(view->start, TIMES(DIVIDED(offset, block_size), WORD_SIZE))),
		     MODULO(offset, block_size)));
}

static struct value in_libstdcxx_deque(struct view *view, const struct expr *index)
{
	struct arena *arena = view->arena;

	return in_blocks(view,
			 PLUS(bytes_between(view, "_M_start", "_M_first", "_M_cur"),
			      TIMES(index, type_size(view->element))),
			 bytes_between(view, "_M_start", "_M_first", "_M_last"));
}

static void read_libstdcxx_deque(struct view *view)
{
	struct arena *arena = view->arena;
	const struct value *object = &view->object;
	const struct expr *block_size = bytes_between(view, "_M_start", "_M_first", "_M_last"),
			  *before = bytes_between(view, "_M_start", "_M_first", "_M_cur"),
			  *in_last = bytes_between(view, "_M_finish", "_M_first", "_M_cur"),
			  *blocks, *bytes;
	struct value first = target_in(view, object, "_M_start._M_cur");

	first.expr = number_in(view, object, "_M_start._M_node");
	blocks =
		DIVIDED(MINUS(number_in(view, object, "_M_finish._M_node"), first.expr), WORD_SIZE);
	bytes = MINUS(PLUS(TIMES(blocks, block_size), in_last), before);
	hold_elements(view, &first, DIVIDED(bytes, type_size(first.type) ?: 1));
	view->element_at = in_libstdcxx_deque;
	require_sound(view, LESS(blocks, number_in(view, object, "_M_map_size")));
	require_sound(view, BOTH(LESS(before, block_size), LESS(in_last, block_size)));
	require_sound(view,
		      EQUAL(WORD_AT(first.expr), number_in(view, object, "_M_start._M_first")));
	require_sound(view, NOT(SHIFTED_DOWN(bytes, WORD_BITS - 1)));
}

static uint64_t libcxx_block_length(const struct view *view)
{
	return MAX(DEQUE_BLOCK_SIZE / (type_size(view->element) ?: 1), DEQUE_BLOCK_LENGTH_MIN);
}

static struct value in_libcxx_deque(struct view *view, const struct expr *index)
{
	struct arena *arena = view->arena;
	uint64_t size = type_size(view->element);

	return in_blocks(view, TIMES(PLUS(number_in(view, &view->object, "__start_"), index), size),
			 OPERAND(libcxx_block_length(view) * size));
}

static void read_libcxx_deque(struct view *view)
{
	struct arena *arena = view->arena;
	const struct value *object = &view->object;
	struct value block = target_in(view, object, "__map_.__begin_"),
		     first = target_in(view, &block, "");
	const struct expr *room;

	first.expr = block.expr;
	hold_elements(view, &first, number_in(view, object, "__size_"));
	view->element_at = in_libcxx_deque;
	room = TIMES(
		DIVIDED(MINUS(number_in(view, object, "__map_.__end_"), block.expr), WORD_SIZE),
		libcxx_block_length(view));
	require_sound(view, AT_MOST(view->length, room));
	require_sound(view,
		      AT_MOST(number_in(view, object, "__start_"), MINUS(room, view->length)));
}

static void read_adaptor(struct view *view)
{
	struct value container = part_of(view, &view->object, "c");

	if (view->is_unrecognised || !view_of(view->arena, &container, view))
		view->is_unrecognised = true;
}

/* A class that adds no member to a container. */
static void read_derived(struct view *view)
{
	const member_vec *members = type_members(view->object.type);
	const struct type *base =
		members->count == 1 && !members->items->name ? members->items->type : NULL;
	struct value whole = view->object;

	whole.type = base;
	if (!type_is(base, TYPE_STRUCT) || members->items->bit_offset ||
	    type_members(base) == members || !view_of(view->arena, &whole, view))
		view->is_unrecognised = true;
}

const struct view_form cxx_derived_forms[] = {{.name = "*", .read = read_derived}, {0}};

const struct view_form cxx_sequence_forms[] = {
	{.name = "basic_string<*", .read = read_libstdcxx_string},
	{.name = "basic_string<*", .read = read_libcxx_string},
	{.name = "basic_string_view<*", .read = read_string_view},
	{.name = "vector<bool,*", .read = read_bits},
	{.name = "vector<*", .read = read_vector},
	{.name = "array<*", .read = read_array},
	{.name = "span<*", .read = read_span},
	{.name = "initializer_list<*", .read = read_span},
	{.name = "deque<*", .read = read_libstdcxx_deque},
	{.name = "deque<*", .read = read_libcxx_deque},
	{.name = "queue<*", .read = read_adaptor},
	{.name = "stack<*", .read = read_adaptor},
	{0},
};
