#include "resolve/assembly.h"

#include "base/limits.h"
#include "base/text.h"
#include "resolve/ambiguity.h"
#include "resolve/census.h"
#include "resolve/expr/evaluate.h"
#include "resolve/fields/fields.h"
#include "resolve/mark_conflicts.h"
#include "resolve/order.h"
#include "resolve/place/epilogues.h"
#include "resolve/place/hazards.h"
#include "resolve/place/placement.h"
#include "resolve/probe_ir.h"
#include "spec/names.h"

struct assembly {
	struct resolver *resolver;
	struct arena *arena;
	struct model *model;
	struct table given;   /* GROUP/EVENT to the event */
	struct table in_use;  /* names that a default name must avoid */
	struct table numbers; /* the last suffix of each name that has collided */
	struct table places;  /* what each named event has at each site, to find duplicates */
	size_t stored_marks;  /* those of a pinned set, whose maps exist */
	struct census census;
};

static struct event *new_event(struct assembly *assembly, const char *name, const char *group)
{
	struct event *event =
		NEW(assembly->arena, struct event, .index = assembly->model->events.count,
		    .name = name, .group = group);

	*table_name_slot(assembly->arena, &assembly->in_use, name) = event;
	return *vec_push(assembly->arena, &assembly->model->events, event);
}

static unsigned next_number(struct assembly *assembly, const char *stem)
{
	unsigned **last = (unsigned **)table_name_slot(assembly->arena, &assembly->numbers, stem);

	*last = *last ?: NEW(assembly->arena, unsigned, 0);
	return ++**last;
}

static struct event *default_event(struct assembly *assembly, struct table *of_spec,
				   const struct site *site)
{
	const struct spec *spec = site->spec;
	const struct place *place = site->match.place;
	const char *function = site->target.usdt			 ? site->target.usdt->name
			       : !is_instruction(site) || place->is_glob ? site->function
									 : place->name;
	const char *stem = default_event_name(assembly->arena, spec->form, place, function),
		   *name = stem;
	void **known = table_name_slot(
		assembly->arena, of_spec,
		arena_printf(assembly->arena, "%s:%s",
			     site->target.usdt ? site->target.usdt->provider : "", stem));

	while (!*known && table_get_name(&assembly->in_use, name))
		name = arena_printf(assembly->arena, "%s_%u", stem, next_number(assembly, stem));
	return *known = *known ?: new_event(assembly, name, spec->group);
}

static void **given_slot(struct assembly *assembly, const char *group, const char *name)
{
	bool is_default_group = !group || same(group, "kprobes") || same(group, "uprobes");

	return table_name_slot(
		assembly->arena, &assembly->given,
		arena_printf(assembly->arena, "%s/%s", is_default_group ? "" : group, name));
}

static struct event *given_event(struct assembly *assembly, const struct spec *spec)
{
	void **known = given_slot(assembly, spec->group, spec->event);

	return *known = *known ?: new_event(assembly, spec->event, spec->group);
}

static bool same_aggregates(const struct aggregation *first, const struct aggregation *second)
{
	if (first->aggregates.count != second->aggregates.count ||
	    first->accumulators.count != second->accumulators.count)
		return false;
	for (size_t index = 0; index < first->aggregates.count; index++) {
		const struct aggregate *there = &first->aggregates.items[index],
				       *here = &second->aggregates.items[index];
		const struct accumulator *kept = &first->accumulators.items[there->accumulator],
					 *wanted = &second->accumulators.items[here->accumulator];

		if (!same(there->name, here->name) || there->kind != here->kind ||
		    there->accumulator != here->accumulator ||
		    there->percentile != here->percentile || kept->is_signed != wanted->is_signed ||
		    kept->low != wanted->low || kept->high != wanted->high ||
		    kept->step != wanted->step)
			return false;
	}
	return true;
}

static FALLIBLE check_agreement(const struct event *event, const struct site *site)
{
	const struct site *first = event->sites.items[0];

	if (first->spec != site->spec && first->is_return != site->is_return)
		return error_input("one is a return probe, and the other is not");
	if (first->ir.actions.count != site->ir.actions.count)
		return error_input("they differ after =>");
	vec_each(here, &site->ir.actions) {
		const struct action_ir *there = &first->ir.actions.items[here->index];

		if (there->verb != here->verb ||
		    (here->aggregation && !same_aggregates(there->aggregation, here->aggregation)))
			return error_input("they differ after =>");
		/* The sites of one spec may differ in what they print, but rows have one layout. */
		if (first->spec != site->spec || here->aggregation)
			TRY(check_same_fields(&there->fields, &here->fields, here->aggregation));
	}
	return NULL;
}

