/*
 * What holds one of several things: an enum, an optional, a smart pointer, an interface, an object
 * of a derived class. A payload that is not there at a hit is absent.
 */
#include <ctype.h>

#include "base/limits.h"
#include "base/text.h"
#include "ir/shorthand.h"
#include "lang/go/kinds.h"
#include "lang/sequence.h"
#include "resolve/expr/evaluate.h"
#include "resolve/values/contents.h"
#include "resolve/values/dynamic.h"

#define MEMBER_CASE_MAX 24

static struct value payload_if(struct arena *arena, const struct expr *test,
			       const struct value *payload)
{
	return test->kind == EXPR_CONSTANT && test->number
		       ? *payload
		       : value_if(arena, test, payload, expr_absent(arena));
}

static bool view_of_result(struct arena *arena, const struct result *result, struct view *view)
{
	struct value value;

	if (result->field || !type_is(result->value.type, TYPE_STRUCT) ||
	    !view_of(arena, &result->value, view))
		return false;
	value = settled_value(arena, result);
	return !result->is_from_entry || view_of(arena, &value, view);
}

bool enter_holder(struct arena *arena, struct result *result)
{
	const struct alternative *held;
	struct view view;

	if (!view_of_result(arena, result, &view) || !view.has_held)
		return false;
	held = &view.alternatives.items[view.held];
	*result = result_inside(payload_if(arena, view_holds(&view, held), &held->payload));
	return true;
}

void unwrap(struct arena *arena, struct result *result)
{
	for (int level = 0; level < NESTING_MAX && !result->field; level++) {
		if (is_followed_by_dot(result->value.type) &&
		    !go_type_of_kind(result->value.type, GO_MAP))
			follow(arena, result);
		else if (!enter_holder(arena, result))
			break;
	}
}

/* A C++ variant's alternative goes by its number, or by its type's name without the arguments. */
static bool is_called(const struct view *view, const struct alternative *alternative,
		      const char *name)
{
	const char *own = alternative->name ?: "";

	if (same(own, name) || !alternative->payload.type || view->shows_names || view->has_held)
		return same(own, name);
	if (isdigit((unsigned char)*name))
		return strtoull(name, NULL, 10) == alternative->number;
	name += starts_with(name, "std::") ? strlen("std::") : 0;
	return type_is_named(alternative->payload.type, name) ||
	       (starts_with(own, name) && own[strlen(name)] == '<') ||
	       (same(name, "string") && starts_with(own, "basic_string<char,")) ||
	       same(own, arena_printf(view->arena, "%s int", name));
}

static bool dynamic_of_result(struct evaluation *evaluation, const struct result *result,
			      struct dynamic_value *dynamic)
{
	struct value value = result->has_value && result->is_from_entry
				     ? settled_value(evaluation->arena, result)
				     : result->value;

	return !result->field && dynamic_of(context_of(evaluation), &value, dynamic);
}

/* The cases of that name, in this very object. */
static dynamic_case_vec cases_called(struct evaluation *evaluation, const struct result *object,
				     const char *name, struct suggestion *suggestion)
{
	struct arena *arena = evaluation->arena;
	struct dynamic_value dynamic;
	dynamic_case_vec cases = {0};
	struct view view;

	if (view_of_result(arena, object, &view)) {
		vec_each(alternative, &view.alternatives) {
			if (is_called(&view, alternative, name))
				vec_push(arena, &cases,
					 {.name = alternative->name,
					  .test = view_holds(&view, alternative),
					  .value = alternative->payload});
			if (alternative->name)
				suggest_consider(suggestion, alternative->name);
		}
	} else if (dynamic_of_result(evaluation, object, &dynamic)) {
		if (!dynamic.kind->is_interface || !same(name, "nil"))
			return dynamic.kind->named_cases(&dynamic, name, suggestion);
		vec_push(arena, &cases, {.name = name, .test = NOT(dynamic.descriptor)});
	}
	return cases;
}

