/* C's casts, and the kernel's with its container_of. */
#include "resolve/expr/evaluate.h"

static FALLIBLE find_cast_type(struct evaluation *evaluation, const struct cast *cast,
			       const struct type **type)
{
	static const enum type_kind bare_order[] = {TYPE_TYPEDEF, TYPE_STRUCT, TYPE_UNION};
	struct suggestion suggestion = {.typed = cast->name};
	enum type_kind tagged = take_type_tag(&suggestion.typed);

	*type = type_builtin(cast->name);
	for (size_t index = 0; !*type && index < (tagged ? 1 : COUNT_OF(bare_order)); index++)
		*type = site_find_type(evaluation->resolver, evaluation->site,
				       tagged ?: bare_order[index], suggestion.typed);
	if (*type)
		return NULL;
	TRY(site_check_unambiguous(evaluation->resolver, evaluation->site, suggestion.typed,
				   cast->span));
	site_suggest_type(evaluation->resolver, evaluation->site, tagged ?: TYPE_STRUCT,
			  &suggestion);
	return error_suggest(error_at(cast->span, "no type '%s' is known here", cast->name),
			     &suggestion);
}

static FALLIBLE offset_of(struct arena *arena, const struct type *type, const struct cast *cast,
			  uint64_t *offset)
{
	char *path = cast->member ? arena_strdup(arena, cast->member) : NULL;
	struct member member = {.type = type};

	*offset = 0;
	for (const char *name; (name = strsep(&path, "."));) {
		TRY(find_member(arena, member.type, name, cast->span, &member));
		*offset += member.bit_offset / 8;
	}
	return NULL;
}

/* The kernel's (STRUCT)x->a->b casts x, so the cast moves down the chain to it. */
static struct node *cast_innermost(struct arena *arena, const struct node *cast,
				   const struct node *chain)
{
	struct node *copy;

	if (!IS_ONE_OF(chain->kind, NODE_MEMBER, NODE_INDEX)) {
		copy = arena_copy(arena, cast, sizeof(*cast));
		copy->left = (struct node *)chain;
		copy->span.end = chain->span.end;
		return copy;
	}
	copy = arena_copy(arena, chain, sizeof(*chain));
	copy->left = cast_innermost(arena, cast, chain->left);
	return copy;
}

struct bprobe_error *evaluate_cast(struct evaluation *evaluation, const struct node *node,
				   struct result *result)
{
	struct arena *arena = evaluation->arena;
	const struct type *type;
	struct result operand;
	struct number number;
	uint64_t offset = 0;

	TRY(find_cast_type(evaluation, node->cast, &type));
	if (!node->cast->pointers && type_is_composite(type)) {
		if (node->left->kind == NODE_MEMBER || node->left->kind == NODE_INDEX)
			return evaluate(evaluation, cast_innermost(arena, node, node->left),
					result);
		if (node->cast->member)
			settle_type(evaluation->resolver, &type,
				    arena_strndup(arena, node->cast->member,
						  strcspn(node->cast->member, ".")));
		TRY(offset_of(arena, type, node->cast, &offset));
		type = type_pointer_to(arena, type);
	}
	for (unsigned level = 0; level < node->cast->pointers; level++)
		type = type_pointer_to(arena, type);
	if (!type_is_number(type))
		return error_at(node->cast->span, "a cast gives an integer or a pointer");
	TRY(evaluate(evaluation, node->left, &operand));
	TRY(result_number(evaluation, &operand, node->left->span, &number));
	*result = result_of_number(expr_offset(arena, number.expr, -offset), type);
	result->pointee_space = operand.pointee_space;
	return NULL;
}
