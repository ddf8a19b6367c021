/* What an expression can read of a mark: its fields, has() and age(). */
#include "base/text.h"
#include "resolve/expr/evaluate.h"
#include "resolve/fields/declared.h"

/* If several clauses read one mark, the name means the last that has run. */
const struct clause_ir *clause_named(const struct evaluation *evaluation, const char *name)
{
	const struct probe_ir *ir = &evaluation->site->ir;
	const struct clause_ir *found = NULL;

	for (size_t index = 0;
	     index < ir->clauses.count && !(found && index >= evaluation->clauses_done); index++)
		if (ir->clauses.items[index].mark &&
		    same(ir->clauses.items[index].mark->name, name))
			found = &ir->clauses.items[index];
	return found;
}

struct result marked_result(struct arena *arena, const struct clause_ir *clause,
			    const struct field *saved)
{
	struct field *field =
		NEW(arena, struct field, .type_name = saved->type_name, .display = saved->display);
	size_t index = 0;

	for (const struct field *earlier = clause->mark->first_action->fields.items;
	     earlier < saved; earlier++)
		index += earlier->fetches.count;
	vec_each(fetch, &saved->fetches)
		add_fetch(arena, field,
			  (struct fetch){.kind = fetch->kind,
					 .time = FETCH_AT_MARK,
					 .size = fetch->size,
					 .length_max = fetch->length_max,
					 .saved = clause->saved,
					 .mark_index = index++});
	/* $func is the marking site's, which only the record knows. */
	if (field->display.style == STYLE_FUNCTION)
		field->display.literal = NULL;
	return (struct result){.field = field, .is_time = saved->display.is_time};
}

struct bprobe_error *evaluate_marked_field(struct evaluation *evaluation,
					   const struct clause_ir *clause, const struct node *node,
					   struct result *result)
{
	const struct mark *mark = clause->mark;
	struct suggestion suggestion = {.typed = node->name};

	if (!mark->first_action)
		return error_hint(error_at(node->span,
					   "the fields of mark %s are not known yet: its spec "
					   "reads a field of this one's mark",
					   mark->name),
				  "let one spec place a mark without reading the other's fields");
	vec_each(saved, &mark->first_action->fields) {
		suggest_consider(&suggestion, saved->name);
		if (same(saved->name, node->name)) {
			*result = marked_result(evaluation->arena, clause, saved);
			return NULL;
		}
	}
	return error_suggest(
		error_at(node->name_span, "mark %s has no field '%s'", mark->name, node->name),
		&suggestion);
}

struct result time_since(struct arena *arena, enum saved_map saved)
{
	struct result result = result_of_number(
		expr_alu(arena, ALU_SUBTRACT, expr_builtin(arena, BUILTIN_TIME),
			 NEW(arena, struct expr, .kind = EXPR_SAVED_TIME, .number = saved)),
		type_integer(WORD_SIZE, true));

	result.is_time = true;
	return result;
}

struct bprobe_error *evaluate_mark_test(struct evaluation *evaluation, const struct node *node,
					struct result *result)
{
	const struct clause_ir *clause = clause_named(evaluation, node->name);

	if (!clause)
		return error_hint(
			error_at(node->name_span, "this spec reads no mark '%s'", node->name),
			"add the clause `with %s(KEY)`", node->name);
	*result = node->kind == NODE_AGE
			  ? time_since(evaluation->arena, clause->saved)
			  : result_of_number(NEW(evaluation->arena, struct expr,
						 .kind = EXPR_HAS_MARK, .number = clause->saved),
					     type_integer(WORD_SIZE, true));
	return NULL;
}