static FALLIBLE disagreement(struct bprobe_error *reason, const char *what, const char *name,
			     const struct site *first, const struct site *site)
{
	AUTO_ERROR struct bprobe_error *owned = reason;

	if (!reason)
		return NULL;
	return error_at(site->spec->event ? site->spec->event_span : site->spec->place.span,
			"%s %s is also at %s, and the two must agree: %s", what, name, first->label,
			owned->message);
}

static FALLIBLE check_duplicate(struct assembly *assembly, const struct site *site)
{
	AUTO_BUFFER struct buffer identity = {0};
	AUTO_ARENA struct arena scratch = {0};
	const struct spec *spec = site->spec;
	void **seen;

	put_format(&identity, "%zu %p %s %s %llu %s", site->event->index,
		   (void *)site->target.binary, site->target.module ?: "", site->label,
		   (unsigned long long)site->target.address, spec_body(&scratch, spec));
	seen = table_name_slot(assembly->arena, &assembly->places, buffer_text(&identity));
	if (*seen && *seen != spec)
		return error_at(spec->place.span, "event %s already has this very probe",
				site->event->name);
	*seen = (void *)spec;
	return NULL;
}

/* The events of a glob share an aggregation, as long as their rows are alike. */
static struct aggregation *aggregation_for(struct assembly *assembly, const struct site *site,
					   const struct action_ir *action)
{
	struct model *model = assembly->model;

	vec_each(each, &model->aggregations) {
		const struct site *first = (*each)->events.items[0]->sites.items[0];
		const struct action_ir *there =
			first->spec == site->spec ? &first->ir.actions.items[action->index] : NULL;

		if (there && there->aggregation == *each &&
		    same_aggregates(*each, action->aggregation) &&
		    succeeded(check_same_fields(&there->fields, &action->fields, true)))
			return *each;
	}
	action->aggregation->index = model->aggregations.count;
	return *vec_push(assembly->arena, &model->aggregations, action->aggregation);
}

static void join_aggregation(struct assembly *assembly, struct site *site, struct action_ir *action)
{
	const struct site *first = site->event->sites.items[0];

	if (first != site) {
		action->aggregation = first->ir.actions.items[action->index].aggregation;
		return;
	}
	action->aggregation = aggregation_for(assembly, site, action);
	vec_push(assembly->arena, &action->aggregation->events, site->event);
}

static struct mark *declare_mark(struct assembly *assembly, const struct mark_syntax *syntax)
{
	return find_mark(assembly->model, syntax->name)
		       ?: *vec_push(assembly->arena, &assembly->model->marks,
				    NEW(assembly->arena, struct mark, .name = syntax->name,
					.key_count = syntax->keys.count));
}

static FALLIBLE join_mark(struct assembly *assembly, struct site *site, struct action_ir *action)
{
	const struct mark_syntax *syntax = site->spec->actions.items[action->index].mark;
	struct mark *mark = action->mark = declare_mark(assembly, syntax);

	TRY(check_key_count(mark, syntax));
	if (action->verb == VERB_PUSH && !mark->is_nested &&
	    mark_index(assembly->model, mark) < assembly->stored_marks)
		return error_hint(
			error_at(syntax->span,
				 "the set keeps one mark %s for each key, so it cannot be pushed",
				 mark->name),
			"give these marks another name");
	mark->is_nested |= action->verb == VERB_PUSH;
	if (mark->first_site)
		return disagreement(
			check_same_fields(&mark->first_action->fields, &action->fields, true),
			"mark", mark->name, mark->first_site, site);
	mark->first_site = site;
	mark->first_action = action;
	return NULL;
}

static size_t count_watchpoints(const struct model *model)
{
	size_t count = 0;

	vec_each(site, &model->sites)
		count += (*site)->kind == SITE_WATCHPOINT && !(*site)->event->is_detached;
	return count;
}

static FALLIBLE add_site_to_model(struct assembly *assembly, struct table *of_spec,
				  struct site *site)
{
	struct event *event = site->spec->event ? given_event(assembly, site->spec)
						: default_event(assembly, of_spec, site);

