/* A result where a number is due. */
#include "resolve/expr/evaluate.h"

static bool field_number(struct arena *arena, const struct field *field, struct number *number)
{
	const struct fetch *fetch = field ? field->fetches.items : NULL;

	if (!fetch || field->display.kind != DISPLAY_NUMBER || fetch->kind != FETCH_NUMBER ||
	    field->display.style == STYLE_FLOAT)
		return false;
	number->expr = fetched_number(arena, fetch);
	number->type = field->display.enumeration
			       ?: type_integer(field->display.bits / 8, field->display.is_signed);
	return true;
}

/* An atomic stands for its value, and a smart pointer for its address. */
static struct result as_number(struct arena *arena, const struct result *given)
{
	struct result result = through_reference(arena, given), referred = result;
	struct view view;

	if (result.field || !result.value.type)
		return result;
	if (type_is(result.value.type, TYPE_POINTER) && type_plain(result.value.type)->is_reference)
		follow(arena, &referred);
	if (!type_is(referred.value.type, TYPE_STRUCT) || !view_of(arena, &referred.value, &view))
		return result;
	if (view.stands_for_held)
		enter_holder(arena, &referred);
	else if (view.address && referred.value.type == result.value.type)
		referred.value = value_in_expr(
			type_pointer_to(arena, view.alternatives.items[view.held].payload.type),
			view.address);
	else
		return result;
	return referred;
}

static FALLIBLE not_a_number(struct arena *arena, const struct type *type, struct span span)
{
	struct bprobe_error *error =
		error_at(span, "this is a %s, not a number", type_text(arena, type));
	struct view view;

	if (type_is_named(type, "runtime.iface") || type_is_named(type, "runtime.eface"))
		return error_hint(error,
				  "test it as in 'x != nil' or 'x is TYPE'; x.(TYPE) is its value");
	if (!view_of_type(arena, type, &view) || view.kind == VIEW_TUPLE)
		return error;
	if (view.kind != VIEW_CHOICE)
		return error_hint(error, "len(x) is its length");
	return error_hint(error, view.has_held
					 ? "*x is what it holds"
					 : "test it as in 'x is NAME'; x.NAME is that payload");
}

struct bprobe_error *result_number(struct evaluation *evaluation, const struct result *given,
				   struct span span, struct number *number)
{
	struct arena *arena = evaluation->arena;
	const struct result referred = as_number(arena, given), *result = &referred;
	const struct type *type = result->value.type;

	if (field_number(arena, result->field, number))
		return NULL;
	if (type_is(type, TYPE_FLOAT) ||
	    (result->field && result->field->display.style == STYLE_FLOAT))
		return error_at(span, "this is a float, which can only be compared with a "
				      "constant; expressions have only integers");
	if ((result->field && !result->keeps_pointer) || !result->has_value)
		return error_at(span, "this is %s, not a number",
				result->field ? result->field->type_name : "text");
	number->type = type ?: type_integer(WORD_SIZE, false);
	if (type_is(type, TYPE_ARRAY) && result->value.place == VALUE_IN_MEMORY) {
		number->type = type_pointer_to(arena, type_plain(type)->target);
		number->expr = result->value.expr;
	} else if (!type || (type_is_number(type) && type_size(type) <= WORD_SIZE)) {
		number->expr = value_number(arena, &result->value);
	} else {
		return not_a_number(arena, type, span);
	}
	if (result->is_from_entry)
		number->expr = expr_at_entry(arena, number->expr);
	return NULL;
}

struct bprobe_error *evaluate_number(struct evaluation *evaluation, const struct node *node,
				     struct number *number)
{
	struct result result;

	TRY(evaluate_expression(evaluation, node, &result));
	return result_number(evaluation, &result, node->span, number);
}
