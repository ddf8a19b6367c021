/* A set's maps by the names of their pins, among them its version and its manifests. */
#include <bpf/bpf.h>
#include <errno.h>
#include <sys/param.h>
#include <zlib.h>

#include "base/mapping.h"
#include "engine/attach/refusal.h"
#include "engine/engine.h"
#include "pinned/set.h"

#define PAGE_BYTES 4096

/* Starts a manifest's map, whose values are pages of the archive. */
struct envelope {
	uint32_t size, checksum;
};

static void name_aggregation_maps(struct arena *arena, struct maps *maps, named_map_vec *named)
{
	for (size_t index = 0; index < maps->aggregation_count; index++) {
		struct aggregation_maps *aggregation = &maps->aggregations[index];

		vec_push(
			arena, named,
			{.name = arena_printf(arena, "rows_%zu", index), .map = aggregation->rows});
		vec_push(arena, named,
			 {.name = arena_printf(arena, "buckets_%zu", index),
			  .map = aggregation->buckets});
		vec_push(arena, named,
			 {.name = arena_printf(arena, "texts_%zu", index),
			  .map = aggregation->chunks});
	}
}

named_map_vec maps_of_set(struct arena *arena, struct engine *engine)
{
	struct maps *maps = &engine->maps;
	const struct named_map common[] = {
		{.name = "control", .map = &maps->control},
		{.name = "counters", .map = &maps->counters},
		{.name = "traced", .map = &maps->traced},
		{.name = "plans", .map = &maps->plans},
		{.name = "ops", .map = &maps->insns},
		{.name = "patterns", .map = &maps->patterns},
		{.name = "ring", .map = &maps->ring},
		{.name = "updating", .map = &maps->updating},
		{.name = "lanes", .map = &maps->lanes},
		{.name = "module_symbols", .map = &maps->module_symbols},
		{.name = "module_log", .map = &maps->module_log},
		{.name = "files", .map = &maps->files},
		{.name = "unwind", .map = &maps->unwind},
		{.name = "python_texts", .map = &maps->python_texts},
		{.name = "identity", .map = &maps->identity},
		{.name = "identify", .map = &maps->identify},
		{.name = "delivered", .map = &set_of(engine)->delivered_map},
	};
	named_map_vec named = {0};

	for (size_t index = 0; index < COUNT_OF(common); index++)
		vec_push(arena, &named, common[index]);
	name_aggregation_maps(arena, maps, &named);
	for (size_t index = 0; index < maps->mark_count; index++) {
		vec_push(arena, &named,
			 {.name = arena_printf(arena, "marks_%zu", index),
			  .map = &maps->marks[index].records});
		vec_push(arena, &named,
			 {.name = arena_printf(arena, "tops_%zu", index),
			  .map = &maps->marks[index].tops});
	}
	vec_each(entry_map, &maps->entries)
		vec_push(arena, &named,
			 {.name = arena_printf(arena, "entries_%zu", entry_map->record_size),
			  .map = &entry_map->map});
	return named;
}

static int create_array(const char *name, size_t value_size, size_t entries, uint32_t flags)
{
	LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = flags);

	return bpf_map_create(BPF_MAP_TYPE_ARRAY, name, sizeof(uint32_t), value_size, entries,
			      &options);
}

struct bprobe_error *pin_maps(struct engine *engine)
{
	struct pinned_set *set = set_of(engine);
	named_map_vec maps = maps_of_set(&engine->arena, engine);

	if (!set->delivered_map) {
		int fd = create_array("bprobe_read", sizeof(uint64_t), engine->room.events,
				      BPF_F_MMAPABLE);

		if (fd < 0)
			return explain_load_failure(errno);
		set->delivered_map = arena_own_descriptor(&engine->arena, fd);
	}
	/* Pin these links before the module log, whose pin says that the watch is complete. */
	for (size_t index = 0; index < COUNT_OF(engine->modules.links); index++)
		if (engine->modules.links[index])
			TRY(pin(set->directory, module_link_pin(index),
				engine->modules.links[index]));
	set->manifest->entry_sizes.count = 0;
	vec_each(entry_map, &engine->maps.entries)
		vec_push(&engine->arena, &set->manifest->entry_sizes, entry_map->record_size);
	vec_each(each, &maps)
		if (*each->map)
			TRY(pin(set->directory, each->name, *each->map));
	return NULL;
}

/* All zero if there is no such map. */
static struct bpf_map_info info_of(int map)
{
	struct bpf_map_info info = {0};

	bpf_obj_get_info_by_fd(map, &info, &(uint32_t){sizeof(info)});
	return info;
}

static size_t entries_of(int map)
{
	return info_of(map).max_entries;
}

static FALLIBLE unusable(const struct pinned_set *set, const char *why)
{
	return error_hint(error_system(0, "the pinned set '%s' %s", set->name, why),
			  "`bprobe detach %s` removes it", set->name);
}

static FALLIBLE cannot_open(const struct pinned_set *set, int code)
{
	return code == ENOENT
		       ? unusable(set,
				  "is incomplete: a command was killed while making or removing it")
		       : explain_load_failure(code);
}

static void open_map(struct engine *engine, const char *name, shared_map *map)
{
	int fd = *map ? -1 : open_pin(set_of(engine)->directory, name);

	if (fd >= 0)
		*map = arena_own_descriptor(&engine->arena, fd);
}

struct bprobe_error *open_maps(struct engine *engine)
{
	struct pinned_set *set = set_of(engine);
	const struct maps *own = &engine->maps;
	named_map_vec maps;