	site->event = event;
	if (assembly->model->sites.count == SITE_COUNT_MAX)
		return too_many_sites(site->spec);
	if (site->kind == SITE_WATCHPOINT && count_watchpoints(assembly->model) == WATCHPOINT_COUNT)
		return error_at(site->spec->place.span,
				"the processor has only %d watchpoints, and this is one more",
				WATCHPOINT_COUNT);
	if (event->sites.count)
		TRY(disagreement(check_agreement(event, site), "event", event->name,
				 event->sites.items[0], site));
	if (site->spec->event)
		TRY(check_duplicate(assembly, site));
	site->index = assembly->model->sites.count;
	vec_push(assembly->arena, &assembly->model->sites, site);
	vec_push(assembly->arena, &event->sites, site);
	vec_each(action, &site->ir.actions) {
		if (places_mark(action->verb))
			TRY(join_mark(assembly, site, action));
		if (action->aggregation)
			join_aggregation(assembly, site, action);
	}
	return NULL;
}

static bool names_a_task(const struct expr *expr)
{
	return expr->kind == EXPR_BUILTIN &&
	       (expr->builtin == BUILTIN_PID || expr->builtin == BUILTIN_TID);
}

static bool key_names_a_task(const expr_vec *key)
{
	vec_each(part, key)
		if (expr_contains(*part, names_a_task))
			return true;
	return false;
}

static void warn_of_shared_keys(const struct resolver *resolver, const struct site *site)
{
	if (!is_user_site(site) || resolver->files.pids.count + !!resolver->files.command == 1)
		return;
	vec_each(action, &site->ir.actions)
		if (places_mark(action->verb) && !key_names_a_task(&action->mark_key))
			notify(resolver->notices,
			       "the key of mark %s has no $pid or $tid, so processes can take each "
			       "other's marks",
			       action->mark->name);
}

static FALLIBLE add_line(struct assembly *assembly, const struct script_line *line)
{
	struct table of_spec = {0};
	struct reading reading;

	TRY(resolve_line(assembly->resolver, assembly->model, line, &reading));
	if (!reading.sites.count)
		return NULL;
	note_site_count(&assembly->census, line, reading.sites.count);
	vec_each(site, &reading.sites)
		TRY(error_in_source(add_site_to_model(assembly, &of_spec, *site),
				    reading.spec->text, reading.spec->origin));
	warn_of_shared_keys(assembly->resolver, reading.sites.items[0]);
	if (!is_sampled(reading.sites.items[0]))
		warn_of_hazards(assembly->resolver->notices, &reading.sites);
	return NULL;
}

/* A `since` cannot start a chain of marks by itself, and a `with` can. */
static void declare_ahead(struct assembly *assembly, const script_line_vec *waiting,
			  const struct script_line *line)
{
	const struct spec *spec = spec_of_line(line);

	vec_each(clause, &spec->clauses) {
		const struct mark_syntax *placed =
			clause->mark
				? find_placing(waiting, clause->kind == CLAUSE_SINCE ? line : NULL,
					       clause->mark->name)
				: NULL;

		if (placed)
			declare_mark(assembly, placed);
	}
	vec_each(action, &spec->actions) {
		const struct mark_syntax *placed =
			action->verb == VERB_UNMARK
				? find_placing(waiting, NULL, action->mark->name)
				: NULL;

		if (placed)
			declare_mark(assembly, placed);
	}
}

struct bprobe_error *resolve_script(struct resolver *resolver, const struct script *script,
				    struct model *model)
{
	struct assembly assembly = {.resolver = resolver,
				    .arena = resolver->arena,
				    .model = model,
				    .census = {.resolver = resolver},
				    .stored_marks = model->marks.count};
	script_line_vec waiting = {0};

	/* The model of a pinned set has events already. */
	vec_each(event, &model->events)
		if (!(*event)->is_detached)
			*given_slot(&assembly, (*event)->group, (*event)->name) = *table_name_slot(
				resolver->arena, &assembly.in_use, (*event)->name) = *event;
	vec_each(line, &script->lines) {
		const struct spec *named =
			line->readings[FORM_SHORT] ? NULL : line->readings[FORM_KERNEL];

		if (named && named->event)
			*table_name_slot(resolver->arena, &assembly.in_use, named->event) = line;
		vec_push(resolver->arena, &waiting, line);
	}
	while (waiting.count) {
		size_t next = next_to_resolve(model, &waiting);

		TRY(check_room_for_sites(&assembly.census, model->sites.count, &waiting));
		declare_ahead(&assembly, &waiting, waiting.items[next]);
		TRY(add_line(&assembly, waiting.items[next]));
		memmove((void *)(waiting.items + 1), (void *)waiting.items,
			next * sizeof(const struct script_line *));
		waiting.items++;
		waiting.count--;
	}
	vec_each(mark, &model->marks)
		if (!(*mark)->first_site)
			return error_input("no spec that applies here places the mark '%s'",
					   (*mark)->name);
	keep_sites_in_order(model);
	move_exits(resolver, model);
	warn_of_mark_conflicts(resolver, model);
	return NULL;
}
