/* At a return, the parts of an argument that the function was free to destroy. */
#include "lang/languages.h"
#include "resolve/expr/evaluate.h"

/* A container or a smart pointer that the function was given to keep. */
static bool is_owner(struct arena *arena, const struct result *result)
{
	const struct value *value = &result->value;
	struct view view;

	return value->at_entry && value->type && !type_is(value->type, TYPE_ARRAY) &&
	       !language_of_type(value->type)->collects_garbage && view_of(arena, value, &view) &&
	       !view.is_borrowed && view.kind != VIEW_TUPLE;
}

void read_owned_at_entry(struct evaluation *evaluation, const struct node *node,
			 struct result *result)
{
	bool is_access =
		IS_ONE_OF(node->kind, NODE_MEMBER, NODE_INDEX, NODE_ASSERTION, NODE_GROUP) ||
		(node->kind == NODE_UNARY && node->operation == OPERATION_POINTEE);
	bool is_inside = false;
	struct result earlier;

	vec_each(owned, &evaluation->owned)
		is_inside |= *owned == node->left && !node->suffix;
	if (is_inside && (is_access || IS_ONE_OF(node->kind, NODE_LEN, NODE_IS)))
		*result = succeeded(evaluate_at_entry(
				  evaluation,
				  &(struct node){.span = node->span, .left = (struct node *)node},
				  &earlier))
				  ? earlier
				  : result_of(value_unavailable(
					    evaluation->arena, result->value.type,
					    "it can have been freed by the return"));
	if ((is_inside && is_access) || is_owner(evaluation->arena, result))
		vec_push(evaluation->arena, &evaluation->owned, node);
}
