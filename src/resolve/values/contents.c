#include "resolve/values/contents.h"

#include <sys/param.h>

#include "base/limits.h"
#include "ir/shorthand.h"
#include "lang/languages.h"
#include "lang/recognition.h"
#include "lang/sequence.h"
#include "resolve/values/dynamic.h"
#include "resolve/values/writer.h"

#define FLAT_SIZE_MAX 4096
#define VALUE_NESTING_MAX 16
#define CHANGED "it changed while it was read"

bool is_borrowed(const struct type *type)
{
	const struct type *plain = type_is(type, TYPE_POINTER) ? type_plain(type) : NULL;

	return plain && type_size(plain->target) &&
	       (plain->is_reference || (language_of_type(plain)->shows_borrowed && !plain->is_raw));
}

static bool is_wide_text(const struct type *type)
{
	return type_is(type, TYPE_ARRAY) && type_is_wide_character(type_plain(type)->target);
}

static bool has_contents_within(const struct site_context *context, const struct type *type,
				unsigned *visits)
{
	struct value anywhere = value_in_memory(type, expr_constant(context->arena, 0));

	if (++*visits > TYPE_VISIT_MAX)
		return false;
	if (type_is(type, TYPE_ARRAY))
		return type_plain(type)->dynamic_count || is_wide_text(type) ||
		       (type_plain(type)->count &&
			has_contents_within(context, type_plain(type)->target, visits));
	if (is_borrowed(type) || view_of(context->arena, &anywhere, &(struct view){0}) ||
	    dynamic_of(context, &anywhere, &(struct dynamic_value){0}))
		return true;
	if (type_is(type, TYPE_STRUCT))
		vec_each(member, type_members(type))
			if (has_contents_within(context, member->type, visits))
				return true;
	return false;
}

bool has_contents(const struct site_context *context, const struct type *type)
{
	return has_contents_within(context, type, &(unsigned){0});
}

bool has_only_contents(const struct type *type)
{
	const struct type *element = innermost_element(type);

	for (int depth = 0; type_is(type, TYPE_ARRAY) && depth < NESTING_MAX;
	     depth++, type = type_plain(type)->target)
		if (type_plain(type)->dynamic_count)
			return true;
	return type_has_variants(element) ||
	       (type_is(element, TYPE_STRUCT) && type_members(element)->count > 1 &&
		element->is_presumed && !type_is_string(element));
}

static bool is_flat(struct writer *writer, const struct type *type, struct display_type *display)
{
	return type_size(type) - 1 < FLAT_SIZE_MAX && !has_contents(writer->context, type) &&
	       succeeded(describe_bytes(&writer->description, &(struct member){.type = type}, 0, 0,
					display));
}

static struct display_type put_value(struct writer *writer, const struct value *value,
				     unsigned depth);

static void add_members(struct writer *writer, const struct value *value, unsigned depth,
			display_vec *children)
{
	member_vec members = shown_members(writer->arena, value->type);

	vec_each(member, &members) {
		struct value part = value_part(writer->arena, value, member->type,
					       member->bit_offset, member->bits);

		if (!is_vtable_pointer(member))
			vec_push(writer->arena, children,
				 as_member(put_value(writer, &part, depth), member->name));
	}
}

static struct display_type put_struct(struct writer *writer, const struct value *value,
				      const char *type_name, unsigned depth)
{
	const struct expr *node = open_node(writer);
	display_vec children = {0};

	if (type_name)
		vec_push(writer->arena, &children, as_member(literal_word(type_name), "$type"));
	add_members(writer, value, depth, &children);
	return close_record(writer, node, NOTATION_USUAL, children);
}

static struct display_type put_tuple(struct writer *writer, const struct value *parts, size_t count,
				     enum notation notation, unsigned depth)
{
	const struct expr *node = open_node(writer);
	display_vec children = {0};

	for (size_t index = 0; index < count; index++)
		vec_push(writer->arena, &children, put_value(writer, &parts[index], depth));
	return close_record(writer, node, notation, children);
}

static struct display_type put_array_in_pieces(struct writer *writer, const struct value *array,
					       unsigned depth)
{
	const struct type *type = type_plain(array->type);
	VEC(struct value) parts = {0};

	if (type->count > writer->context->resolver->max_items)
		return put_cut_node(writer);
	for (uint64_t index = 0; index < type->count; index++)
		vec_push(writer->arena, &parts,
			 value_part(writer->arena, array, type->target,
				    index * type_size(type->target) * 8, 0));
	return put_tuple(writer, parts.items, parts.count, NOTATION_TUPLE, depth);
}

