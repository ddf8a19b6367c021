/* Reads a set that others may be changing. A reader holds no link, so it never keeps a probe in. */
#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>

#include "engine/engine.h"
#include "engine/read/entries.h"
#include "engine/read/misses.h"
#include "pinned/set.h"

struct bprobe_error *pinned_start_reading(struct engine *engine)
{
	struct pinned_set *set = set_of(engine);

	mkdirat(set->directory, "reader", 0700);
	set->reader_lock = openat(set->directory, "reader", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (set->reader_lock < 0)
		return error_system(errno, "cannot read the set '%s'", set->name);
	arena_own_descriptor(&engine->arena, set->reader_lock);
	flock(set->directory, LOCK_UN);
	sweep_entries(engine);
	return watch_ring(engine);
}

struct bprobe_error *pinned_refresh(struct engine *engine)
{
	struct manifest *manifest = set_of(engine)->manifest;
	struct bprobe_error *error = NULL;

	if (engine->control->site_count > engine->model->sites.count &&
	    !flock(set_of(engine)->directory, LOCK_SH | LOCK_NB)) {
		error = engine->control->armed ? load_manifest(engine) ?: open_maps(engine) : NULL;
		/* An append that was killed can have announced sites that never came. */
		engine->control->site_count = manifest->model->sites.count;
		flock(set_of(engine)->directory, LOCK_UN);
	}
	return error ?: engine->mappings ? NULL : keep_spaces(engine);
}

uint64_t *pinned_delivered(const struct engine *engine)
{
	return set_of(engine)->delivered;
}

bool pinned_take_ring(const struct engine *engine)
{
	return !flock(set_of(engine)->reader_lock, LOCK_EX | LOCK_NB);
}

void pinned_yield_ring(const struct engine *engine)
{
	flock(set_of(engine)->reader_lock, LOCK_UN);
}

static void rebuild_link(struct engine *view, const struct pinned_link *link, struct table *groups)
{
	const struct manifest *manifest = set_of(view)->manifest;
	struct arena *arena = &view->arena;
	struct load_group **group = (struct load_group **)table_slot(
		arena, groups, &link->program_id, sizeof(link->program_id));
	struct attachment attachment = {.fd = -1,
					.mechanism = link->mechanism,
					.dynamic_event = link->dynamic_event,
					.missed_before = link->missed_before};
	bool in_kernel = false;

	*group = *group ?: *vec_push(arena, &view->groups, NEW_ARRAY(arena, struct load_group, 1));
	vec_each(index, &link->probes) {
		const struct pinned_probe *pinned = &manifest->probes.items[*index];
		struct site *site = view->model->sites.items[pinned->site];
		const struct probe *probe = NEW(arena, struct probe, .site = site,
						.is_for_entry = pinned->is_for_entry);

		vec_push(arena, &attachment.probes, probe);
		vec_push(arena, &(*group)->probes, probe);
		in_kernel |= !is_user_site(site);
	}
	if (in_kernel && !link->dynamic_event)
		attachment.fd = open_pin(set_of(view)->directory, link_pin(arena, link->id));
	if (in_kernel && !(*group)->programs[0])
		(*group)->programs[0] =
			arena_own_descriptor(arena, open_pin(set_of(view)->directory,
							     program_pin(arena, link->program_id)));
	arena_own_descriptor(arena, attachment.fd);
	vec_push(arena, &view->attachments, attachment);
}

static void count_sites(const struct engine *view)
{
	AUTO_FREE bool *is_counted = calloc(view->model->sites.count + 1, sizeof(bool));

	for (size_t index = 0; index < view->model->events.count; index++)
		view->kernel_counts[index].sites = 0;
	vec_each(attachment, &view->attachments) {
		vec_each(probe, &attachment->probes) {
			const struct site *site = (*probe)->site;

			view->kernel_counts[site->event->index].sites +=
				!is_counted[site->index] && !site->event->is_detached;
			is_counted[site->index] = true;
		}
	}
}

/* Collects the kernel's counts through a temporary engine that holds the set's links. */
void collect_pinned_counts(struct engine *engine)
{
	struct engine view = {.model = engine->model,
			      .options = engine->options,
			      .kernel_counts = engine->kernel_counts,
			      .client = engine->client};
	struct table groups = {0};

	vec_each(link, &set_of(engine)->manifest->links)
		rebuild_link(&view, link, &groups);
	collect_kernel_counts(&view);
	count_sites(&view);
	arena_release(&view.arena);
}
