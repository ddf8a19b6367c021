#include "resolve/fields/pending.h"

#include "base/text.h"
#include "resolve/expr/evaluate.h"

static bool needs_a_hit(const struct term *term)
{
	if (term->kind == TERM_BUILTIN)
		return term->builtin != BUILTIN_TIME && term->builtin != BUILTIN_PID &&
		       term->builtin != BUILTIN_TID && term->builtin != BUILTIN_CPU &&
		       term->builtin != BUILTIN_SITE;
	if (term->kind == TERM_SAVED)
		return term->cell->time != CELL_AT_MARK;
	return term->kind != TERM_CONSTANT && term->kind != TERM_BITS && term->kind != TERM_ALU &&
	       term->kind != TERM_SAVED_TIME;
}

static FALLIBLE check_recipe(const struct recipe *recipe, const struct mark *mark)
{
	bool is_saved = true;

	vec_each(value, &recipe->tally_values)
		is_saved &= !term_contains(*value, needs_a_hit);
	vec_each(field, &recipe->fields)
		vec_each(cell, &field->cells)
			is_saved &= cell->time == CELL_AT_MARK || cell->kind == CELL_COMM ||
				    (cell->kind == CELL_NUMBER && cell->time == CELL_NOW &&
				     !term_contains(cell->term, needs_a_hit));
	if (is_saved)
		return NULL;
	return error_hint(error_input("--pending has only what mark %s saved", mark->name),
			  "that is its spec's fields, $pid, $tid, $comm, $cpu, $func and $latency");
}

static FALLIBLE resolve_for_mark(struct resolver *resolver, const struct spec *spec,
				 struct pending_summary *pending)
{
	const struct mark *mark = pending->mark;
	struct evaluation evaluation = {.resolver = resolver,
					.arena = resolver->arena,
					.spec = spec,
					.site = &pending->site,
					.has_no_hit = true};

	pending->site = *mark->first_site;
	pending->site.recipe = (struct recipe){.since = mark};
	vec_each(field, &mark->first_site->recipe.fields)
		vec_push(resolver->arena, &evaluation.bindings,
			 {.name = field->name,
			  .hides_variable = true,
			  .result = marked_result(resolver->arena, mark, field)});
	TRY(resolve_summary(&evaluation, &spec->summary, &pending->summary));
	vec_push(resolver->arena, &pending->summary.events, mark->first_site->event);
	return check_recipe(&pending->site.recipe, mark);
}

struct bprobe_error *resolve_pending(struct resolver *resolver, const struct model *model,
				     const char *text, pending_summary_vec *summaries)
{
	struct spec *spec =
		NEW(resolver->arena, struct spec, .text = arena_strdup(resolver->arena, text));
	AUTO_ERROR struct bprobe_error *error = NULL;

	if (!model->marks.count)
		return error_hint(error_input("--pending shows marks, and no spec places one"),
				  "end a spec in => mark NAME(KEY)");
	if (*text)
		TRY(error_in_source(summary_parse_text(resolver->arena, spec->text, &spec->summary),
				    text, "--pending"));
	vec_each(mark, &model->marks) {
		struct pending_summary pending = {.mark = *mark};

		error_discard(error);
		error = *text ? resolve_for_mark(resolver, spec, &pending) : NULL;
		if (!error)
			vec_push(resolver->arena, summaries, pending);
	}
	return summaries->count ? NULL : error_in_source(take_error(&error), text, "--pending");
}