	while (own->entries.count < set->manifest->entry_sizes.count)
		vec_push(&engine->arena, &engine->maps.entries,
			 {.record_size = set->manifest->entry_sizes.items[own->entries.count]});
	maps = maps_of_set(&engine->arena, engine);
	vec_each(each, &maps)
		open_map(engine, each->name, each->map);
	engine->room = (struct room){.events = entries_of(set->delivered_map),
				     .plans = entries_of(own->plans),
				     .insns = entries_of(own->insns),
				     .patterns = entries_of(own->patterns)};
	engine->has_old_maps = info_of(own->counters).type == BPF_MAP_TYPE_PERCPU_ARRAY;
	engine->ring.size = entries_of(own->ring);
	set->delivered = set->delivered
				 ?: map_shared(&engine->arena, set->delivered_map, 0,
					       engine->room.events * sizeof(uint64_t), true);
	if (!set->delivered || !own->counters || !own->ring || !own->updating || !own->plans ||
	    !own->insns || !own->patterns)
		return unusable(set, "has lost some of its maps");
	return NULL;
}

/* One 32-bit number in a map of its own: the only thing that every release agrees on. */
struct bprobe_error *store_version(const struct pinned_set *set)
{
	AUTO_CLOSE int map = open_pin(set->directory, "version");
	bool is_new = map < 0;

	if (is_new)
		map = create_array("bprobe_version", sizeof(uint32_t), 1, 0);
	if (map < 0 ||
	    bpf_map_update_elem(map, &(uint32_t){0}, &(uint32_t){MANIFEST_VERSION}, BPF_ANY))
		return explain_load_failure(errno);
	return is_new ? pin(set->directory, "version", map) : NULL;
}

struct bprobe_error *open_control(struct engine *engine)
{
	AUTO_CLOSE int map = open_pin(set_of(engine)->directory, "version");
	uint32_t version = 0;

	if (map < 0 || bpf_map_lookup_elem(map, &(uint32_t){0}, &version))
		return cannot_open(set_of(engine), errno);
	if (!version || version > MANIFEST_VERSION)
		return unusable(
			set_of(engine),
			arena_printf(
				&engine->arena,
				"has format version %u, and this bprobe knows only those up to %d",
				version, MANIFEST_VERSION));
	open_map(engine, "control", &engine->maps.control);
	if (!engine->maps.control)
		return cannot_open(set_of(engine), errno);
	TRY(map_control(engine));
	return engine->control->armed ? NULL : cannot_open(set_of(engine), ENOENT);
}

static const char *manifest_pin(unsigned generation)
{
	return generation ? "description_1" : "description_0";
}

static FALLIBLE store_pages(const struct pinned_set *set, unsigned generation, struct buffer *bytes)
{
	uint32_t pages = howmany(bytes->length, PAGE_BYTES);
	AUTO_CLOSE int map = create_array("bprobe_set", PAGE_BYTES, pages, 0);

	put_repeated(bytes, 0, PAGE_BYTES);
	for (uint32_t page = 0; page < pages; page++)
		if (map < 0 ||
		    bpf_map_update_elem(map, &page, bytes->bytes + (size_t)page * PAGE_BYTES,
					BPF_ANY))
			return error_system(errno, "cannot store the set's description");
	bpf_map_freeze(map);
	unlinkat(set->directory, manifest_pin(generation), 0);
	return pin(set->directory, manifest_pin(generation), map);
}

struct bprobe_error *store_manifest(struct engine *engine, unsigned generation)
{
	AUTO_BUFFER struct buffer bytes = {0};
	struct archive archive = {0};
	struct envelope envelope;

	/* An older release must refuse the set before it can meet this manifest. */
	TRY(store_version(set_of(engine)));
	archive_manifest(&archive, set_of(engine)->manifest);
	envelope = (struct envelope){
		.size = archive.stored.length,
		.checksum = crc32_z(0, (const Bytef *)archive.stored.bytes, archive.stored.length)};
	put_bytes(&bytes, &envelope, sizeof(envelope));
	put_bytes(&bytes, archive.stored.bytes, archive.stored.length);
	buffer_release(&archive.stored);
	return store_pages(set_of(engine), generation, &bytes);
}

struct bprobe_error *load_manifest(struct engine *engine)
{
	struct manifest *manifest = set_of(engine)->manifest;
	AUTO_CLOSE int map =
		open_pin(set_of(engine)->directory, manifest_pin(engine->control->buffer));
	size_t pages = map < 0 ? 0 : entries_of(map);
	AUTO_FREE struct envelope *envelope = checked_realloc(NULL, (pages + 1) * PAGE_BYTES);
	struct archive archive = {.arena = &engine->arena, .at = (const uint8_t *)(envelope + 1)};

	if (!pages)
		return cannot_open(set_of(engine), errno);
	for (uint32_t page = 0; page < pages; page++)
		if (bpf_map_lookup_elem(map, &page, (char *)envelope + (size_t)page * PAGE_BYTES))
			return cannot_open(set_of(engine), errno);
	if (envelope->size > pages * PAGE_BYTES - sizeof(*envelope) ||
	    crc32_z(0, archive.at, envelope->size) != envelope->checksum)
		return unusable(set_of(engine), "has a damaged description");
	archive.end = archive.at + envelope->size;
	archive_manifest(&archive, manifest);
	fit_to_model(engine);
	return archive.is_damaged ? unusable(set_of(engine), "has a damaged description") : NULL;
}
