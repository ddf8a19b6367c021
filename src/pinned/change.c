/* Makes, opens and changes a set. A change has no effect until the generations switch. */
#include <bpf/bpf.h>
#include <errno.h>

#include "engine/attach/attach.h"
#include "engine/attach/dynamic_events.h"
#include "engine/engine.h"
#include "engine/read/maps.h"
#include "engine/targets.h"
#include "engine/watch/modules.h"
#include "engine/watch/rebuilds.h"
#include "pinned/set.h"

static struct engine *engine_for_set(const char *name, struct manifest *manifest,
				     const struct engine_options *options)
{
	struct engine *engine = engine_new(manifest->model, manifest->compiled, options);

	engine->mode = PINNED_MODE;
	engine->collect_counts = collect_pinned_counts;
	engine->client =
		NEW(&engine->arena, struct pinned_set, .name = arena_strdup(&engine->arena, name),
		    .directory = -1, .reader_lock = -1, .manifest = manifest);
	arena_defer(&engine->arena, (void (*)(void *))close_descriptor, &set_of(engine)->directory);
	return engine;
}

struct bprobe_error *pinned_open(const char *name, struct manifest *manifest,
				 const struct engine_options *options, bool for_change,
				 struct engine **result)
{
	struct engine *engine = *result = engine_for_set(name, manifest, options);

	TRY(open_set_directory(name, for_change, &set_of(engine)->directory));
	TRY(open_control(engine));
	TRY(load_manifest(engine));
	TRY(open_maps(engine));
	report_rebuilds(engine);
	/* Links left by a killed append would run the plans of the next append. */
	if (for_change)
		remove_strays(engine);
	return NULL;
}

static bool is_needed(const struct manifest *manifest, const struct pinned_link *link)
{
	vec_each(index, &link->probes)
		if (!event_of_probe(manifest, &manifest->probes.items[*index])->is_detached)
			return true;
	return false;
}

/* Drops the links that are no longer needed, and returns their dynamic events. */
static string_vec drop_detached(struct arena *arena, struct manifest *manifest)
{
	string_vec dynamic_events = {0};
	size_t kept = 0;

	vec_each(link, &manifest->links) {
		if (is_needed(manifest, link))
			manifest->links.items[kept++] = *link;
		else
			note_dynamic_event(arena, &dynamic_events, link);
	}
	manifest->links.count = kept;
	vec_each(probe, &manifest->probes)
		if (event_of_probe(manifest, probe)->is_detached)
			probe->insns.count = 0;
	return dynamic_events;
}

static FALLIBLE switch_generations(struct engine *engine)
{
	unsigned old = engine->control->buffer;

	/* Wait for hits in the idle generation: a command killed after its switch did not. */
	TRY(await_buffer(engine, !old));
	TRY(fill_generation(engine, !old, SIZE_MAX));
	TRY(store_manifest(engine, !old));
	engine->control->site_count = engine->model->sites.count;
	__atomic_store_n(&engine->control->buffer, !old, __ATOMIC_SEQ_CST);
	engine->control->armed = true;
	return NULL;
}

struct bprobe_error *pinned_commit(struct engine *engine)
{
	string_vec dynamic_events = drop_detached(&engine->arena, set_of(engine)->manifest);

	TRY(watch_modules(engine));
	TRY(pin_maps(engine));
	TRY(switch_generations(engine));
	/* Once the command has returned, no hit goes by the old state any more. */
	TRY(await_buffer(engine, !engine->control->buffer));
	forget_detached_rows(engine);
	remove_strays(engine);
	await_dynamic_events(engine, &dynamic_events);
	return NULL;
}

static void describe_new_probes(struct engine *engine)
{
	struct manifest *manifest = set_of(engine)->manifest;
	struct arena *arena = &engine->arena;

	while (manifest->origins.count < engine->model->sites.count)
		vec_push(arena, &manifest->origins,
			 origin_of(arena, engine->model->sites.items[manifest->origins.count]));
	vec_each(probe, &manifest->compiled->probes) {
		probe->route = manifest->probes.count;
		vec_push(arena, &manifest->probes, describe_probe(arena, engine->compiled, probe));
	}
}

static FALLIBLE pin_attachment(struct engine *engine, const struct attachment *attachment)
{
	struct pinned_link link = {.mechanism = attachment->mechanism,
				   .dynamic_event = attachment->dynamic_event,
				   .missed_before = attachment->missed_before};
	struct arena *arena = &engine->arena;
	struct bpf_link_info info = {0};

	if (bpf_obj_get_info_by_fd(attachment->fd, &info, &(uint32_t){sizeof(info)}))
		return error_system(errno, "cannot identify a BPF link");
	link.id = info.id;
	link.program_id = info.prog_id;
	vec_each(probe, &attachment->probes)
		vec_push(arena, &link.probes, (*probe)->route);
	vec_push(arena, &set_of(engine)->manifest->links, link);
	TRY(pin(set_of(engine)->directory, program_pin(arena, link.program_id),
		attachment->program));
	return pin(set_of(engine)->directory, link_pin(arena, link.id), attachment->fd);
}

static FALLIBLE attach_and_switch(struct engine *engine, size_t first_new)
{
	TRY(load_groups(engine));
	if (!first_new)
		TRY(watch_targets(engine));
	/* The old probes keep their plans. The new ones are off, but already save entries. */
	TRY(fill_generation(engine, engine->control->buffer, first_new));
	TRY(attach_groups(engine));
	TRY(pin_maps(engine));
	vec_each(attachment, &engine->attachments)
		TRY(pin_attachment(engine, attachment));
	return switch_generations(engine);
}

struct bprobe_error *pinned_add(struct engine *engine)
{
	struct manifest *manifest = set_of(engine)->manifest;
	size_t first_new = manifest->probes.count, old_links = manifest->links.count;
	struct bprobe_error *error;

	fit_to_model(engine);
	describe_new_probes(engine);
	error = attach_and_switch(engine, first_new);
	vec_each(attachment, &engine->attachments)
		close_descriptor(&attachment->fd);
	engine->attachments.count = 0;
	if (error && first_new) {
		manifest->links.count = old_links;
		remove_strays(engine);
		sweep_dynamic_events(engine);
	}
	return error;
}

struct bprobe_error *pinned_create(const char *name, struct manifest *manifest,
				   const struct engine_options *options, struct engine **result)
{
	struct engine *engine = *result = engine_for_set(name, manifest, options);
	struct bprobe_error *error;

	TRY(make_set_directory(name, options->notices, &set_of(engine)->directory));
	engine->room = room_for_growth(engine);
	engine->ring.size = options->ring_size;
	error = store_version(set_of(engine)) ?: pinned_add(engine) ?: open_maps(engine);
	if (error) {
		remove_all_pins(engine, set_of(engine)->directory);
		remove_set_directory(name);
	}
	close_descriptor(&set_of(engine)->directory);
	return error;
}
