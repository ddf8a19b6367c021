/* Hints for names that are not known. A hint is tried at the site before it is offered. */
#include "base/text.h"
#include "resolve/expr/evaluate.h"
#include "resolve/fields/fields.h"
#include "spec/habits.h"

static FALLIBLE try_fetch(struct evaluation *evaluation, const char *text)
{
	struct arena *arena = evaluation->arena;
	struct spec *spec = NEW_ARRAY(arena, struct spec, 1);
	struct evaluation trial = *evaluation;

	TRY(spec_parse(arena, arena_printf(arena, "p:f %s", text), FORM_SHORT, spec));
	trial.spec = spec;
	trial.bindings = (__typeof__(trial.bindings)){0};
	return resolve_fields(&trial, &spec->fields, FORM_SHORT, &(field_vec){0});
}

struct bprobe_error *offer_fetch(struct evaluation *evaluation, const char *text,
				 struct bprobe_error *error)
{
	AUTO_ERROR struct bprobe_error *failure = try_fetch(evaluation, text);

	if (!failure)
		return error_hint(error, "did you mean '%s'?", text);
	return error_hint(error, "%s%s%s", failure->message, failure->hint ? "; " : "",
			  failure->hint ?: "");
}

struct bprobe_error *hint_at_builtin(struct evaluation *evaluation, const struct node *node,
				     struct bprobe_error *error)
{
	const struct site *site = evaluation->site;
	const char *meant = fetch_for_habit(evaluation->arena, node->name);
	struct span span = node->span;
	const char *after = evaluation->spec->text + span.end;

	if (same(node->name, "nsecs") || same(node->name, "elapsed"))
		return site->is_return || first_since(&site->ir)
			       ? offer_fetch(evaluation, "$latency", error)
			       : error_hint(error, "each event has its time already; a return "
						   "probe (r:) or `since` a mark gives $latency");
	/* args->filename and args.filename */
	if (same(node->name, "args") && (starts_with(after, "->") || *after == '.')) {
		after += *after == '.' ? 1 : 2;
		return offer_fetch(
			evaluation,
			arena_strndup(evaluation->arena, after, strspn(after, WORD_CHARACTERS)),
			error);
	}
	if (!meant)
		return error;
	if (ends_with(meant, "stack") && evaluation->clauses_done < site->ir.clauses.count)
		return error_hint(error, "a filter cannot test a stack, but it can test $caller");
	if (evaluation->in_expression && strchr(meant, ':'))
		meant = arena_printf(evaluation->arena, "(%s)", meant);
	return offer_fetch(evaluation, meant, error);
}
