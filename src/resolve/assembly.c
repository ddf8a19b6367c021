#include "resolve/assembly.h"

#include "base/limits.h"
#include "base/text.h"
#include "resolve/ambiguity.h"
#include "resolve/expr/evaluate.h"
#include "resolve/fields/fields.h"
#include "resolve/place/hazards.h"
#include "resolve/place/placement.h"
#include "spec/names.h"

struct assembly {
	struct resolver *resolver;
	struct arena *arena;
	struct model *model;
	struct table given;   /* GROUP/EVENT to the event */
	struct table in_use;  /* names that a default name must avoid */
	struct table numbers; /* the last suffix of each name that has collided */
	struct table places;  /* what each named event has at each site, to find duplicates */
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
	const char *function = site->target.usdt ? site->target.usdt->name
			       : spec->place.is_glob && !same(spec->place.name, site->function)
				       ? site->function
			       : site->target.tracepoint ? site->function
							 : spec->place.name;
	const char *stem = default_event_name(assembly->arena, spec, function), *name = stem;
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

static FALLIBLE check_agreement(const struct event *event, const struct site *site,
				const struct aggregation *aggregation)
{
	const struct site *first = event->sites.items[0];

	if (first->spec != site->spec && first->is_return != site->is_return)
		return error_input("one is a return probe, and the other is not");
	if (!event->aggregation != !aggregation || !first->spec->mark != !site->spec->mark ||
	    (aggregation && !same_aggregates(event->aggregation, aggregation)))
		return error_input("they differ after =>");
	/* The sites of one spec may differ in what they print, but rows have one layout. */
	if (first->spec == site->spec && !aggregation)
		return NULL;
	return check_same_fields(&first->ir.fields, &site->ir.fields, aggregation);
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
					   const struct aggregation *own)
{
	struct model *model = assembly->model;
	struct aggregation *aggregation;

	vec_each(each, &model->aggregations) {
		const struct site *first = (*each)->events.items[0]->sites.items[0];

		if (first->spec == site->spec && same_aggregates(*each, own) &&
		    succeeded(check_same_fields(&first->ir.fields, &site->ir.fields, true)))
			return *each;
	}
	aggregation = arena_copy(assembly->arena, own, sizeof(*own));
	aggregation->index = model->aggregations.count;
	return *vec_push(assembly->arena, &model->aggregations, aggregation);
}

static FALLIBLE join_mark(struct assembly *assembly, struct site *site)
{
	const char *name = site->spec->mark->name;

	vec_each(each, &assembly->model->marks) {
		const struct site *first = (*each)->first_site;

		if (!same((*each)->name, name))
			continue;
		site->ir.mark = *each;
		return disagreement(check_same_fields(&first->ir.fields, &site->ir.fields, true),
				    "mark", name, first, site);
	}
	site->ir.mark = *vec_push(assembly->arena, &assembly->model->marks,
				  NEW(assembly->arena, struct mark, .name = name,
				      .key_count = site->ir.mark_key.count, .first_site = site));
	return NULL;
}

static FALLIBLE add_site_to_model(struct assembly *assembly, struct table *of_spec,
				  struct site *site, const struct aggregation *aggregation)
{
	struct event *event = site->spec->event ? given_event(assembly, site->spec)
						: default_event(assembly, of_spec, site);

	site->event = event;
	if (assembly->model->sites.count == SITE_COUNT_MAX)
		return error_at(site->spec->place.span, "a run can have %d sites", SITE_COUNT_MAX);
	if (event->sites.count)
		TRY(disagreement(check_agreement(event, site, aggregation), "event", event->name,
				 event->sites.items[0], site));
	if (site->spec->event)
		TRY(check_duplicate(assembly, site));
	if (site->spec->mark)
		TRY(join_mark(assembly, site));
	if (aggregation && !event->aggregation) {
		event->aggregation = aggregation_for(assembly, site, aggregation);
		vec_push(assembly->arena, &event->aggregation->events, event);
	}
	site->index = assembly->model->sites.count;
	vec_push(assembly->arena, &assembly->model->sites, site);
	vec_push(assembly->arena, &event->sites, site);
	return NULL;
}

static bool names_a_task(const struct expr *expr)
{
	return expr->kind == EXPR_BUILTIN &&
	       (expr->builtin == BUILTIN_PID || expr->builtin == BUILTIN_TID);
}

static void warn_of_shared_keys(const struct resolver *resolver, const struct site *site)
{
	bool is_one_process = resolver->files.pids.count + !!resolver->files.command == 1;

	if (!site->spec->mark || !is_user_site(site) || is_one_process)
		return;
	vec_each(part, &site->ir.mark_key)
		if (expr_contains(*part, names_a_task))
			return;
	notify(resolver->notices,
	       "the key of mark %s has no $pid or $tid, so processes can take each other's marks",
	       site->spec->mark->name);
}

static FALLIBLE add_line(struct assembly *assembly, const struct script_line *line)
{
	struct table of_spec = {0};
	struct reading reading;

	TRY(resolve_line(assembly->resolver, assembly->model, line, &reading));
	for (size_t index = 0; index < reading.sites.count; index++)
		TRY(error_in_source(add_site_to_model(assembly, &of_spec,
						      reading.sites.items[index],
						      reading.spec->aggregation.aggregates.count
							      ? &reading.aggregations[index]
							      : NULL),
				    reading.spec->text, reading.spec->origin));
	warn_of_shared_keys(assembly->resolver, reading.sites.items[0]);
	warn_of_hazards(assembly->resolver->notices, &reading.sites);
	return NULL;
}

static bool is_ready(const struct model *model, const struct script_line *line)
{
	const struct spec *spec = line->readings[FORM_SHORT] ?: line->readings[FORM_KERNEL];

	vec_each(mark, &model->marks)
		if (spec->since && same((*mark)->name, spec->since->name))
			return true;
	return !spec->since;
}

struct bprobe_error *resolve_script(struct resolver *resolver, const struct script *script,
				    struct model *model)
{
	struct assembly assembly = {.resolver = resolver, .arena = resolver->arena, .model = model};
	VEC(const struct script_line *) waiting = {0};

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
	/*
	 * Take the specs in order, but a `since` waits for its mark. If none is ready, the first
	 * reports what it lacks.
	 */
	while (waiting.count) {
		size_t next = 0;

		while (next < waiting.count && !is_ready(model, waiting.items[next]))
			next++;
		next %= waiting.count;
		TRY(add_line(&assembly, waiting.items[next]));
		memmove((void *)(waiting.items + 1), (void *)waiting.items,
			next * sizeof(const struct script_line *));
		waiting.items++;
		waiting.count--;
	}
	keep_sites_in_order(model);
	return NULL;
}