static bool is_load(const struct expr *expr)
{
	return expr->kind == EXPR_LOAD;
}

/* Another thread can resize or free a container. That shows in its length or its start, afterwards.
 */
static const struct expr *is_unchanged(struct writer *writer, const struct view *view,
				       const struct expr *length, const struct expr *start)
{
	struct arena *arena = writer->arena;

	if (!expr_contains(view->length, is_load))
		return IS_KNOWN(length);
	return BOTH(EQUAL(view->length, length), EQUAL(view->start, start));
}

/* Text, or elements that are read in one piece. `element` is NULL for text. */
static struct display_type put_span(struct writer *writer, const struct view *view,
				    const struct display_type *element)
{
	struct arena *arena = writer->arena;
	uint64_t size = type_size(view->element), count = writer->context->resolver->max_items;
	const struct expr *node = open_node(writer),
			  *length = walk_local(&writer->walk, view_length(view)),
			  *start = walk_local(&writer->walk, view->start);
	struct fetch text = view_text(view);
	display_vec children = {0};

	text.expr = start;
	text.length = length;
	if (element) {
		put_memory_node(writer, start,
				TIMES(CHOSEN(LESS(length, count + 1), length, count + 1), size),
				MIN(count, STRING_SIZE_MAX / size) * size);
		vec_push(arena, &children,
			 {.kind = DISPLAY_SEQUENCE,
			  .count = 1,
			  .stride_bits = size * 8,
			  .children = arena_copy(arena, element, sizeof(*element))});
	} else {
		vec_push(arena, &children, put_text_node(writer, text, NOTATION_USUAL));
	}
	return close_node(writer, node,
			  PROVIDED(is_unchanged(writer, view, length, start), 0, CHANGED),
			  DISPLAY_VARIANT, children);
}

static struct display_type put_elements(struct writer *writer, struct view *view, unsigned depth)
{
	struct arena *arena = writer->arena;
	struct walk *walk = &writer->walk;
	uint64_t count = writer->context->resolver->max_items, repeats = writer->repeats;
	const struct expr *node = open_node(writer), *start = walk_local(walk, view->start),
			  *tag = walk_local(walk, OPERAND(0));
	struct iteration iteration = begin_iteration(view, walk);
	walk_label done = walk_new_label(walk);
	display_vec children = {0};

	walk_require(walk, LESS(iteration.index, count), iteration.exhausted);
	writer->repeats = MIN(repeats * count, STRING_SIZE_MAX);
	vec_push(arena, &children,
		 view->kind == VIEW_MAP
			 ? put_tuple(writer, (struct value[]){iteration.key, iteration.element}, 2,
				     NOTATION_ENTRY, depth)
			 : put_value(writer, &iteration.element, depth));
	writer->repeats = repeats;
	repeat_iteration(&iteration);

	walk_place(walk, iteration.ended);
	walk_require(walk, EQUAL(iteration.index, iteration.length), iteration.broken);
	walk_place(walk, iteration.exhausted);
	walk_set(walk, tag, LESS(iteration.index, iteration.length));
	walk_require(walk, is_unchanged(writer, view, iteration.length, start), iteration.broken);
	walk_jump(walk, done);
	walk_place(walk, iteration.broken);
	walk_set(walk, tag, unknown_like(arena, iteration.length));
	walk_place(walk, done);
	return close_node(writer, node, tag, DISPLAY_SEQUENCE, children);
}

static struct display_type put_alternative(struct writer *writer, const struct view *view,
					   const struct alternative *alternative, unsigned depth)
{
	const struct expr *node;
	display_vec children = {0};

	if (!alternative->payload.type)
		return literal_word(alternative->name);
	if (!view->shows_names)
		return put_value(writer, &alternative->payload, depth);
	node = open_node(writer);
	vec_push(writer->arena, &children,
		 as_member(put_value(writer, &alternative->payload, depth), alternative->name));
	return close_record(writer, node, NOTATION_VARIANT, children);
}

static struct display_type put_choice(struct writer *writer, struct view *view, unsigned depth)
{
	struct branches branches;