static FALLIBLE take_payload(struct arena *arena, const struct node *node,
			     const dynamic_case_vec *cases, struct result *result)
{
	const struct dynamic_case *first = cases->items;

	if (cases->count > 1)
		return error_hint(
			error_at(node->name_span, "%zu types or alternatives are called '%s'",
				 cases->count, node->name),
			"give a type's package or namespace too, or an alternative's number");
	if (!first->value.type)
		return error_hint(error_at(node->name_span, "%s has no payload", node->name),
				  "test for it with 'is %s'", node->name);
	*result = result_inside(payload_if(arena, first->test, &first->value));
	return NULL;
}

struct bprobe_error *enter_variant(struct evaluation *evaluation, const struct node *node,
				   struct result *result, bool *found)
{
	dynamic_case_vec cases = cases_called(evaluation, result, node->name,
					      &(struct suggestion){.typed = node->name});

	*found = cases.count;
	return *found ? take_payload(evaluation->arena, node, &cases, result) : NULL;
}

/* Looks through pointers and holders. `chooser` is set to the last type that has cases at all. */
static dynamic_case_vec search_cases(struct evaluation *evaluation, struct result object,
				     const char *name, struct suggestion *suggestion,
				     const struct type **chooser)
{
	struct arena *arena = evaluation->arena;
	dynamic_case_vec cases = {0};
	struct view view;

	for (int level = 0; level < NESTING_MAX && !object.field && !cases.count; level++) {
		if (dynamic_of_result(evaluation, &object, &(struct dynamic_value){0}) ||
		    (view_of_result(arena, &object, &view) && view.alternatives.count > 1))
			*chooser = object.value.type;
		cases = cases_called(evaluation, &object, name, suggestion);
		if (type_is(object.value.type, TYPE_ENUM)) {
			*chooser = object.value.type;
			object.value = settled_value(arena, &object);
			vec_each(constant, type_members(object.value.type))
				if (same(constant->name, name))
					vec_push(arena, &cases,
						 {.name = name,
						  .test = EQUAL(value_number(arena, &object.value),
								constant->value)});
		}
		if (type_is(object.value.type, TYPE_POINTER))
			follow(arena, &object);
		else if (!enter_holder(arena, &object))
			break;
	}
	return cases;
}

struct bprobe_error *evaluate_variant(struct evaluation *evaluation, const struct node *node,
				      struct result *result)
{
	struct arena *arena = evaluation->arena;
	struct suggestion suggestion = {.typed = node->name};
	const struct type *chooser = NULL;
	const struct expr *test = NULL;
	dynamic_case_vec cases;

	TRY(evaluate_expression(evaluation, node->left, result));
	cases = search_cases(evaluation, *result, node->name, &suggestion, &chooser);
	if (!cases.count && !chooser)
		return error_at(node->left->span,
				"this is %s, which has no variants and no dynamic type",
				result->value.type ? type_text(arena, result->value.type)
						   : "of no known type");
	if (!cases.count)
		return error_suggest(error_at(node->name_span, "%s is never '%s' in this program",
					      type_text(arena, chooser), node->name),
				     &suggestion);
	if (node->kind == NODE_ASSERTION)
		return take_payload(arena, node, &cases, result);
	vec_each(each, &cases)
		test = test ? EITHER(test, each->test) : each->test;
	*result = result_of_number(test, type_integer(WORD_SIZE, true));
	return NULL;
}

struct bprobe_error *compare_with_nothing(struct evaluation *evaluation, const struct node *node,
					  const struct expr **test)
{
	struct arena *arena = evaluation->arena;
	const char *name = node->right->name;
	dynamic_case_vec cases;
	struct result object;

	if (!is_equality(node->operation) || node->right->kind != NODE_NAME ||
	    !(same(name, "nil") || same(name, "nullptr") || same(name, "nullopt") ||
	      same(name, "None")) ||
	    !succeeded(evaluate_expression(evaluation, node->left, &object)) || object.field)
		return NULL;
	if (is_borrowed(object.value.type))
		follow(arena, &object);
	cases = cases_called(evaluation, &object, name, &(struct suggestion){.typed = name});
	if (cases.count) {
		*test = cases.items->test;
	} else if (same(name, "nil") && go_type_of_kind(object.value.type, GO_SLICE)) {
		object.value = settled_value(arena, &object);
		object.value = sequence_of(arena, &object.value).start;
		*test = NOT(value_number(arena, &object.value));
	}
	return NULL;
}

