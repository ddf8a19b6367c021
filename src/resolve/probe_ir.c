#include "resolve/probe_ir.h"

#include "base/text.h"
#include "resolve/expr/evaluate.h"
#include "resolve/fields/aggregation.h"
#include "resolve/fields/fields.h"
#include "resolve/place/jump_tests.h"
#include "spec/names.h"

/* A field can take its type from another of the same mark, and that one from a third. */
#define TYPING_ROUNDS 4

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

struct mark *find_mark(const struct model *model, const char *name)
{
	vec_each(mark, &model->marks)
		if (same((*mark)->name, name))
			return *mark;
	return NULL;
}

struct bprobe_error *check_key_count(const struct mark *mark, const struct mark_syntax *syntax)
{
	if (!mark || mark->key_count == syntax->keys.count)
		return NULL;
	return error_at(syntax->span, "the key of %s has %zu part%s where it is first marked",
			mark->name, mark->key_count, plural(mark->key_count));
}

static FALLIBLE resolve_key(struct evaluation *evaluation, const struct mark_syntax *syntax,
			    const struct mark *mark, expr_vec *key)
{
	TRY(check_key_count(mark, syntax));
	vec_each(part, &syntax->keys) {
		struct number number;

		TRY(evaluate_number(evaluation, *part, &number));
		vec_push(evaluation->arena, key, number.expr);
	}
	return NULL;
}

static FALLIBLE no_such_mark(const struct model *model, const struct spec *spec,
			     const struct mark_syntax *syntax)
{
	struct suggestion suggestion = {.typed = syntax->name};

	vec_each(action, &spec->actions)
		if (places_mark(action->verb) && same(action->mark->name, syntax->name))
			return error_hint(error_at(syntax->span,
						   "no other spec places the mark '%s'",
						   syntax->name),
					  "the first hit would stop here; use `with`, and age(%s) "
					  "for the time",
					  syntax->name);
	vec_each(mark, &model->marks)
		suggest_consider(&suggestion, (*mark)->name);
	return error_suggest(error_hint(error_at(syntax->span, "no other spec places the mark '%s'",
						 syntax->name),
					"add one that ends in => mark %s(KEY)", syntax->name),
			     &suggestion);
}

/* After a dlclose, other data can come to lie under a library's watchpoint. */
static void require_watched_file(struct evaluation *evaluation)
{
	const struct site_target *target = &evaluation->site->target;
	struct arena *arena = evaluation->arena;
	const struct expr *is_there =
		target->sampling.watched && target->binary && binary_is_library(target->binary)
			? leads_to_file(arena, expr_address(arena, target->address, NULL),
					target->binary, target->address)
			: NULL;

	if (is_there)
		vec_push(arena, &evaluation->site->ir.scope, is_there);
}

/* Fields can read the marks, so those are looked up first. */
static FALLIBLE begin_ir(struct evaluation *evaluation, const struct model *model)
{
	struct probe_ir *ir = &evaluation->site->ir;
	uint32_t slot = 0;

	*ir = (struct probe_ir){0};
	vec_each(syntax, &evaluation->spec->clauses) {
		struct clause_ir *clause =
			vec_push(evaluation->arena, &ir->clauses, {.kind = syntax->kind});

		if (!syntax->mark)
			continue;
		clause->saved = saved_map_of_slot(slot++);
		clause->mark = find_mark(model, syntax->mark->name);
		if (!clause->mark)
			return no_such_mark(model, evaluation->spec, syntax->mark);
	}
	if (!first_since(ir))
		add_scope(evaluation->arena, &evaluation->resolver->scope, &ir->scope);
	require_watched_file(evaluation);
	evaluation->clauses_done = ir->clauses.count;
	return NULL;
}

static FALLIBLE check_order(const struct probe_ir *ir, const struct clause_ir *clause,
			    struct span span)
{
	enum_set used = 0;

	vec_each(expr, &clause->exprs)
		used |= expr_saved_maps(*expr);
	for (const struct clause_ir *later = clause; later < vec_end(&ir->clauses); later++) {
		if (!later->mark || !(used & BIT(later->saved)))
			continue;
		if (later == clause)
			return error_at(span, "a key cannot use the mark that it is to find");
		return error_hint(error_at(span, "this needs the mark %s, which is read only later",
					   later->mark->name),
				  "clauses run from left to right, so put it after `%s %s(...)`",
				  later->kind == CLAUSE_WITH ? "with" : "since", later->mark->name);
	}
	return NULL;
}

static FALLIBLE resolve_clauses(struct evaluation *evaluation)
{
	struct probe_ir *ir = &evaluation->site->ir;

	for (evaluation->clauses_done = 0; evaluation->clauses_done < ir->clauses.count;
	     evaluation->clauses_done++) {
		const struct clause_syntax *syntax =
			&evaluation->spec->clauses.items[evaluation->clauses_done];
		struct clause_ir *clause = &ir->clauses.items[evaluation->clauses_done];
		struct number test;

		if (syntax->mark) {
			TRY(resolve_key(evaluation, syntax->mark, clause->mark, &clause->exprs));
		} else {
			TRY(evaluate_number(evaluation, syntax->predicate, &test));
			add_conditions(evaluation->arena, test.expr, &clause->exprs);
		}
		TRY(check_order(ir, clause,
				syntax->mark ? syntax->mark->span : syntax->predicate->span));
	}
	return NULL;
}

