#include "resolve/fields/pending.h"

#include "resolve/expr/evaluate.h"
#include "resolve/fields/aggregation.h"

static bool needs_a_hit(const struct expr *expr)
{
	if (expr->kind == EXPR_BUILTIN)
		return expr->builtin != BUILTIN_TIME && expr->builtin != BUILTIN_PID &&
		       expr->builtin != BUILTIN_TID && expr->builtin != BUILTIN_CPU &&
		       expr->builtin != BUILTIN_SITE;
	if (expr->kind == EXPR_SAVED)
		return expr->fetch->time != FETCH_AT_MARK;
	return expr->kind != EXPR_CONSTANT && expr->kind != EXPR_BITS && expr->kind != EXPR_ALU &&
	       expr->kind != EXPR_SAVED_TIME;
}

static FALLIBLE check_ir(const struct probe_ir *ir, const struct mark *mark)
{
	bool is_saved = true;

	vec_each(value, &ir->accumulator_values)
		is_saved &= !expr_contains(*value, needs_a_hit);
	vec_each(field, &ir->fields)
		vec_each(fetch, &field->fetches)
			is_saved &= fetch->time == FETCH_AT_MARK || fetch->kind == FETCH_COMM ||
				    (fetch->kind == FETCH_NUMBER && fetch->time == FETCH_NOW &&
				     !expr_contains(fetch->expr, needs_a_hit));
	if (is_saved)
		return NULL;
	return error_hint(error_input("--pending has only what mark %s saved", mark->name),
			  "that is its spec's fields, $pid, $tid, $comm, $cpu, $func and $latency");
}

static FALLIBLE resolve_for_mark(struct resolver *resolver, const struct spec *spec,
				 struct pending_aggregation *pending)
{
	const struct mark *mark = pending->mark;
	struct evaluation evaluation = {.resolver = resolver,
					.arena = resolver->arena,
					.spec = spec,
					.site = &pending->site,
					.has_no_hit = true};

	pending->site = *mark->first_site;
	pending->site.ir = (struct probe_ir){.since = mark};
	vec_each(field, &mark->first_site->ir.fields)
		vec_push(resolver->arena, &evaluation.bindings,
			 {.name = field->name,
			  .hides_variable = true,
			  .result = marked_result(resolver->arena, mark, field)});
	TRY(resolve_aggregation(&evaluation, &spec->aggregation, &pending->aggregation));
	vec_push(resolver->arena, &pending->aggregation.events, mark->first_site->event);
	return check_ir(&pending->site.ir, mark);
}

struct bprobe_error *resolve_pending(struct resolver *resolver, const struct model *model,
				     const char *text, pending_aggregation_vec *aggregations)
{
	struct spec *spec =
		NEW(resolver->arena, struct spec, .text = arena_strdup(resolver->arena, text));
	AUTO_ERROR struct bprobe_error *error = NULL;

	if (!model->marks.count)
		return error_hint(error_input("--pending shows marks, and no spec places one"),
				  "end a spec in => mark NAME(KEY)");
	if (*text)
		TRY(error_in_source(
			aggregation_parse_text(resolver->arena, spec->text, &spec->aggregation),
			text, "--pending"));
	vec_each(mark, &model->marks) {
		struct pending_aggregation pending = {.mark = *mark};

		error_discard(error);
		error = *text ? resolve_for_mark(resolver, spec, &pending) : NULL;
		if (!error)
			vec_push(resolver->arena, aggregations, pending);
	}
	return aggregations->count ? NULL : error_in_source(take_error(&error), text, "--pending");
}
