/* left.name and left->name: a member, also of a base class or of what `left` holds. */
#include <ctype.h>

#include "base/limits.h"
#include "base/text.h"
#include "lang/languages.h"
#include "lang/sequence.h"
#include "resolve/expr/evaluate.h"
#include "resolve/values/dynamic.h"

#define HOLDER_DEPTH_MAX 8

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

/* Go takes the least nested of the embedded structs that has the member, if there is only one. */
static size_t find_promoted(struct arena *arena, const struct value *object, const char *name,
			    unsigned depth, struct value *owner)
{
	size_t count = 0;

	if (!depth && type_find_member(object->type, name, &(struct member){0})) {
		*owner = *object;
		count++;
	}
	if (depth)
		vec_each(member, type_members(object->type)) {
			struct value part =
				value_part(arena, object, member->type, member->bit_offset, 0);

			if (member->is_embedded && type_is(part.type, TYPE_POINTER))
				part = value_target(arena, &part);
			if (member->is_embedded && type_is(part.type, TYPE_STRUCT))
				count += find_promoted(arena, &part, name, depth - 1, owner);
		}
	return count;
}

/* Goes to the part of the object that has the member as its own. */
static bool find_owner(struct arena *arena, struct result *object, const char *name)
{
	struct value owner, whole;

	if (type_find_member(object->value.type, name, &(struct member){0}))
		return true;
	if (find_virtual_base(arena, &object->value, name, 0, &owner)) {
		object->value = owner;
		return true;
	}
	whole = settled_value(arena, object);
	for (unsigned depth = 1; depth < HOLDER_DEPTH_MAX; depth++) {
		size_t count = find_promoted(arena, &whole, name, depth, &owner);

		if (count == 1)
			*object = result_inside(owner);
		if (count)
			return count == 1;
	}
	return false;
}

static bool find_numbered(struct arena *arena, struct result *object, const char *name)
{
	size_t number = strtoul(name, NULL, 10);
	struct member member;
	struct view view;

	if (type_find_member(object->value.type, arena_printf(arena, "__%s", name), &member))
		object->value =
			value_part(arena, &object->value, member.type, member.bit_offset, 0);
	else if (view_of(arena, &object->value, &view) && number < view.parts.count)
		object->value = view.parts.items[number];
	else
		return false;
	return object->shows_contents = true;
}

static FALLIBLE take_member(struct evaluation *evaluation, const struct node *node,
			    const struct result *base, struct result *result)
{
	struct member member;

	if (!base->value.type || type_is(base->value.type, TYPE_VOID))
		return needs_type(node->left->span);
	if (!type_is_composite(base->value.type))
		return error_at(node->name_span, "%s has no members",
				type_text(evaluation->arena, base->value.type));
	TRY(find_member(evaluation->arena, base->value.type, node->name, node->name_span, &member));
	*result = result_of(value_part(evaluation->arena, &base->value, member.type,
				       member.bit_offset, member.bits));
	result->pointee_space = base->pointee_space;
	result->is_from_entry = base->is_from_entry;
	result->shows_contents = base->shows_contents;
	result->is_buffer = type_is_sequence(base->value.type);
	return NULL;
}

/* A holder's own members come first, but not those of a holder within it. */
static FALLIBLE search_member(struct evaluation *evaluation, const struct node *node,
			      struct result base, struct result *result)
{
	struct arena *arena = evaluation->arena;

	for (int level = 0; level < HOLDER_DEPTH_MAX && type_is_composite(base.value.type);
	     level++) {
		struct result inner;
		bool found, holds;

		settle_type(evaluation->resolver, &base.value.type, node->name);
		inner = *result = base;
		holds = enter_holder(arena, &inner);
		if (!(level && holds) && find_owner(arena, &base, node->name))
			break;
		if (isdigit((unsigned char)*node->name) && find_numbered(arena, result, node->name))
			return NULL;
		TRY(enter_variant(evaluation, node, result, &found));
		if (found || find_dynamic_member(evaluation, node->name, result))
			return NULL;
		if (!holds)
			break;
		for (base = inner;
		     type_is(base.value.type, TYPE_POINTER) && level++ < HOLDER_DEPTH_MAX;)
			follow(arena, &base);
	}
	return take_member(evaluation, node, &base, result);
}

static bool is_like_pointer(struct evaluation *evaluation, struct result object)
{
	struct dynamic_value dynamic;

	return (dynamic_of(context_of(evaluation), &object.value, &dynamic) &&
		dynamic.kind->is_interface) ||
	       enter_holder(evaluation->arena, &object);
}

struct bprobe_error *evaluate_member(struct evaluation *evaluation, const struct node *node,
				     struct result *result)
{
	const struct clause_ir *clause = node->left->kind == NODE_NAME && !node->through_pointer
						 ? clause_named(evaluation, node->left->name)
						 : NULL;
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
	if (node->through_pointer && type_is_composite(base.value.type)) {
		if (!is_like_pointer(evaluation, base))
			return error_hint(
				error_at(node->left->span, "this is a struct, not a pointer"),
				"use '.' instead of '->'");
		enter_holder(evaluation->arena, &base);
		if (type_is(base.value.type, TYPE_POINTER))
			follow(evaluation->arena, &base);
	} else if (node->through_pointer) {
		TRY(dereference(evaluation, node->left->span, &base));
	}
	for (int level = 0;
	     level < 2 && !node->through_pointer && is_followed_by_dot(base.value.type); level++)
		follow(evaluation->arena, &base);
	if (!node->through_pointer && type_is(base.value.type, TYPE_POINTER))
		return error_hint(error_at(node->left->span, "this is a pointer"),
				  "use '->' instead of '.'");
	return search_member(evaluation, node, base, result);
}