/* Types whose member differs from that of the likeliest are left out. */
bool find_dynamic_member(struct evaluation *evaluation, const char *name, struct result *result)
{
	struct arena *arena = evaluation->arena;
	struct walk walk = {.arena = arena};
	walk_label done = walk_new_label(&walk);
	const struct type *type = NULL;
	const char *left_out = NULL;
	const struct expr *address;
	struct dynamic_value dynamic;
	dynamic_case_vec cases;
	size_t count = 0;

	if (!dynamic_of_result(evaluation, result, &dynamic) || !dynamic.kind->is_interface)
		return false;
	dynamic.descriptor = walk_local(&walk, dynamic.descriptor);
	dynamic.subject = walk_local(&walk, dynamic.subject);
	dynamic.data = walk_local(&walk, dynamic.data);
	address = walk_local(&walk, CHOSEN(dynamic.descriptor,
					   expr_unavailable(arena, "its type has no such member"),
					   expr_absent(arena)));
	cases = dynamic.kind->likely_cases(&dynamic, SIZE_MAX);
	vec_each(each, &cases) {
		struct member member;
		walk_label other;

		if (each->is_message || each->value.place != VALUE_IN_MEMORY ||
		    !type_is(each->value.type, TYPE_STRUCT) || !each->name ||
		    !type_find_member(each->value.type, name, &member))
			continue;
		if ((type && type != member.type) || count++ >= MEMBER_CASE_MAX) {
			left_out = left_out ?: each->name;
			continue;
		}
		type = member.type;
		other = walk_if(&walk, each->test);
		walk_set(&walk, address, PLUS(each->value.expr, member.bit_offset / 8));
		walk_jump(&walk, done);
		walk_place(&walk, other);
	}
	walk_place(&walk, done);
	if (left_out)
		notify_once(evaluation->resolver,
			    "%s is read where it is of type %s; for others, such as that of %s, "
			    "write x.(*%s).%s",
			    name, type_text(arena, type), left_out, left_out, name);
	if (type)
		*result = result_inside(value_in_memory(
			type, walk_finish(&walk, address, arena_printf(arena, "member %s", name))));
	return type;
}

/* The address of the string that is the interface's message. */
static bool find_message(struct dynamic_value *dynamic, struct value *message)
{
	struct arena *arena = dynamic->context->arena;
	struct walk walk = {.arena = arena};
	const struct expr *address;
	dynamic_case_vec cases;

	dynamic->descriptor = walk_local(&walk, dynamic->descriptor);
	dynamic->subject = walk_local(&walk, dynamic->subject);
	address = CHOSEN(dynamic->descriptor,
			 expr_unavailable(arena, "only its method knows its text"),
			 expr_absent(arena));
	cases = dynamic->kind->likely_cases(dynamic, 0);
	*message = (struct value){0};
	vec_each(each, &cases) {
		if (!each->is_message || each->value.place != VALUE_IN_MEMORY)
			continue;
		*message = each->value;
		address = CHOSEN(each->test, each->value.expr, address);
	}
	/* The label makes it run once a hit. */
	walk_place(&walk, walk_new_label(&walk));
	message->expr = walk_finish(&walk, address, "message");
	return message->type;
}

bool find_inner_text(struct evaluation *evaluation, const struct result *result,
		     struct fetch *fetch)
{
	struct arena *arena = evaluation->arena;
	struct result inner = *result;
	struct dynamic_value dynamic;
	struct value value;
	struct view view;

	unwrap(arena, &inner);
	value = inner.value.at_entry ? *inner.value.at_entry : inner.value;
	if (inner.field || !type_is(inner.value.type, TYPE_STRUCT) ||
	    (dynamic_of(context_of(evaluation), &value, &dynamic) &&
	     !(dynamic.kind->is_interface && find_message(&dynamic, &value))) ||
	    !view_of(arena, &value, &view) || view.kind != VIEW_TEXT)
		return false;
	*fetch = view_text(&view);
	fetch->time = inner.value.at_entry || inner.is_from_entry ? FETCH_AT_ENTRY : FETCH_NOW;
	return true;
}
