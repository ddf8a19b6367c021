/* The changes to a pinned set that take new plans: append and filter. */
#include "api/common.h"
#include "api/pinned.h"
#include "base/text.h"
#include "resolve/assembly.h"
#include "resolve/place/first_exits.h"
#include "resolve/place/placement.h"
#include "resolve/refilter.h"

static bool is_same_place(const struct site *left, const struct site *right)
{
	/* A module's address changes at each load, so it is not compared. */
	return left->kind == right->kind && same(left->label, right->label) &&
	       left->target.file_offset == right->target.file_offset &&
	       same(left->target.module ?: "", right->target.module ?: "") &&
	       (left->target.module || left->target.address == right->target.address);
}

static bool is_same_file(const struct site_origin *left, const struct site_origin *right)
{
	return left->device == right->device && left->inode == right->inode &&
	       left->modified == right->modified;
}

static const char *text_after_place(struct arena *arena, const struct spec *stored)
{
	struct spec spec;

	return succeeded(spec_parse(arena, stored->text, stored->form, &spec))
		       ? spec_body(arena, &spec)
		       : NULL;
}

static FALLIBLE refuse_duplicate(struct bprobe_session *session, const struct site *site)
{
	const struct manifest *manifest = &session->manifest;
	struct site_origin origin = origin_of(&session->arena, site);

	vec_each(each, &site->event->sites) {
		const struct site *old = *each;

		if (old->index < manifest->origins.count && is_same_place(old, site) &&
		    is_same_file(&manifest->origins.items[old->index], &origin) &&
		    same(text_after_place(&session->arena, old->spec),
			 text_after_place(&session->arena, site->spec)))
			return error_in_source(error_at(site->spec->place.span,
							"event %s already has this very probe",
							site->event->name),
					       site->spec->text, site->spec->origin);
	}
	return NULL;
}

static FALLIBLE compile_appended(struct bprobe_session *session, size_t first)
{
	struct model *model = &session->model;
	site_vec added = {.items = model->sites.items + first, .count = model->sites.count - first};
	struct layout **layouts = NEW_ARRAY(&session->arena, struct layout *, model->sites.count);

	if (!added.count)
		return error_input("there is no spec to append");
	vec_each(site, &added) {
		TRY(refuse_duplicate(session, *site));
		if (!(*site)->event->filter || has_own_filter((*site)->spec))
			continue;
		TRY(resolve_with_filter(&session->resolver, model, *site, (*site)->event->filter));
		if (is_moved_too_far(*site))
			take_back_move(*site);
	}
	session->compiled.layouts =
		(struct layout **)memcpy((void *)layouts, (void *)session->compiled.layouts,
					 first * sizeof(struct layout *));
	return compile_sites(&session->arena, &added, session->max_string, &session->compiled);
}

static const struct fetch *user_stack_of(const struct site *site)
{
	each_field(field, &site->ir)
		if (field->display.kind == DISPLAY_STACK && field->display.has_exec_id)
			return field->fetches.items;
	return NULL;
}

struct bprobe_error *bprobe_pinned_append(struct bprobe_session *session, const char *name)
{
	size_t first;

	TRY(open_pinned(session, name, true));
	first = session->model.sites.count;
	/* A new spec can share a mark or a row with an old one. */
	vec_each(site, &session->model.sites)
		session->resolver.stored_stack =
			session->resolver.stored_stack ?: user_stack_of(*site);
	TRY(resolve_script(&session->resolver, &session->script, &session->model));
	list_stack_files(session);
	TRY(compile_appended(session, first));
	TRY(require_running_kernel(session));
	return pinned_add(session->engine);
}

NEVER_NULL static FALLIBLE has_changed(const struct site *site)
{
	return error_hint(error_system(0,
				       "%s is not as it was when %s was attached, so no new filter "
				       "can be resolved there",
				       site->label, site->event->name),
			  "detach the event, and append it again");
}

