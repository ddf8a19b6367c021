/* Everything that a spec computes at one site, in the order in which a hit does it. */
#include "resolve/expr/evaluate.h"

#include "base/text.h"

static const struct term *either(struct arena *arena, const struct term *so_far,
				 const struct term *next)
{
	return so_far ? term_alu(arena, ALU_EITHER, so_far, next) : next;
}

static const struct term *equals(struct arena *arena, enum builtin builtin, uint64_t number)
{
	return term_alu_constant(arena, ALU_EQUAL, term_builtin(arena, builtin), number);
}

static void add_scope(struct arena *arena, const struct task_scope *scope, term_vec *tests)
{
	const struct term *choices[4] = {0};

	vec_each(tid, &scope->tids)
		choices[0] = either(arena, choices[0], equals(arena, BUILTIN_TID, *tid));
	vec_each(uid, &scope->uids)
		choices[1] = either(arena, choices[1], equals(arena, BUILTIN_UID, *uid));
	vec_each(cgroup, &scope->cgroups)
		choices[2] = either(arena, choices[2],
				    NEW(arena, struct term, .kind = TERM_BUILTIN, .number = *cgroup,
					.builtin = BUILTIN_UNDER_CGROUP));
	vec_each(glob, &scope->comms)
		choices[3] = either(
			arena, choices[3],
			NEW(arena, struct term, .kind = TERM_MATCH, .name = *glob,
			    .cell = NEW(arena, struct cell, .kind = CELL_COMM, .size = COMM_SIZE)));
	for (size_t index = 0; index < COUNT_OF(choices); index++)
		if (choices[index])
			vec_push(arena, tests, choices[index]);
}

/* Each side of && becomes a test of its own, so that a hit ends at the first that fails. */
static void add_conditions(struct arena *arena, const struct term *test, term_vec *conditions)
{
	if (test->kind == TERM_ALU && test->alu == ALU_BOTH) {
		add_conditions(arena, test->left, conditions);
		add_conditions(arena, test->right, conditions);
	} else if (test->kind != TERM_CONSTANT || !test->number) {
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
			    const struct mark *mark, term_vec *key)
{
	if (mark && mark->key_count != syntax->keys.count)
		return error_at(syntax->span,
				"the key of %s has %zu part%s where it is first marked", mark->name,
				mark->key_count, plural(mark->key_count));
	vec_each(part, &syntax->keys) {
		struct number number;

		TRY(evaluate_number(evaluation, *part, &number));
		vec_push(evaluation->arena, key, number.term);
	}
	return NULL;
}

static FALLIBLE find_taken_mark(const struct model *model, const struct mark_syntax *syntax,
				struct recipe *recipe)
{
	struct suggestion suggestion = {.typed = syntax->name};

	recipe->since = find_mark(model, syntax->name);
	if (recipe->since)
		return NULL;
	vec_each(mark, &model->marks)
		suggest_consider(&suggestion, (*mark)->name);
	return error_suggest(error_hint(error_at(syntax->span, "no other spec places the mark '%s'",
						 syntax->name),
					"add one that ends in => mark %s(KEY)", syntax->name),
			     &suggestion);
}

static bool uses_taken_mark(const struct term *term)
{
	return (term->kind == TERM_SAVED_TIME && term->number == SAVED_BY_MARK) ||
	       (term->cell && term->cell->time == CELL_AT_MARK);
}

static FALLIBLE resolve_since(struct evaluation *evaluation, const struct mark_syntax *syntax)
{
	struct recipe *recipe = &evaluation->site->recipe;

	TRY(resolve_key(evaluation, syntax, recipe->since, &recipe->since_key));
	vec_each(part, &recipe->since_key)
		if (term_contains(*part, uses_taken_mark))
			return error_at(syntax->span,
					"a key cannot use the mark that it is to find");
	return NULL;
}

static FALLIBLE resolve_once(struct evaluation *evaluation, const struct model *model,
			     struct summary *summary)
{
	const struct spec *spec = evaluation->spec;
	struct recipe *recipe = &evaluation->site->recipe;
	field_vec named = {0};
	struct number test;

	*recipe = (struct recipe){0};
	if (spec->since)
		TRY(find_taken_mark(model, spec->since, recipe));
	else
		add_scope(evaluation->arena, &evaluation->resolver->scope, &recipe->scope);
	TRY(resolve_fields(evaluation, &spec->fields, spec->form, &named));
	if (spec->since)
		TRY(resolve_since(evaluation, spec->since));
	if (spec->predicate) {
		TRY(evaluate_number(evaluation, spec->predicate, &test));
		add_conditions(evaluation->arena, test.term, &recipe->conditions);
	}
	if (spec->summary.aggregates.count)
		return resolve_summary(evaluation, &spec->summary, summary);
	recipe->fields = named;
	return spec->mark ? resolve_key(evaluation, spec->mark, find_mark(model, spec->mark->name),
					&recipe->mark_key)
			  : NULL;
}

struct bprobe_error *resolve_recipe(struct resolver *resolver, struct model *model,
				    struct site *site, struct summary *summary)
{
	struct evaluation evaluation = {
		.resolver = resolver, .arena = resolver->arena, .spec = site->spec, .site = site};

	TRY(resolve_once(&evaluation, model, summary));
	if (!evaluation.needs_raw_arguments)
		return NULL;
	/* That changes where the format's fields come from. */
	site->is_raw = true;
	evaluation = (struct evaluation){
		.resolver = resolver, .arena = resolver->arena, .spec = site->spec, .site = site};
	return resolve_once(&evaluation, model, summary);
}
