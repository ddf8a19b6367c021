/* Unpins objects. The kernel frees them some time later, and a command waits for that. */
#include <bpf/bpf.h>
#include <fcntl.h>

#include "base/file.h"
#include "base/text.h"
#include "engine/attach/dynamic_events.h"
#include "engine/engine.h"
#include "engine/read/dump.h"
#include "pinned/set.h"

#define POLL_MICROSECONDS 10000
#define SWEEP_MICROSECONDS 50000
/* Another process can hold an object for as long as it likes, so the waits have limits. */
#define LINK_PATIENCE 30000000000
#define OBJECT_PATIENCE 2000000000
#define DYNAMIC_EVENT_PATIENCE 200000000

typedef int id_finder(uint32_t after, uint32_t *next);

struct leaving {
	id_finder *find;
	uint32_t id;
};

struct removal {
	struct arena arena;
	int directory;
	VEC(struct leaving) links, others;
};

/* The information on a link, a program and a map all starts with a type and an id. */
static uint32_t id_of_pin(int directory, const char *name)
{
	AUTO_CLOSE int fd = open_pin(directory, name);
	uint32_t info[2] = {0};

	return fd < 0 || bpf_obj_get_info_by_fd(fd, info, &(uint32_t){sizeof(info)}) ? 0 : info[1];
}

static void unpin(struct removal *removal, const char *name)
{
	uint32_t id = id_of_pin(removal->directory, name);

	if (starts_with(name, "link_"))
		vec_push(&removal->arena, &removal->links,
			 {.find = bpf_link_get_next_id, .id = id});
	else
		vec_push(&removal->arena, &removal->others,
			 {.find = starts_with(name, "program_") ? bpf_prog_get_next_id
								: bpf_map_get_next_id,
			  .id = id});
	if (unlinkat(removal->directory, name, 0))
		unlinkat(removal->directory, name, AT_REMOVEDIR);
}

static void await_gone(const struct leaving *leaving, uint64_t deadline)
{
	uint32_t next;

	while (leaving->id && !leaving->find(leaving->id - 1, &next) && next == leaving->id &&
	       monotonic_time() < deadline)
		usleep(POLL_MICROSECONDS);
}

/* A link loses its id before its probe is taken out; its program goes only after that. */
static void finish_removal(struct engine *engine, struct removal *removal)
{
	uint64_t deadline;

	vec_each(link, &removal->links)
		await_gone(link, monotonic_time() + LINK_PATIENCE);
	deadline = monotonic_time() + (engine->groups.count ? 0 : LINK_PATIENCE);
	vec_each(other, &removal->others)
		if (other->find == bpf_prog_get_next_id)
			await_gone(other, deadline);
	deadline = monotonic_time() + (engine->groups.count ? 0 : OBJECT_PATIENCE);
	vec_each(other, &removal->others)
		await_gone(other, deadline);
	if (removal->links.count)
		sweep_dynamic_events(engine);
	arena_release(&removal->arena);
}

void note_dynamic_event(struct arena *arena, string_vec *names, const struct pinned_link *link)
{
	if (link->dynamic_event)
		vec_push(arena, names, arena_strdup(arena, link->dynamic_event));
}

static bool is_any_defined(const struct engine *engine, const string_vec *names)
{
	AUTO_ARENA struct arena arena = {0};
	const char *text = engine->tracefs
				   ? read_file_at(&arena, engine->tracefs, "kprobe_events", NULL)
				   : NULL;

	vec_each(name, names)
		if (text && strstr(text, *name))
			return true;
	return false;
}

/*
 * A link's perf event is freed after its program, and until then tracefs keeps the dynamic event.
 */
void await_dynamic_events(struct engine *engine, const string_vec *names)
{
	uint64_t deadline =
		monotonic_time() + OBJECT_PATIENCE + names->count * DYNAMIC_EVENT_PATIENCE;
	const struct engine_options *options = engine->options;

	/* Silence the notices, since the first sweep has given them all. */
	engine->options = &(struct engine_options){.notices = &(struct notices){0}};
	while (is_any_defined(engine, names) && monotonic_time() < deadline) {
		usleep(SWEEP_MICROSECONDS);
		sweep_dynamic_events(engine);
	}
	engine->options = options;
}

