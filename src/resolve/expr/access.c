/* The ways from one object to another that need no name: elements, * and &. */
#include "base/limits.h"
#include "ir/shorthand.h"
#include "lang/go/kinds.h"
#include "lang/languages.h"
#include "lang/sequence.h"
#include "resolve/expr/evaluate.h"

struct bprobe_error *needs_type(struct span span)
{
	return error_hint(error_at(span, "the type of this value is not known"),
			  "cast it, as in ((struct NAME *)$arg1)->member, or use +OFFSET($arg1)");
}

void follow(struct arena *arena, struct result *result)
{
	const struct type *type = result->value.type;
	struct result outer = *result;
	struct value value = settled_value(arena, &outer);

	if (type_is(type, TYPE_ARRAY)) {
		*result = result_of(value_part(arena, &value, type_plain(type)->target, 0, 0));
	} else {
		*result = result_of(value_target(arena, &value));
		if (!value.pointee)
			result->value.space = outer.pointee_space;
	}
	result->pointee_space = outer.pointee_space;
	result->shows_contents = outer.shows_contents;
}

/* Rust's references are plain pointers to the compiler, and are followed by * as well. */
struct result through_reference(struct arena *arena, const struct result *result)
{
	const struct type *type = result->value.type;
	struct result followed = *result;

	if (followed.field || !type_is(type, TYPE_POINTER))
		return followed;
	type = type_plain(type);
	if (type_is_string(type->target)
		    ? type->is_reference || language_of_type(type)->borrows_strings
		    : type->is_reference && !type_is_composite(type->target) &&
			      !type_is(type->target, TYPE_FUNCTION))
		follow(arena, &followed);
	return followed;
}

static bool is_atomic(struct arena *arena, const struct type *type)
{
	struct view view;

	return view_of_type(arena, type, &view) && view.stands_for_held;
}

struct bprobe_error *dereference(struct evaluation *evaluation, struct span span,
				 struct result *result)
{
	const struct type *type = result->value.type;

	if (result->has_value && !type)
		return needs_type(span);
	if (enter_holder(evaluation->arena, result)) {
		/* An atomic pointer is a pointer. */
		if (!is_atomic(evaluation->arena, type) ||
		    !type_is(result->value.type, TYPE_POINTER))
			return NULL;
		type = result->value.type;
	}
	if (!type_is(type, TYPE_POINTER) && !type_is(type, TYPE_ARRAY))
		return error_at(span, "this is %s, not a pointer",
				type ? type_text(evaluation->arena, type) : "text");
	if (type_plain(type)->is_reference && type_is(type_plain(type)->target, TYPE_POINTER))
		follow(evaluation->arena, result);
	follow(evaluation->arena, result);
	return NULL;
}

bool is_followed_by_dot(const struct type *type)
{
	return type_is(type, TYPE_POINTER) &&
	       (type_plain(type)->is_reference || language_of_type(type)->has_implicit_pointers);
}

/*
 * Whether an index follows the pointer first, as for a pointer to a slice. A C pointer, a raw one
 * and one to numbers are stepped instead.
 */
static bool is_followed_by_index(const struct result *result)
{
	const struct type *type = result->value.type;

	return !result->field && !result->is_buffer && is_followed_by_dot(type) &&
	       !go_type_of_kind(type, GO_MAP) && !type_plain(type)->is_raw &&
	       (type_plain(type)->is_reference || is_followed_by_dot(type_plain(type)->target) ||
		type_is(type_plain(type)->target, TYPE_ARRAY) ||
		type_is_composite(type_plain(type)->target));
}

static bool is_past_array(const struct type *type, const struct expr *index)
{
	return type_is(type, TYPE_ARRAY) && type_plain(type)->count &&
	       index->kind == EXPR_CONSTANT && index->number >= type_plain(type)->count;
}

static void enter_container(struct arena *arena, struct result *result)
{
	for (int level = 0; level < NESTING_MAX; level++) {
		if (is_followed_by_index(result))
			follow(arena, result);
		else if (!enter_holder(arena, result))
			break;
	}
}

static FALLIBLE evaluate_index(struct evaluation *evaluation, const struct node *node,
			       struct result *result)
{
	struct arena *arena = evaluation->arena;
	const struct expr *size;
	const struct type *type;
	struct number index;
	struct value whole;
	struct view view;

	TRY(evaluate(evaluation, node->left, result));
	enter_container(arena, result);
	whole = settled_value(arena, result);
	type = whole.type;
	if (!type_is(type, TYPE_ARRAY) && view_for_index(arena, &whole, &view) &&
	    view.kind != VIEW_CHOICE)
		return find_element(evaluation, node, &view, result);
	TRY(evaluate_number(evaluation, node->right, &index));
	if (type_is_composite(type))
		return error_at(node->left->span, "the elements of %s cannot be found",
				type_text(arena, type));
	if (type_is(type, TYPE_ARRAY) &&
	    (type_plain(type)->dynamic_count || language_of_type(type)->checks_indexes))
		index.expr = PROVIDED(LESS(index.expr, type_plain(type)->dynamic_count
							       ?: OPERAND(type_plain(type)->count)),
				      index.expr, "past the end");
	else if (evaluation->site->kind == SITE_WATCHPOINT && is_past_array(type, index.expr))
		return error_at(node->span, "%s has no such element", type_text(arena, type));
	TRY(dereference(evaluation, node->left->span, result));
	size = size_expr(arena, result->value.type);
	if (size->kind == EXPR_CONSTANT && !size->number)
		return error_at(node->span, "the size of %s is not known",
				type_text(arena, result->value.type));
	if (result->value.place == VALUE_IN_MEMORY)
		result->value.expr = PLUS(result->value.expr, TIMES(index.expr, size));
	else if (index.expr->kind == EXPR_CONSTANT)
		result->value =
			value_part(arena, &whole, result->value.type,
				   index.expr->number * type_size(result->value.type) * 8, 0);
	else
		result->value =
			value_unavailable(arena, result->value.type, "the array is not in memory");
	return NULL;
}

static FALLIBLE evaluate_address(struct evaluation *evaluation, const struct node *node,
				 struct result *result)
{
	struct arena *arena = evaluation->arena;
	struct result object;

	TRY(evaluate(evaluation, node->left, &object));
	if (type_is(object.value.type, TYPE_POINTER) && type_plain(object.value.type)->is_reference)
		follow(arena, &object);
	if (!object.has_value || object.value.bits)
		return error_at(node->span, "this has no address");
	*result = result_of_number(object.value.place == VALUE_IN_MEMORY
					   ? object.value.expr
					   : expr_unavailable(arena, "it is not in memory"),
				   type_pointer_to(arena, object.value.type ?: &type_void));
	result->pointee_space = object.value.space;
	result->is_from_entry = object.is_from_entry;
	return NULL;
}

struct bprobe_error *evaluate_access(struct evaluation *evaluation, const struct node *node,
				     struct result *result)
{
	if (node->kind == NODE_INDEX)
		return evaluate_index(evaluation, node, result);
	if (node->operation == OPERATION_ADDRESS)
		return evaluate_address(evaluation, node, result);
	TRY(evaluate(evaluation, node->left, result));
	/* Without a type, * reads what the field's own type says, as +0() does. */
	if (result->has_value && !result->value.type)
		result->value.type = type_pointer_to(evaluation->arena, &type_void);
	TRY(dereference(evaluation, node->left->span, result));
	if (type_is(result->value.type, TYPE_VOID)) {
		result->value.type = NULL;
		result->is_untyped = true;
	}
	return NULL;
}