	if (view->alternatives.count == 1 && !view->shows_names &&
	    view->selector->kind == EXPR_CONSTANT)
		return put_value(writer, &view->alternatives.items->payload, depth);
	branches = begin_branches(writer, &view->selector);
	vec_each(alternative, &view->alternatives) {
		begin_branch(writer, &branches, view_holds(view, alternative));
		end_branch(writer, &branches, put_alternative(writer, view, alternative, depth));
	}
	return end_branches(writer, &branches);
}

/* What a value of any other type shows: an interface its word, and an object its base class. */
static struct display_type put_other_type(struct writer *writer,
					  const struct dynamic_value *dynamic, unsigned depth)
{
	const struct expr *node;
	display_vec children = {0};

	if (dynamic->kind->is_interface)
		return put_value(
			writer,
			(struct value[]){value_in_expr(type_pointer_to(writer->arena, &type_void),
						       dynamic->data)},
			depth);
	node = open_node(writer);
	vec_push(writer->arena, &children,
		 as_member(put_text_node(writer, dynamic->kind->name(dynamic), NOTATION_MANGLED),
			   "$type"));
	add_members(writer, &dynamic->object, depth, &children);
	return close_record(writer, node, NOTATION_USUAL, children);
}

static struct display_type put_cases(struct writer *writer, struct dynamic_value *dynamic,
				     unsigned depth)
{
	struct branches branches = begin_branches(writer, &dynamic->subject);
	struct reach reach = writer->reach;
	dynamic_case_vec cases;

	dynamic->data = walk_local(&writer->walk, dynamic->data);
	cases = dynamic->kind->likely_cases(dynamic, reach.breadth);
	writer->reach.breadth /= 4;
	vec_each(each, &cases) {
		begin_branch(writer, &branches, each->test);
		end_branch(writer, &branches,
			   dynamic->kind->is_interface
				   ? put_value(writer, &each->value, depth)
				   : put_struct(writer, &each->value, each->name, depth));
	}
	begin_branch(writer, &branches, expr_constant(writer->arena, 1));
	end_branch(writer, &branches, put_other_type(writer, dynamic, depth));
	writer->reach = reach;
	return end_branches(writer, &branches);
}

static struct display_type put_interface(struct writer *writer, struct dynamic_value *dynamic,
					 unsigned depth)
{
	struct arena *arena = writer->arena;
	struct branches branches = begin_branches(writer, &dynamic->descriptor);
	const struct expr *node;
	display_vec children = {0};

	begin_branch(writer, &branches, NOT(dynamic->descriptor));
	end_branch(writer, &branches, literal_word("nil"));
	begin_branch(writer, &branches, OPERAND(1));
	node = open_node(writer);
	vec_push(arena, &children,
		 as_member(put_text_node(writer, dynamic->kind->name(dynamic), NOTATION_WORD),
			   "type"));
	vec_push(arena, &children, as_member(put_cases(writer, dynamic, depth), "value"));
	end_branch(writer, &branches, close_record(writer, node, NOTATION_TYPED, children));
	return end_branches(writer, &branches);
}

static struct display_type put_view(struct writer *writer, struct view *view, unsigned depth)
{
	struct display_type element;

	if (is_array_in_pieces(view))
		return put_array_in_pieces(writer, &view->object, depth);
	if (view->kind == VIEW_TEXT)
		return put_span(writer, view, NULL);
	if (view->kind == VIEW_TUPLE)
		return put_tuple(writer, view->parts.items, view->parts.count, NOTATION_TUPLE,
				 depth);
	if (view->kind == VIEW_SEQUENCE && is_contiguous(view) &&
	    is_flat(writer, view->element, &element))
		return put_span(writer, view, &element);
	/* An enum that is read in place leads no further, so only pointers make a type endless. */
	if (view->kind == VIEW_CHOICE && view->shows_names)
		return put_choice(writer, view, depth);
	if (depth >= writer->reach.depth)
		return put_cut_node(writer);
	return (view->kind == VIEW_CHOICE ? put_choice : put_elements)(writer, view, depth + 1);
}

