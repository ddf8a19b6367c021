/* C's ways from one object to another: members, elements, * and &. */
#include <inttypes.h>

#include "base/limits.h"
#include "base/text.h"
#include "lang/languages.h"
#include "lang/sequence.h"
#include "resolve/expr/evaluate.h"
#include "resolve/fields/declared.h"

static FALLIBLE needs_type(struct span span)
{
	return error_hint(error_at(span, "the type of this value is not known"),
			  "cast it, as in ((struct NAME *)$arg1)->member, or use +OFFSET($arg1)");
}

/* Follows a pointer, or goes to an array's first element. */
static void follow(struct arena *arena, struct result *result)
{
	const struct type *type = result->value.type;
	struct result outer = *result;
	struct value value = settled_value(arena, &outer);

	if (type_is(type, TYPE_ARRAY)) {
		*result = result_of(value_part(arena, &value, type_plain(type)->target, 0, 0));
	} else if (value.pointee) {
		*result =
			result_of(value_part(arena, value.pointee, type_plain(type)->target, 0, 0));
	} else {
		*result = result_of(
			value_in_memory(type_plain(type)->target, value_number(arena, &value)));
		result->value.space = outer.pointee_space;
	}
	result->pointee_space = outer.pointee_space;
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

static FALLIBLE dereference(struct evaluation *evaluation, struct span span, struct result *result)
{
	const struct type *type = result->value.type;

	if (result->has_value && !type)
		return needs_type(span);
	if (!type_is(type, TYPE_POINTER) && !type_is(type, TYPE_ARRAY))
		return error_at(span, "this is %s, not a pointer",
				type ? type_text(evaluation->arena, type) : "text");
	if (type_plain(type)->is_reference && type_is(type_plain(type)->target, TYPE_POINTER))
		follow(evaluation->arena, result);
	follow(evaluation->arena, result);
	return NULL;
}

/* Only the object's vtable knows where a virtual base is. */
static bool find_virtual_base(struct arena *arena, const struct value *object, const char *name,
			      unsigned depth, struct value *base)
{
	const struct type *type = type_plain(object->type);

	if (depth > NESTING_MAX / 8 || object->place != VALUE_IN_MEMORY)
		return false;
	vec_each(member, type_members(type)) {
		struct value part = value_part(arena, object, member->type, member->bit_offset, 0);

		if (!member->name && find_virtual_base(arena, &part, name, depth + 1, base))
			return true;
	}
	vec_each(member, &type->virtual_bases) {
		const struct expr *table = expr_load(arena, object->expr, WORD_SIZE, object->space);
		struct value part = value_in_memory(
			member->type,
			expr_alu(arena, ALU_ADD, object->expr,
				 expr_load(arena, expr_offset(arena, table, -member->value),
					   WORD_SIZE, object->space)));

		*base = part;
		if (type_find_member(part.type, name, &(struct member){0}) ||
		    find_virtual_base(arena, &part, name, depth + 1, base))
			return true;
	}
	return false;
}

static bool is_followed_by_dot(const struct type *type)
{
	return type_is(type, TYPE_POINTER) &&
	       (type_plain(type)->is_reference || language_of_type(type)->has_implicit_pointers);
}

static bool consider_member(const struct member *member, void *suggestion)
{
	suggest_consider(suggestion, member->name);
	return false;
}

struct bprobe_error *find_member(struct arena *arena, const struct type *type, const char *name,
				 struct span span, struct member *member)
{
	struct suggestion suggestion = {.typed = name};

	if (type_find_member(type, name, member))
		return NULL;
	if (type_plain(type)->is_incomplete)
		return error_at(span, "%s is only declared here, so its members are not known",
				type_text(arena, type_plain(type)));
	type_visit_members(type, consider_member, &suggestion);
	return error_suggest(
		error_at(span, "%s has no member '%s'",
			 type_text(arena, type_plain(type)->name ? type_plain(type) : type), name),
		&suggestion);
}

/* What reads as a member can be a Go global behind its package, as in main.limit. */
static bool find_package_variable(struct evaluation *evaluation, const struct node *node,
				  struct result *result)
{
	const struct site *site = evaluation->site;
	struct value value;

	if (node->through_pointer || node->left->kind != NODE_NAME ||
	    !language_of_file(site->target.binary)->has_package_variables ||
	    site_find_variable(evaluation->resolver, site, node->left->name, &value) ||
	    !site_find_variable(
		    evaluation->resolver, site,
		    arena_printf(evaluation->arena, "%s.%s", node->left->name, node->name), &value))
		return false;
	*result = result_of(value);
	return true;
}

static FALLIBLE evaluate_member(struct evaluation *evaluation, const struct node *node,
				struct result *result)
{
	const struct clause_ir *clause = node->left->kind == NODE_NAME && !node->through_pointer
						 ? clause_named(evaluation, node->left->name)
						 : NULL;
	struct value virtual_base;
	struct member member;
	struct result base;

	if (clause)
		return evaluate_marked_field(evaluation, clause, node, result);
	if (find_package_variable(evaluation, node, result))
		return NULL;
	TRY((node->left->kind == NODE_ARGUMENT ? evaluate_expression
					       : evaluate)(evaluation, node->left, &base));
	if (!node->through_pointer && same(node->name, "ustring") &&
	    !type_is_composite(base.value.type)) {
		*result = base;
		result->pointee_space = SPACE_USER;
		return NULL;
	}
	if (node->through_pointer && type_is_composite(base.value.type))
		return error_hint(error_at(node->left->span, "this is a struct, not a pointer"),
				  "use '.' instead of '->'");
	for (int level = 0;
	     level < 2 && !node->through_pointer && is_followed_by_dot(base.value.type); level++)
		follow(evaluation->arena, &base);
	if (!node->through_pointer && type_is(base.value.type, TYPE_POINTER))
		return error_hint(error_at(node->left->span, "this is a pointer"),
				  "use '->' instead of '.'");
	if (node->through_pointer)
		TRY(dereference(evaluation, node->left->span, &base));
	if (!base.value.type || type_is(base.value.type, TYPE_VOID))
		return needs_type(node->left->span);
	if (!type_is_composite(base.value.type))
		return error_at(node->name_span, "%s has no members",
				type_text(evaluation->arena, base.value.type));
	settle_type(evaluation->resolver, &base.value.type, node->name);
	if (!type_find_member(base.value.type, node->name, &member) &&
	    find_virtual_base(evaluation->arena, &base.value, node->name, 0, &virtual_base))
		base.value = virtual_base;
	TRY(find_member(evaluation->arena, base.value.type, node->name, node->name_span, &member));
	*result = result_of(value_part(evaluation->arena, &base.value, member.type,
				       member.bit_offset, member.bits));
	result->pointee_space = base.pointee_space;
	result->is_from_entry = base.is_from_entry;
	result->is_buffer = type_is_sequence(base.value.type);
	return NULL;
}

/* Dividing by zero makes an index past the end unavailable. */
static void limit_index(struct arena *arena, struct number *index, const struct expr *length)
{
	index->expr = expr_alu(arena, ALU_DIVIDE, index->expr,
			       expr_alu(arena, ALU_LESS, index->expr, length));
}

static void enter_sequence(struct arena *arena, struct result *result, struct number *index)
{
	struct value whole = settled_value(arena, result);
	struct sequence sequence = sequence_of(arena, &whole);

	*result = result_of(sequence.start);
	limit_index(arena, index, value_number(arena, &sequence.length));
}

/*
 * Whether an index follows the pointer first, as for a pointer to a slice. A C pointer, a raw one
 * and one to numbers are stepped instead.
 */
static bool is_followed_by_index(const struct result *result)
{
	const struct type *type = result->value.type;

	return !result->field && !result->is_buffer && is_followed_by_dot(type) &&
	       !type_plain(type)->is_raw &&
	       (type_plain(type)->is_reference || is_followed_by_dot(type_plain(type)->target) ||
		type_is(type_plain(type)->target, TYPE_ARRAY) ||
		type_is_composite(type_plain(type)->target));
}

static bool is_past_array(const struct type *type, const struct expr *index)
{
	return type_is(type, TYPE_ARRAY) && type_plain(type)->count &&
	       index->kind == EXPR_CONSTANT && index->number >= type_plain(type)->count;
}

static FALLIBLE evaluate_index(struct evaluation *evaluation, const struct node *node,
			       struct result *result)
{
	struct arena *arena = evaluation->arena;
	struct number index;
	struct value whole;
	uint64_t size;

	TRY(evaluate(evaluation, node->left, result));
	TRY(evaluate_number(evaluation, node->right, &index));
	for (int level = 0; level < NESTING_MAX && is_followed_by_index(result); level++)
		follow(arena, result);
	if (type_is_sequence(result->value.type))
		enter_sequence(arena, result, &index);
	else if (type_is_composite(result->value.type))
		return error_at(node->left->span, "the elements of %s cannot be found",
				type_text(arena, result->value.type));
	else if (type_is(result->value.type, TYPE_ARRAY) &&
		 language_of_type(result->value.type)->checks_indexes)
		limit_index(arena, &index,
			    expr_constant(arena, type_plain(result->value.type)->count));
	else if (evaluation->site->kind == SITE_WATCHPOINT &&
		 is_past_array(result->value.type, index.expr))
		return error_at(node->span, "%s has no such element",
				type_text(arena, result->value.type));
	whole = settled_value(arena, result);
	TRY(dereference(evaluation, node->left->span, result));
	size = type_size(result->value.type);
	if (!size)
		return error_at(node->span, "the size of %s is not known",
				type_text(arena, result->value.type));
	if (result->value.place == VALUE_IN_MEMORY)
		result->value.expr =
			expr_alu(arena, ALU_ADD, result->value.expr,
				 expr_alu_constant(arena, ALU_MULTIPLY, index.expr, size));
	else if (index.expr->kind == EXPR_CONSTANT)
		result->value = value_part(arena, &whole, result->value.type,
					   index.expr->number * size * 8, 0);
	else
		result->value = value_in_expr(
			result->value.type, expr_unavailable(arena, "the array is not in memory"));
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
	if (node->kind == NODE_MEMBER)
		return evaluate_member(evaluation, node, result);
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
