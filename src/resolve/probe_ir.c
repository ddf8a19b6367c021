#include "resolve/probe_ir.h"

#include "base/text.h"
#include "resolve/expr/evaluate.h"
#include "resolve/fields/aggregation.h"
#include "resolve/fields/fields.h"

static const struct expr *either(struct arena *arena, const struct expr *so_far,
				 const struct expr *next)
{
	return so_far ? expr_alu(arena, ALU_EITHER, so_far, next) : next;
}

static const struct expr *equals(struct arena *arena, enum builtin builtin, uint64_t number)
{
	return expr_alu_constant(arena, ALU_EQUAL, expr_builtin(arena, builtin), number);
}

static void add_scope(struct arena *arena, const struct task_scope *scope, expr_vec *tests)
{
	const struct expr *choices[4] = {0};

	vec_each(tid, &scope->tids)
		choices[0] = either(arena, choices[0], equals(arena, BUILTIN_TID, *tid));
	vec_each(uid, &scope->uids)
		choices[1] = either(arena, choices[1], equals(arena, BUILTIN_UID, *uid));
	vec_each(cgroup, &scope->cgroups)
		choices[2] = either(arena, choices[2],
				    NEW(arena, struct expr, .kind = EXPR_BUILTIN, .number = *cgroup,
					.builtin = BUILTIN_UNDER_CGROUP));
	vec_each(glob, &scope->comms)
		choices[3] = either(arena, choices[3],
				    NEW(arena, struct expr, .kind = EXPR_MATCH, .name = *glob,
					.fetch = NEW(arena, struct fetch, .kind = FETCH_COMM,
						     .size = COMM_SIZE)));
	for (size_t index = 0; index < COUNT_OF(choices); index++)
		if (choices[index])
			vec_push(arena, tests, choices[index]);
}

/* Each side of && becomes a test of its own, so that a hit ends at the first that fails. */
static void add_conditions(struct arena *arena, const struct expr *test, expr_vec *conditions)
{
	if (test->kind == EXPR_ALU && test->alu == ALU_BOTH) {
		add_conditions(arena, test->left, conditions);
		add_conditions(arena, test->right, conditions);
	} else if (test->kind != EXPR_CONSTANT || !test->number) {
		vec_push(arena, conditions, test);
	}
}

static struct mark *find_mark(const struct model *model, const char *name)
{
	vec_each(mark, &model->marks)
		if (same((*mark)->name, name))
			return *mark;
	return NULL;
}

static FALLIBLE resolve_key(struct evaluation *evaluation, const struct mark_syntax *syntax,
			    const struct mark *mark, expr_vec *key)
{
	if (mark && mark->key_count != syntax->keys.count)
		return error_at(syntax->span,
				"the key of %s has %zu part%s where it is first marked", mark->name,
				mark->key_count, plural(mark->key_count));
	vec_each(part, &syntax->keys) {
		struct number number;

		TRY(evaluate_number(evaluation, *part, &number));
		vec_push(evaluation->arena, key, number.expr);
	}
	return NULL;
}

static FALLIBLE find_taken_mark(const struct model *model, const struct mark_syntax *syntax,
				struct probe_ir *ir)
{
	struct suggestion suggestion = {.typed = syntax->name};

	ir->since = find_mark(model, syntax->name);
	if (ir->since)
		return NULL;
	vec_each(mark, &model->marks)
		suggest_consider(&suggestion, (*mark)->name);
	return error_suggest(error_hint(error_at(syntax->span, "no other spec places the mark '%s'",
						 syntax->name),
					"add one that ends in => mark %s(KEY)", syntax->name),
			     &suggestion);
}

static bool uses_taken_mark(const struct expr *expr)
{
	return (expr->kind == EXPR_SAVED_TIME && expr->number == SAVED_BY_MARK) ||
	       (expr->fetch && expr->fetch->time == FETCH_AT_MARK);
}

static FALLIBLE resolve_since(struct evaluation *evaluation, const struct mark_syntax *syntax)
{
	struct probe_ir *ir = &evaluation->site->ir;

	TRY(resolve_key(evaluation, syntax, ir->since, &ir->since_key));
	vec_each(part, &ir->since_key)
		if (expr_contains(*part, uses_taken_mark))
			return error_at(syntax->span,
					"a key cannot use the mark that it is to find");
	return NULL;
}

static FALLIBLE resolve_once(struct evaluation *evaluation, const struct model *model,
			     struct aggregation *aggregation)
{
	const struct spec *spec = evaluation->spec;
	struct probe_ir *ir = &evaluation->site->ir;
	field_vec named = {0};
	struct number test;

	*ir = (struct probe_ir){0};
	if (spec->since)
		TRY(find_taken_mark(model, spec->since, ir));
	else
		add_scope(evaluation->arena, &evaluation->resolver->scope, &ir->scope);
	TRY(resolve_fields(evaluation, &spec->fields, spec->form, &named));
	if (spec->since)
		TRY(resolve_since(evaluation, spec->since));
	if (spec->predicate) {
		TRY(evaluate_number(evaluation, spec->predicate, &test));
		add_conditions(evaluation->arena, test.expr, &ir->conditions);
	}
	if (spec->aggregation.aggregates.count)
		return resolve_aggregation(evaluation, &spec->aggregation, aggregation);
	ir->fields = named;
	return spec->mark ? resolve_key(evaluation, spec->mark, find_mark(model, spec->mark->name),
					&ir->mark_key)
			  : NULL;
}

struct bprobe_error *resolve_ir(struct resolver *resolver, struct model *model, struct site *site,
				struct aggregation *aggregation)
{
	struct evaluation evaluation = {
		.resolver = resolver, .arena = resolver->arena, .spec = site->spec, .site = site};

	TRY(resolve_once(&evaluation, model, aggregation));
	if (!evaluation.needs_raw_arguments)
		return NULL;
	/* Raw arguments change where the format's fields come from, so resolve again. */
	site->placement.is_raw = true;
	evaluation = (struct evaluation){
		.resolver = resolver, .arena = resolver->arena, .spec = site->spec, .site = site};
	return resolve_once(&evaluation, model, aggregation);
}
