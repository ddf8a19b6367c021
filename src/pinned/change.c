/* Makes, opens and changes a set. Until the switch of banks, nothing that a change does counts. */
#include "pinned/set.h"

#include <bpf/bpf.h>
#include <errno.h>

#include "engine/watch/rebuilds.h"

static struct engine *engine_for_set(const char *name, struct description *description,
				     const struct engine_options *options)
{
	struct engine *engine = engine_new(description->model, description->compiled, options);

	engine->set =
		NEW(&engine->arena, struct pinned_set, .name = arena_strdup(&engine->arena, name),
		    .directory = -1, .reader_lock = -1, .description = description);
	arena_defer(&engine->arena, (void (*)(void *))close_descriptor, &engine->set->directory);
	return engine;
}

struct bprobe_error *pinned_open(const char *name, struct description *description,
				 const struct engine_options *options, bool for_change,
				 struct engine **result)
{
	struct engine *engine = *result = engine_for_set(name, description, options);

	TRY(open_set_directory(name, for_change, &engine->set->directory));
	TRY(open_control(engine));
	TRY(load_description(engine));
	TRY(open_maps(engine));
	report_rebuilds(engine);
	/* The links of a killed append would run the plans of the next one. */
	if (for_change)
		remove_strays(engine);
	return NULL;
}

static bool is_needed(const struct description *description, const struct pinned_link *link)
{
	vec_each(index, &link->probes)
		if (!event_of_probe(description, &description->probes.items[*index])->is_detached)
			return true;
	return false;
}

/* Gives the definitions in tracefs of the links that it drops. */
static string_vec drop_detached(struct arena *arena, struct description *description)
{
	string_vec definitions = {0};
	size_t kept = 0;

	vec_each(link, &description->links) {
		if (is_needed(description, link))
			description->links.items[kept++] = *link;
		else
			note_definition(arena, &definitions, link);
	}
	description->links.count = kept;
	vec_each(probe, &description->probes)
		if (event_of_probe(description, probe)->is_detached)
			probe->ops.count = 0;
	return definitions;
}

static FALLIBLE switch_banks(struct engine *engine)
{
	unsigned old = engine->control->buffer;

	/* A command that was killed after its switch did not wait. */
	TRY(await_buffer(engine, !old));
	TRY(fill_bank(engine, !old, SIZE_MAX));
	TRY(store_description(engine, !old));
	engine->control->site_count = engine->model->sites.count;
	__atomic_store_n(&engine->control->buffer, !old, __ATOMIC_SEQ_CST);
	engine->control->armed = true;
	return NULL;
}

struct bprobe_error *pinned_commit(struct engine *engine)
{
	string_vec definitions = drop_detached(&engine->arena, engine->set->description);

	TRY(watch_modules(engine));
	TRY(pin_maps(engine));
	TRY(switch_banks(engine));
	/* Once the command has returned, no hit goes by the old state any more. */
	TRY(await_buffer(engine, !engine->control->buffer));
	forget_detached_rows(engine);
	remove_strays(engine);
	await_definitions(engine, &definitions);
	return NULL;
}

static void describe_new_probes(struct engine *engine)
{
	struct description *description = engine->set->description;
	struct arena *arena = &engine->arena;

	while (description->origins.count < engine->model->sites.count)
		vec_push(arena, &description->origins,
			 origin_of(arena, engine->model->sites.items[description->origins.count]));
	vec_each(probe, &description->compiled->probes) {
		probe->route = description->probes.count;
		vec_push(arena, &description->probes,
			 describe_probe(arena, engine->compiled, probe));
	}
}

static FALLIBLE pin_attachment(struct engine *engine, const struct attachment *attachment)
{
	struct pinned_link link = {.mechanism = attachment->mechanism,
				   .definition = attachment->definition,
				   .missed_before = attachment->missed_before};
	struct arena *arena = &engine->arena;
	struct bpf_link_info info = {0};

	if (bpf_obj_get_info_by_fd(attachment->fd, &info, &(uint32_t){sizeof(info)}))
		return error_system(errno, "cannot identify a BPF link");
	link.id = info.id;
	link.program_id = info.prog_id;
	vec_each(probe, &attachment->probes)
		vec_push(arena, &link.probes, (*probe)->route);
	vec_push(arena, &engine->set->description->links, link);
	TRY(pin(engine->set->directory, program_pin(arena, link.program_id), attachment->program));
	return pin(engine->set->directory, link_pin(arena, link.id), attachment->fd);
}

static FALLIBLE attach_and_switch(struct engine *engine, size_t first_new)
{
	TRY(load_units(engine));
	if (!first_new)
		TRY(watch_targets(engine));
	/* The old probes get what they have already. The new ones are off, but keep entries. */
	TRY(fill_bank(engine, engine->control->buffer, first_new));
	TRY(attach_units(engine));
	TRY(pin_maps(engine));
	vec_each(attachment, &engine->attachments)
		TRY(pin_attachment(engine, attachment));
	return switch_banks(engine);
}

struct bprobe_error *pinned_add(struct engine *engine)
{
	struct description *description = engine->set->description;
	size_t first_new = description->probes.count, old_links = description->links.count;
	struct bprobe_error *error;

	fit_to_model(engine);
	describe_new_probes(engine);
	error = attach_and_switch(engine, first_new);
	vec_each(attachment, &engine->attachments)
		close_descriptor(&attachment->fd);
	engine->attachments.count = 0;
	if (error && first_new) {
		description->links.count = old_links;
		remove_strays(engine);
		sweep_definitions(engine);
	}
	return error;
}

struct bprobe_error *pinned_create(const char *name, struct description *description,
				   const struct engine_options *options, struct engine **result)
{
	struct engine *engine = *result = engine_for_set(name, description, options);
	struct bprobe_error *error;

	TRY(make_set_directory(name, options->notices, &engine->set->directory));
	engine->room = room_for_growth(engine);
	engine->ring.size = options->ring_size;
	error = store_version(engine->set) ?: pinned_add(engine) ?: open_maps(engine);
	if (error) {
		remove_all_pins(engine, engine->set->directory);
		remove_set_directory(name);
	}
	close_descriptor(&engine->set->directory);
	return error;
}