static struct display_type put_object(struct writer *writer, const struct value *value,
				      unsigned depth)
{
	struct arena *arena = writer->arena;
	const struct type *type = value->type;
	struct dynamic_value dynamic;
	struct display_type display;
	struct view view;

	if (value->place == VALUE_IN_MEMORY && !(is_scalar(type) && type_size(type) <= WORD_SIZE) &&
	    is_flat(writer, type, &display)) {
		put_memory_node(writer, value->expr, OPERAND(type_size(type)), type_size(type));
		return display;
	}
	if (view_of(arena, value, &view))
		return put_view(writer, &view, depth);
	if (dynamic_of(writer->context, value, &dynamic))
		return depth >= writer->reach.depth
			       ? put_cut_node(writer)
			       : (dynamic.kind->is_interface ? put_interface : put_cases)(
					 writer, &dynamic, depth + 1);
	if (is_borrowed(type) && depth < writer->reach.depth)
		return put_value(writer, (struct value[]){value_target(arena, value)}, depth + 1);
	if (type_is_composite(type) && !type_plain(type)->is_incomplete)
		return put_struct(writer, value, NULL, depth);
	if (is_scalar(type) && !type_size(type))
		return put_tuple(writer, NULL, 0, NOTATION_TUPLE, depth);
	if (!is_scalar(type) || type_size(type) > WORD_SIZE || type_plain(type)->has_odd_encoding)
		return put_unavailable_node(writer, "a value of this type cannot be read here");
	return put_number_node(writer, value);
}

static struct display_type put_value(struct writer *writer, const struct value *value,
				     unsigned depth)
{
	unsigned locals = writer->walk.locals;
	struct value placed = *value;
	struct display_type display;
	const struct expr *base;

	if (is_out_of_room(writer) || writer->nesting == VALUE_NESTING_MAX)
		return put_cut_node(writer);
	if (value_unavailable_reason(value) && !value->pointee && type_size(value->type))
		return put_unavailable_node(writer, value_unavailable_reason(value));
	base = value->place == VALUE_IN_MEMORY ? expr_split_offset(value->expr, &(uint64_t){0})
					       : NULL;
	if (base && base->kind != EXPR_LOCAL && !is_scalar(value->type))
		placed.expr = walk_local(&writer->walk, value->expr);
	writer->nesting++;
	display = put_object(writer, &placed, depth);
	writer->nesting--;
	writer->walk.locals = locals;
	return display;
}

/* Every site has a plan of its own, so the more there are, the smaller each has to be. */
static size_t room_for_site(const struct site *site)
{
	return site->match.site_count <= 32 ? 16384 : site->match.site_count <= 512 ? 2048 : 512;
}

struct display_type capture_contents(const struct site_context *context, const struct value *value,
				     struct field *field)
{
	static const struct reach reaches[] = {{.depth = 8, .breadth = 48},
					       {.depth = 6, .breadth = 32},
					       {.depth = 4, .breadth = 32},
					       {.depth = 3, .breadth = 24},
					       {.depth = 3, .breadth = 12},
					       {.depth = 2, .breadth = 12},
					       {.depth = 2, .breadth = 3},
					       {.depth = 1, .breadth = 3},
					       {.depth = 0}};
	struct arena *arena = context->arena;
	/* By the return, an argument's contents can have been freed, or moved with their stack. */
	struct fetch fetch = {.kind = FETCH_STREAM,
			      .time = value->at_entry ? FETCH_AT_ENTRY : FETCH_NOW};
	struct value source = value->at_entry ? *value->at_entry : *value;
	struct writer writer = {.is_too_large = true};
	struct display_type display;
	struct view view;

	source.type = value->type;
	if (view_of(arena, &source, &view) && view.kind == VIEW_TEXT &&
	    !is_array_in_pieces(&view)) {
		struct fetch text = view_text(&view);

		text.time = fetch.time;
		return (struct display_type){.kind = DISPLAY_TEXT,
					     .style = STYLE_STRING,
					     .fetch = add_fetch(arena, field, text)};
	}
	for (size_t index = 0; index <= COUNT_OF(reaches) && is_out_of_room(&writer); index++) {
		writer = (struct writer){.arena = arena,
					 .context = context,
					 .description = {.arena = arena, .shows_durations = true},
					 .walk = {.arena = arena},
					 .reach = reaches[MIN(index, COUNT_OF(reaches) - 1)],
					 .room = room_for_site(context->site),
					 .repeats = 1};
		display = index < COUNT_OF(reaches) ? put_value(&writer, &source, 0)
						    : put_cut_node(&writer);
	}
	fetch.expr = walk_finish(&writer.walk, NULL, "contents");
	fetch.size = MIN(writer.size, STRING_SIZE_MAX);
	return (struct display_type){.kind = DISPLAY_STREAM,
				     .fetch = add_fetch(arena, field, fetch),
				     .count = 1,
				     .children = arena_copy(arena, &display, sizeof(display))};
}