static FALLIBLE resolve_action(struct evaluation *evaluation, const struct model *model,
			       const struct action_syntax *syntax, struct action_ir *action)
{
	size_t field_count = evaluation->bindings.count;

	if (syntax->verb == VERB_EXIT && evaluation->resolver->mode.outlives_process)
		return error_hint(
			error_at(syntax->span, "a pinned set has no run that `exit` could end"),
			"`bprobe read -n 1 NAME` waits for its first event");
	if (syntax->verb == VERB_AGGREGATE)
		TRY(resolve_aggregation(evaluation, &syntax->aggregation, action));
	/* The names of an aggregation's keys mean nothing to the next action. */
	evaluation->bindings.count = field_count;
	if (!syntax->mark)
		return NULL;
	action->mark = find_mark(model, syntax->mark->name);
	if (!action->mark && syntax->verb == VERB_UNMARK)
		return no_such_mark(model, evaluation->spec, syntax->mark);
	return resolve_key(evaluation, syntax->mark, action->mark, &action->mark_key);
}

static void warn_of_ignored_fields(const struct evaluation *evaluation)
{
	bool aggregates = action_of(&evaluation->site->ir, VERB_AGGREGATE);
	AUTO_BUFFER struct buffer names = {0};

	vec_each(action, &evaluation->spec->actions)
		if (uses_fields(action->verb))
			return;
	vec_each(binding, &evaluation->bindings) {
		if (binding->is_used)
			continue;
		put_separator(&names, ", ");
		put_text(&names, binding->name);
	}
	if (names.length)
		notify_once(evaluation->resolver,
			    "the fields before => are ignored (%s); %sadd the action `; print` to "
			    "see each hit",
			    buffer_text(&names),
			    aggregates ? "put them after `by` to make them keys, or " : "");
}

static FALLIBLE resolve_once(struct evaluation *evaluation, const struct model *model)
{
	const struct spec *spec = evaluation->spec;
	struct probe_ir *ir = &evaluation->site->ir;
	field_vec named = {0};

	TRY(begin_ir(evaluation, model));
	TRY(resolve_fields(evaluation, &spec->fields, spec->form, &named));
	TRY(resolve_clauses(evaluation));
	vec_reserve(evaluation->arena, &ir->actions, spec->actions.count);
	vec_each(syntax, &spec->actions)
		TRY(resolve_action(
			evaluation, model, syntax,
			vec_push(evaluation->arena, &ir->actions,
				 {.index = ir->actions.count,
				  .verb = syntax->verb,
				  .fields = uses_fields(syntax->verb) ? named : (field_vec){0}})));
	warn_of_ignored_fields(evaluation);
	return NULL;
}

static struct evaluation evaluation_at(struct resolver *resolver, struct site *site)
{
	return (struct evaluation){
		.resolver = resolver, .arena = resolver->arena, .spec = site->spec, .site = site};
}

bool reads_field_of(const struct node *node, void *mark_name)
{
	return node->kind == NODE_MEMBER && !node->through_pointer &&
	       node->left->kind == NODE_NAME && same(node->left->name, mark_name);
}

/* The fields, with a 64-bit integer in the place of each that reads the mark. */
static field_syntax_vec without_reads_of(struct arena *arena, const struct spec *spec,
					 const char *mark)
{
	field_syntax_vec fields = {0};

	vec_each(each, &spec->fields) {
		struct field_syntax *field = vec_push(arena, &fields, *each);

		if (field_has_node(each, reads_field_of, (void *)mark))
			*field = (struct field_syntax){
				.name = each->name ?: default_field_name(arena, each, spec->form),
				.fetcharg = NEW(arena, struct node, .kind = NODE_NUMBER,
						.span = each->span),
				.span = each->span};
	}
	return fields;
}

/*
 * Finds the fields of a mark that only this spec places, and also reads, as the counter in
 * `n=(has(q) ? q.n + 1 : 1) with q($tid) => mark q($tid)` does. Each round takes the last one's
 * types.
 */
static FALLIBLE type_own_mark(struct resolver *resolver, const struct model *model,
			      struct site *site, struct mark *mark)
{
	field_syntax_vec syntax = without_reads_of(resolver->arena, site->spec, mark->name);

	for (int round = 0; round <= TYPING_ROUNDS; round++, syntax = site->spec->fields) {
		struct evaluation evaluation = evaluation_at(resolver, site);
		struct action_ir *guess = NEW_ARRAY(resolver->arena, struct action_ir, 1);
		bool is_settled;

		TRY(begin_ir(&evaluation, model));
		TRY(resolve_fields(&evaluation, &syntax, site->spec->form, &guess->fields));
		is_settled = round && succeeded(check_same_fields(&mark->first_action->fields,
								  &guess->fields, true));
		mark->first_action = guess;
		if (is_settled)
			return NULL;
	}
	return error_hint(error_at(site->spec->place.span,
				   "the fields of mark %s take their types from each other",
				   mark->name),
			  "give each a type");
}

struct bprobe_error *resolve_ir(struct resolver *resolver, const struct model *model,
				struct site *site)
{
	struct evaluation evaluation = evaluation_at(resolver, site);

	vec_each(action, &site->spec->actions) {
		struct mark *mark =
			places_mark(action->verb) ? find_mark(model, action->mark->name) : NULL;

		if (mark && !mark->first_site &&
		    spec_has_node(site->spec, reads_field_of, (void *)mark->name))
			TRY(type_own_mark(resolver, model, site, mark));
	}
	TRY(resolve_once(&evaluation, model));
	if (!evaluation.needs_raw_arguments)
		return NULL;
	/* Raw arguments change where the format's fields come from, so resolve again. */
	site->placement.is_raw = true;
	evaluation = evaluation_at(resolver, site);
	return resolve_once(&evaluation, model);
}