/* `searches` keeps the sites of each spec, of which a glob has many. */
static FALLIBLE find_again(struct bprobe_session *session, struct table *searches,
			   const struct site *stored, struct site **fresh)
{
	const struct site_origin *origin = &session->manifest.origins.items[stored->index];
	struct arena *arena = &session->arena;
	const char *key = arena_printf(arena, "%s\n%s", origin->target ?: "", stored->spec->text);
	site_vec **found = (site_vec **)table_name_slot(arena, searches, key);

	if (!*found) {
		*found = NEW_ARRAY(arena, site_vec, 1);
		TRY(find_sites_again(&session->resolver, stored->spec, origin->target, *found));
	}
	vec_each(site, *found) {
		struct site_origin now =
			is_same_place(*site, stored) ? origin_of(arena, *site) : *origin;

		if (is_same_place(*site, stored) && is_same_file(origin, &now)) {
			*fresh = arena_copy(arena, *site, sizeof(**site));
			return NULL;
		}
	}
	return has_changed(stored);
}

/* The set keeps each probe's way to its entry, so one waypoint of each kind stands for all. */
static void add_stand_ins(struct arena *arena, struct site *site)
{
	static const enum waypoint_kind kinds[] = {WAYPOINT_RETURN, WAYPOINT_RESUME,
						   WAYPOINT_OPEN_JUMP};

	for (size_t index = 0; site->placement.return_method && index < COUNT_OF(kinds); index++)
		vec_push(arena, &site->placement.waypoints, {.kind = kinds[index]});
}

static FALLIBLE refilter_site(struct bprobe_session *session, struct table *searches,
			      const struct site *stored, site_vec *refiltered)
{
	struct site *site;

	session->resolver.keeps_return_probes = true;
	TRY(find_again(session, searches, stored, &site));
	site->index = stored->index;
	site->event = stored->event;
	site->placement.is_raw = stored->placement.is_raw;
	site->placement.moved = stored->placement.moved;
	site->placement.is_moved_for_speed = stored->placement.is_moved_for_speed;
	site->placement.return_method = stored->placement.return_method;
	add_stand_ins(&session->arena, site);
	site->ir = stored->ir;
	session->resolver.stored_stack = user_stack_of(stored);
	TRY(resolve_with_filter(&session->resolver, &session->model, site, stored->event->filter));
	if (site->placement.is_raw != stored->placement.is_raw)
		return error_hint(
			error_input("%s was attached without its raw arguments, which this filter "
				    "reads",
				    site->label),
			"use the fields of its format, or append a spec that has this predicate");
	if (is_moved_too_far(site))
		notify_once(
			&session->resolver,
			"this filter reads across the return address at a moved probe, where "
			"another tracer's uretprobe can have replaced it; append a spec that has "
			"this predicate instead");
	vec_push(&session->arena, refiltered, site);
	return NULL;
}

/* The number of instructions up to and including the last one that passes `test`. */
static size_t count_through(const struct pinned_probe *probe, bool (*test)(const struct insn *))
{
	size_t count = probe->insns.count;

	while (count && !test(&probe->insns.items[count - 1]))
		count--;
	return count;
}

static bool stores(const struct insn *insn)
{
	return insn->code == OP_STORE || insn->code == OP_STORE_MEMORY ||
	       insn->code == OP_STORE_COMM;
}

static bool recalls_entry(const struct insn *insn)
{
	return insn->code == OP_RECALL && insn->saved == SAVED_AT_ENTRY;
}

/* Calls that are under way have saved their entries already, so what an entry saves must stay. */
static FALLIBLE check_entry(const struct site *site, const struct pinned_probe *old,
			    const struct pinned_probe *fresh)
{
	size_t count = count_through(old, stores);

	if (count == count_through(fresh, stores) &&
	    (!count || !memcmp(old->insns.items, fresh->insns.items, count * sizeof(struct insn))))
		return NULL;
	return error_hint(
		error_input(
			"this filter needs a value from the entry of %s that the set does not keep",
			site->function),
		"it keeps the arguments in registers, the time, and what the spec itself reads");
}