static struct table wanted_pins(struct arena *arena, struct engine *engine)
{
	static const char *const fixed[] = {"version", "description_0", "description_1", "reader"};
	named_map_vec maps = maps_of_set(arena, engine);
	struct table wanted = {0};

	for (size_t index = 0; index < COUNT_OF(fixed); index++)
		*table_name_slot(arena, &wanted, fixed[index]) = engine;
	for (size_t index = 0; engine->maps.module_log && index < COUNT_OF(engine->modules.links);
	     index++)
		*table_name_slot(arena, &wanted, module_link_pin(index)) = engine;
	vec_each(map, &maps)
		*table_name_slot(arena, &wanted, map->name) = engine;
	vec_each(link, &set_of(engine)->manifest->links) {
		const char *names[] = {link_pin(arena, link->id),
				       program_pin(arena, link->program_id)};

		*table_name_slot(arena, &wanted, names[0]) = engine;
		*table_name_slot(arena, &wanted, names[1]) = engine;
	}
	return wanted;
}

void remove_strays(struct engine *engine)
{
	struct removal removal = {.directory = set_of(engine)->directory};
	struct table wanted = wanted_pins(&removal.arena, engine);
	string_vec names = list_directory(&removal.arena, removal.directory);

	vec_each(name, &names)
		if (!table_get_name(&wanted, *name))
			unpin(&removal, *name);
	finish_removal(engine, &removal);
}

void remove_all_pins(struct engine *engine, int directory)
{
	struct removal removal = {.directory = directory};
	string_vec names = list_directory(&removal.arena, directory);

	vec_each(name, &names)
		unpin(&removal, *name);
	finish_removal(engine, &removal);
}

/*
 * Stops all sites at one instant, tells the readers, and returns the set's dynamic events. Another
 * version's maps are left alone.
 */
static string_vec disarm_set(struct arena *arena, const char *name, int directory)
{
	struct model model = {0};
	struct compiled compiled = {0};
	struct manifest manifest = {.model = &model, .compiled = &compiled};
	struct engine *engine = engine_new(&model, NULL, NULL);
	string_vec dynamic_events = {0};

	engine->mode = PINNED_MODE;
	engine->client =
		&(struct pinned_set){.name = name, .directory = directory, .manifest = &manifest};
	if (succeeded(open_control(engine))) {
		engine->control->armed = false;
		if (succeeded(load_manifest(engine)))
			vec_each(link, &manifest.links)
				note_dynamic_event(arena, &dynamic_events, link);
	}
	engine_destroy(engine);
	return dynamic_events;
}

struct bprobe_error *pinned_remove(const char *name, const struct notices *notices)
{
	const struct engine_options options = {.notices = notices};
	struct engine remover = {.options = &options};
	AUTO_CLOSE int directory = -1;
	string_vec dynamic_events;

	TRY(open_set_directory(name, true, &directory));
	dynamic_events = disarm_set(&remover.arena, name, directory);
	remove_all_pins(&remover, directory);
	/* A killed command may have defined a probe that it never linked. */
	sweep_dynamic_events(&remover);
	await_dynamic_events(&remover, &dynamic_events);
	remove_set_directory(name);
	arena_release(&remover.arena);
	return NULL;
}

static void forget_rows(int rows, const struct event *event)
{
	AUTO_ARENA struct arena arena = {0};
	struct map_dump dump;

	if (!succeeded(dump_map(&arena, rows, false, &dump)))
		return;
	for (size_t index = 0; index < dump.count; index++) {
		const struct key_header *key = (const void *)(dump.keys + index * dump.key_size);

		if (key->event == event->index)
			bpf_map_delete_elem(rows, key);
	}
}

void forget_detached_rows(const struct engine *engine)
{
	vec_each(aggregation, &engine->model->aggregations)
		vec_each(event, &(*aggregation)->events)
			if ((*event)->is_detached)
				forget_rows(
					engine->maps.aggregations[(*aggregation)->index].rows[0],
					*event);
}
