/* len(), and the element of a container at an index or a key. */
#include "base/text.h"
#include "ir/shorthand.h"
#include "lang/sequence.h"
#include "resolve/expr/evaluate.h"
#include "resolve/values/contents.h"

static bool is_ended_by_nul(const struct type *type)
{
	const struct type *target = type_is(type, TYPE_POINTER) || type_is(type, TYPE_ARRAY)
					    ? type_plain(type)->target
					    : NULL;

	return target && type_plain(target)->is_character;
}

static FALLIBLE measure_text(struct evaluation *evaluation, const struct node *node,
			     struct result *result)
{
	const struct field *field;

	TRY(text_field(evaluation, result, node->left->span, &field));
	if (field->display.kind == DISPLAY_CHOICE)
		return error_hint(error_at(node->left->span, "this is one of two texts"),
				  "put len() around each");
	*result = result_of_number(
		field->display.literal
			? expr_constant(evaluation->arena, strlen(field->display.literal))
			: NEW(evaluation->arena, struct expr, .kind = EXPR_LENGTH,
			      .fetch = &field->fetches.items[field->display.fetch]),
		type_integer(WORD_SIZE, true));
	return NULL;
}

/* Of wide text, up to its NUL. */
static const struct expr *count_units(struct arena *arena, const struct value *pointer)
{
	struct walk walk = {.arena = arena};
	uint64_t size = type_size(type_plain(pointer->type)->target);
	const struct expr *start = walk_local(&walk, value_number(arena, pointer)),
			  *count = walk_local(&walk, OPERAND(0)), *unit;
	walk_label round = walk_new_label(&walk), done = walk_new_label(&walk);

	walk_place(&walk, round);
	unit = walk_local(&walk, BYTES_AT(PLUS(start, TIMES(count, size)), size));
	walk_require(&walk, unit, done);
	walk_set(&walk, count, PLUS(count, 1));
	walk_repeat(&walk, round, done);
	walk_place(&walk, done);
	return walk_finish(&walk, PROVIDED(NOT(unit), count, "it is too long"), "length");
}

struct bprobe_error *evaluate_length(struct evaluation *evaluation, const struct node *node,
				     struct result *result)
{
	struct arena *arena = evaluation->arena;
	struct value whole;
	struct view view;

	TRY(evaluate_expression(evaluation, node->left, result));
	if (result->has_value && type_is(result->value.type, TYPE_STRUCT))
		result->field = NULL;
	unwrap(arena, result);
	if (result->field || is_ended_by_nul(result->value.type))
		return measure_text(evaluation, node, result);
	if (type_is(result->value.type, TYPE_POINTER) &&
	    type_is_wide_character(type_plain(result->value.type)->target)) {
		whole = settled_value(arena, result);
		*result =
			result_of_number(count_units(arena, &whole), type_integer(WORD_SIZE, true));
		return NULL;
	}
	if (type_is(result->value.type, TYPE_POINTER) && !view_of(arena, &result->value, &view) &&
	    type_is(type_plain(result->value.type)->target, TYPE_STRUCT))
		follow(arena, result);
	/* An argument's length is taken at the entry, as its contents are. */
	if (result->value.at_entry) {
		result->value = *result->value.at_entry;
		result->is_from_entry = true;
	}
	whole = result->value;
	if (!view_for_index(arena, &whole, &view) || view.kind == VIEW_CHOICE)
		return error_hint(
			error_at(node->left->span, "this is %s, which has no length",
				 whole.type ? type_text(arena, whole.type) : "of no known type"),
			"len() takes a container or a string; for a C string without a type, write "
			"len((FETCH:string))");
	whole.expr = view.kind == VIEW_TUPLE ? OPERAND(view.parts.count) : view_length(&view);
	*result = result_of_number(result->is_from_entry ? expr_at_entry(arena, whole.expr)
							 : whole.expr,
				   type_integer(WORD_SIZE, true));
	return NULL;
}