/* The first release waited for some tail calls with a uretprobe, whose key reads its own %ip. */
static enum waypoint_kind kind_of(const struct pinned_probe *old, bool is_return_instruction)
{
	for (size_t index = 0; index < count_through(old, recalls_entry); index++) {
		const struct insn *insn = &old->insns.items[index];

		if (insn->code == OP_WAYPOINT)
			return insn->waypoint;
		if (insn->code == OP_CONTEXT && insn->operand == REGISTER_IP)
			return WAYPOINT_RESUME;
	}
	return is_return_instruction ? WAYPOINT_RETURN : WAYPOINT_OPEN_JUMP;
}

/* Whether the program that runs the old probe has the code for all of the fresh instructions. */
static bool can_run(const struct pinned_probe *old, const struct pinned_probe *fresh)
{
	struct abilities needed = abilities_needed_by(fresh);

	return !(needed.opcodes & ~old->abilities.opcodes) &&
	       !(needed.builtins & ~old->abilities.builtins) &&
	       !(needed.operators & ~old->abilities.operators);
}

/*
 * Keeps the old instructions up to the recall of the entry, since the program that runs them can be
 * from an older release.
 */
static FALLIBLE replace_ending(struct arena *arena, const struct site *site,
			       struct pinned_probe *old, const struct pinned_probe *fresh)
{
	size_t skipped = count_through(fresh, recalls_entry);
	struct pinned_probe joined = *fresh;

	if (old->plan.fixed_size != fresh->plan.fixed_size)
		return has_changed(site);
	joined.insns.items += skipped;
	joined.insns.count -= skipped;
	if (!can_run(old, &joined))
		return error_hint(
			error_input("this filter uses something that the set's program lacks"),
			"append a spec that has this predicate");
	joined.abilities = old->abilities;
	joined.insns = old->insns;
	joined.insns.count = joined.insns.capacity = count_through(old, recalls_entry);
	for (size_t index = skipped; index < fresh->insns.count; index++)
		vec_push(arena, &joined.insns, fresh->insns.items[index]);
	joined.plan.insn_count = joined.insns.count;
	joined.plan.capacity = old->plan.capacity;
	*old = joined;
	return NULL;
}

static FALLIBLE replace_plans(struct bprobe_session *session, const struct probe *probe)
{
	const struct site *site = probe->site;
	struct pinned_probe fresh = describe_probe(&session->arena, &session->compiled, probe);
	bool is_of_first =
		probe->waypoint && site->placement.return_method == RETURN_BY_FIRST_EXITS;
	flag_vec first_exits =
		is_of_first ? list_first_exits(&session->arena, site) : (flag_vec){0};
	size_t count = 0;

	vec_each(old, &session->manifest.probes) {
		if (old->site != fresh.site || old->is_for_entry != fresh.is_for_entry ||
		    old->plan.action == ACTION_FOLLOW)
			continue;
		if (fresh.is_for_entry)
			return check_entry(site, old, &fresh);
		if (!probe->waypoint ||
		    kind_of(old, count < first_exits.count && first_exits.items[count]) ==
			    probe->waypoint->kind)
			TRY(replace_ending(&session->arena, site, old, &fresh));
		count++;
	}
	if (fresh.is_for_entry)
		return check_entry(site, &(struct pinned_probe){0}, &fresh);
	return is_of_first && count != first_exits.count ? has_changed(site) : NULL;
}

struct bprobe_error *bprobe_pinned_filter(struct bprobe_session *session, const char *path,
					  const char *filter)
{
	struct table searches = {0};
	site_vec refiltered = {0};
	struct event *event;

	TRY(open_pinned_event(session, path, &event));
	if (!event)
		return error_hint(error_input("a filter is for one event"), "write %s/EVENT", path);
	event->filter = filter;
	vec_each(site, &event->sites)
		TRY(refilter_site(session, &searches, *site, &refiltered));
	TRY(require_running_kernel(session));
	TRY(compile_sites(&session->arena, &refiltered, session->max_string, &session->compiled));
	vec_each(probe, &session->compiled.probes)
		TRY(replace_plans(session, probe));
	return pinned_commit(session->engine);
}
