/* The changes to a pinned set that take new plans: append and filter. */
#include "api/pinned.h"

#include "base/text.h"
#include "resolve/refilter.h"

static bool is_same_place(const struct site *left, const struct site *right)
{
	/* A module is somewhere else at each load. */
	return left->kind == right->kind && same(left->label, right->label) &&
	       left->file_offset == right->file_offset &&
	       same(left->module ?: "", right->module ?: "") &&
	       (left->module || left->address == right->address);
}

static bool is_same_file(const struct site_origin *left, const struct site_origin *right)
{
	return left->device == right->device && left->inode == right->inode &&
	       left->modified == right->modified;
}

static const char *text_after_place(struct arena *arena, const struct spec *stored)
{
	AUTO_BUFFER struct buffer text = {0};
	struct spec spec;

	if (!succeeded(spec_parse(arena, stored->text, stored->form, &spec)))
		return NULL;
	for (const char *at = spec.text + spec.place.span.end; *at && *at != '#'; at++)
		if (*at > ' ' || *at < 0)
			put_char(&text, *at);
	return buffer_to_arena(&text, arena);
}

static FALLIBLE refuse_duplicate(struct bprobe_session *session, const struct site *site)
{
	const struct description *description = &session->description;
	struct site_origin origin = origin_of(&session->arena, site);

	vec_each(each, &site->event->sites) {
		const struct site *old = *each;

		if (old->index < description->origins.count && is_same_place(old, site) &&
		    is_same_file(&description->origins.items[old->index], &origin) &&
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
	site_vec added = {model->sites.items + first, model->sites.count - first};
	struct layout *layouts = NEW_ARRAY(&session->arena, struct layout, model->sites.count);

	if (!added.count)
		return error_input("there is no spec to append");
	vec_each(site, &added) {
		TRY(refuse_duplicate(session, *site));
		if ((*site)->event->filter && !(*site)->spec->predicate)
			TRY(resolve_with_filter(&session->resolver, model, *site,
						(*site)->event->filter));
	}
	session->compiled.layouts =
		memcpy(layouts, session->compiled.layouts, first * sizeof(*layouts));
	return compile_sites(&session->arena, &added, session->max_string, &session->compiled);
}

struct bprobe_error *bprobe_pinned_append(struct bprobe_session *session, const char *name)
{
	size_t first;

	TRY(open_pinned(session, name, true));
	first = session->model.sites.count;
	TRY(resolve_script(&session->resolver, &session->script, &session->model));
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
	const struct site_origin *origin = &session->description.origins.items[stored->index];
	struct arena *arena = &session->arena;
	const char *key = arena_printf(arena, "%d%s\n%s", stored->has_exits, origin->target ?: "",
				       stored->spec->text);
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

static FALLIBLE refilter_site(struct bprobe_session *session, struct table *searches,
			      const struct site *stored, site_vec *refiltered)
{
	struct site *site;

	session->resolver.via = stored->has_exits ? VIA_RET : VIA_URETPROBE;
	TRY(find_again(session, searches, stored, &site));
	site->index = stored->index;
	site->event = stored->event;
	site->is_raw = stored->is_raw;
	site->moved = stored->moved;
	site->recipe.mark = stored->recipe.mark;
	TRY(resolve_with_filter(&session->resolver, &session->model, site, stored->event->filter));
	if (site->is_raw != stored->is_raw)
		return error_hint(
			error_input("%s was attached without its raw arguments, which this filter "
				    "reads",
				    site->label),
			"use the fields of its format, or append a spec that has this predicate");
	vec_push(&session->arena, refiltered, site);
	return NULL;
}

static bool has_same_ops(const struct pinned_probe *left, const struct pinned_probe *right)
{
	return left->ops.count == right->ops.count &&
	       (!left->ops.count ||
		!memcmp(left->ops.items, right->ops.items, left->ops.count * sizeof(struct op)));
}

/* Calls that are under way have saved their entries already, so what an entry saves must stay. */
static FALLIBLE replace_plan(struct bprobe_session *session, const struct probe *probe)
{
	struct pinned_probe fresh = describe_probe(&session->arena, &session->compiled, probe);
	size_t earlier_exits = probe->exit ? probe->exit - probe->site->exits.items : 0;

	vec_each(old, &session->description.probes) {
		if (old->site != fresh.site || old->is_for_entry != fresh.is_for_entry ||
		    earlier_exits--)
			continue;
		if (fresh.is_for_entry && !has_same_ops(old, &fresh))
			break;
		if (old->plan.fixed_size != fresh.plan.fixed_size)
			return has_changed(probe->site);
		fresh.plan.capacity = old->plan.capacity;
		*old = fresh;
		return NULL;
	}
	return error_hint(
		error_input(
			"this filter needs a value from the entry of %s that the set does not keep",
			probe->site->function),
		"it keeps the arguments in registers, the time, and what the spec itself reads");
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
		TRY(replace_plan(session, probe));
	return pinned_commit(session->engine);
}