static FALLIBLE test_key(struct evaluation *evaluation, const struct node *node,
			 const struct value *key, const struct expr **test)
{
	struct arena *arena = evaluation->arena;
	struct node equality = {.kind = NODE_BINARY,
				.operation = OPERATION_EQUAL,
				.span = node->span,
				.left = node->left,
				.right = node->right};
	struct result own = result_inside(*key), wanted;
	struct number numbers[2];
	struct bprobe_error *error;

	if (is_borrowed(key->type))
		follow(arena, &own);
	evaluation->enumeration = type_is(own.value.type, TYPE_ENUM) ? own.value.type : NULL;
	error = evaluate_expression(evaluation, node->right, &wanted);
	evaluation->enumeration = NULL;
	TRY(error);
	if (is_text(&own) != is_text(&wanted) && !is_ended_by_nul(own.value.type) &&
	    !is_ended_by_nul(wanted.value.type))
		return error_at(node->right->span, "the keys of this map are %s",
				type_text(arena, key->type));
	if (is_text(&own) || is_text(&wanted))
		return compare_text(evaluation, &equality, &own, &wanted, test);
	if (!succeeded(result_number(evaluation, &own, node->span, &numbers[0])))
		return error_hint(error_at(node->right->span, "the keys of this map are %s",
					   type_text(arena, key->type)),
				  "only integers and strings can be looked up");
	TRY(result_number(evaluation, &wanted, node->right->span, &numbers[1]));
	*test = EQUAL(numbers[0].expr, numbers[1].expr);
	return NULL;
}

/* Goes through the elements in turn: the program's hash function and its order are not known. */
static FALLIBLE search(struct evaluation *evaluation, const struct node *node, struct view *view,
		       struct result *result)
{
	struct arena *arena = evaluation->arena;
	struct walk walk = {.arena = arena};
	const struct expr *address = walk_local(&walk, expr_absent(arena)), *test;
	struct iteration iteration = begin_iteration(view, &walk);
	walk_label done = walk_new_label(&walk), other;
	struct number index;

	if (view->kind == VIEW_MAP) {
		TRY(test_key(evaluation, node, &iteration.key, &test));
	} else {
		TRY(evaluate_number(evaluation, node->right, &index));
		test = EQUAL(iteration.index, index.expr);
		walk_set(&walk, address, unknown_like(arena, iteration.length));
	}
	test = walk_local(&walk, test);
	walk_require(&walk, IS_KNOWN(test), iteration.broken);
	other = walk_if(&walk, test);
	walk_set(&walk, address, iteration.element.expr);
	walk_jump(&walk, done);
	walk_place(&walk, other);
	repeat_iteration(&iteration);

	walk_place(&walk, iteration.ended);
	walk_require(&walk, UNEQUAL(iteration.index, iteration.length), done);
	walk_place(&walk, iteration.broken);
	walk_place(&walk, iteration.exhausted);
	walk_set(&walk, address, unknown_like(arena, iteration.length));
	walk_place(&walk, done);
	address = CHOSEN(EQUAL(view->length, iteration.length), address,
			 unknown_like(arena, iteration.length));
	*result = result_inside(
		value_in_memory(iteration.element.type, walk_finish(&walk, address, "lookup")));
	return NULL;
}

struct bprobe_error *find_element(struct evaluation *evaluation, const struct node *node,
				  struct view *view, struct result *result)
{
	struct arena *arena = evaluation->arena;
	bool shows_contents = result->shows_contents || !type_is_sequence(view->object.type);
	struct number index;

	if (view->iterate)
		return search(evaluation, node, view, result);
	TRY(evaluate_number(evaluation, node->right, &index));
	if (view->kind == VIEW_TUPLE &&
	    (index.expr->kind != EXPR_CONSTANT || index.expr->number >= view->parts.count))
		return error_at(node->right->span, "an index of this tuple is a constant below %zu",
				view->parts.count);
	*result =
		result_of(view->kind == VIEW_TUPLE
				  ? view->parts.items[index.expr->number]
				  : view_element(view, PROVIDED(LESS(index.expr, view_length(view)),
								index.expr, "past the end")));
	result->shows_contents = shows_contents;
	return NULL;
}
