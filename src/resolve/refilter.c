#include "resolve/refilter.h"

#include "resolve/probe_ir.h"
#include "resolve/sites/search.h"
#include "resolve/sites/sites.h"
#include "spec/cursor.h"

/* An `if` before a `since` decides which marks are taken, so no filter replaces it. */
static size_t count_fixed_clauses(const struct spec *spec)
{
	size_t count = spec->clauses.count;

	while (count && spec->clauses.items[count - 1].kind != CLAUSE_SINCE)
		count--;
	return count;
}

static FALLIBLE parse_filter(struct arena *arena, size_t start, struct spec *spec)
{
	struct cursor cursor = {.arena = arena, .text = spec->text, .at = start};
	const clause_syntax_vec all = spec->clauses;
	size_t fixed = count_fixed_clauses(spec);

	spec->clauses = (clause_syntax_vec){0};
	for (size_t index = 0; index < all.count; index++)
		if (index < fixed || all.items[index].mark)
			vec_push(arena, &spec->clauses, all.items[index]);
	skip_spaces(&cursor);
	if (at_end(&cursor))
		return NULL;
	accept_keyword(&cursor, "if");
	TRY(parse_expression(&cursor,
			     &vec_push(arena, &spec->clauses, {.kind = CLAUSE_IF})->predicate));
	skip_spaces(&cursor);
	return at_end(&cursor) ? NULL : expected(&cursor, "the end of the filter");
}

bool has_own_filter(const struct spec *spec)
{
	for (size_t index = count_fixed_clauses(spec); index < spec->clauses.count; index++)
		if (spec->clauses.items[index].predicate)
			return true;
	return false;
}

/* The first release gave a signed and an unsigned aggregate of one value a single accumulator. */
static FALLIBLE keep_aggregation(struct action_ir *action, struct aggregation *stored)
{
	action->aggregation = stored;
	if (!stored || stored->accumulators.count == action->accumulator_values.count)
		return NULL;
	return error_hint(
		error_input(
			"an earlier release mixed up this event's signed and unsigned aggregates"),
		"detach the event, and append it again");
}

/* The filter's text follows the spec's, so that the spans of both hold. */
struct bprobe_error *resolve_with_filter(struct resolver *resolver, struct model *model,
					 struct site *site, const char *filter)
{
	const struct spec *original = site->spec;
	struct spec *spec = arena_copy(resolver->arena, original, sizeof(*spec));
	size_t start = strlen(original->text) + 1, fixed = count_fixed_clauses(original);
	const struct probe_ir joined = site->ir;
	struct bprobe_error *error;
	expr_vec replaced = {0};

	TRY(error_in_source(resolve_ir(resolver, model, site), original->text, NULL));
	vec_each(clause, &site->ir.clauses) {
		if (clause->mark)
			continue;
		if ((size_t)(clause - site->ir.clauses.items) < fixed)
			notify_once(resolver, "the `if` before `since` stays, as it decides which "
					      "marks are taken");
		vec_each(condition, &clause->exprs)
			vec_push(resolver->arena, &replaced, *condition);
	}
	spec->text = arena_printf(resolver->arena, "%s %s", original->text, filter);
	site->spec = spec;
	error = parse_filter(resolver->arena, start, spec) ?: resolve_ir(resolver, model, site);
	site->spec = original;
	site->ir.replaced_conditions = replaced;
	for (size_t index = 0; !error && index < joined.actions.count; index++)
		TRY(keep_aggregation(&site->ir.actions.items[index],
				     joined.actions.items[index].aggregation));
	if (!error || error->span.start < start)
		return error_in_source(error, original->text, NULL);
	error->span =
		(struct span){.start = error->span.start - start, .end = error->span.end - start};
	return error_in_source(error, filter, NULL);
}

struct bprobe_error *find_sites_again(struct resolver *resolver, const struct spec *stored,
				      const char *target, site_vec *found)
{
	struct spec *spec = NEW_ARRAY(resolver->arena, struct spec, 1);
	struct site_search search = {
		.resolver = resolver, .place = &spec->place, .form = stored->form};
	struct bprobe_error *error;

	TRY(spec_parse(resolver->arena, stored->text, stored->form, spec));
	spec->place.target = target;
	vec_each(member, &spec->place.members)
		member->target = target;
	search.spec = spec;
	/* The user saw the notices when the spec was attached. */
	error = find_sites_quietly(&search);
	vec_each(site, &search.found)
		(*site)->spec = spec;
	*found = search.found;
	return error_in_source(error, spec->text, NULL);
}
