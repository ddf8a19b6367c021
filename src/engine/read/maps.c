/* Reads back the maps whose size depends on the plans. */
#include "engine/internal.h"

#include <bpf/bpf.h>

#include <bpf/libbpf.h>
#include <errno.h>

#include <signal.h>

#define BATCH_BYTES (1 << 20)
/* A map with fewer entries than this is left alone. */
#define SWEPT_FROM 1024

struct bprobe_error *dump_map(struct arena *arena, int map, bool and_clear, struct map_dump *dump)
{
	AUTO_BUFFER struct buffer keys = {0}, values = {0};
	struct bpf_map_info info = {0};
	uint32_t info_size = sizeof(info), position, batch;
	int result = 0;

	*dump = (struct map_dump){0};
	if (!map)
		return NULL;
	if (bpf_obj_get_info_by_fd(map, &info, &info_size))
		return error_system(errno, "cannot read a BPF map");
	/* A batch has to hold a whole chain of the hash map. */
	batch = BATCH_BYTES / (info.key_size + info.value_size) + 64;
	for (bool is_first = true; !result; is_first = false) {
		uint32_t count = batch;

		result = (and_clear ? bpf_map_lookup_and_delete_batch : bpf_map_lookup_batch)(
			map, is_first ? NULL : &position, &position,
			buffer_room(&keys, (size_t)batch * info.key_size),
			buffer_room(&values, (size_t)batch * info.value_size), &count, NULL);
		if (result && errno != ENOENT)
			return error_system(errno, "cannot read the BPF map %s", info.name);
		keys.length += (size_t)count * info.key_size;
		values.length += (size_t)count * info.value_size;
	}
	*dump = (struct map_dump){.count = keys.length / info.key_size,
				  .key_size = info.key_size,
				  .value_size = info.value_size,
				  .keys = arena_copy(arena, keys.bytes, keys.length),
				  .values = arena_copy(arena, values.bytes, values.length)};
	return NULL;
}

/*
 * While a system call reads or changes a map's values, the kernel skips the kprobe programs of that
 * CPU, and of all tasks on it if the caller is preempted meanwhile. Asking for keys costs no hit.
 */
void list_keys(int map, size_t key_size, size_t most, struct buffer *keys)
{
	for (size_t count = 0; count < most; count++, keys->length += key_size) {
		char *next = buffer_room(keys, key_size);

		if (bpf_map_get_next_key(map, count ? next - key_size : NULL, next))
			return;
	}
}

/* Waits until every hit that took the old buffer has finished with it. */
struct bprobe_error *await_buffer(const struct engine *engine, unsigned old)
{
	int cpus = libbpf_num_possible_cpus();
	AUTO_FREE uint64_t *users = checked_realloc(NULL, cpus * sizeof(*users));
	uint32_t zero = 0;

	for (int cpu = 0; cpu < cpus;) {
		if (bpf_map_lookup_elem(engine->maps.updating, &zero, users))
			return error_system(errno, "cannot read a BPF map");
		while (cpu < cpus && !(uint32_t)(users[cpu] >> 32 * old))
			cpu++;
		if (cpu < cpus)
			usleep(50);
	}
	return NULL;
}

struct bprobe_error *engine_take_aggregates(struct engine *engine, struct arena *arena,
					    struct aggregation_dump *dumps)
{
	/* A pinned set goes on counting. */
	bool clears = !engine->set;
	unsigned buffer = engine->control && clears ? engine->control->buffer : 0;

	if (!engine->is_detached && clears) {
		if (!engine->options->has_intervals)
			return error_input(
				"without intervals, aggregates are read after the detach");
		if (!engine->maps.updating)
			return NULL;
		__atomic_store_n(&engine->control->buffer, !buffer, __ATOMIC_SEQ_CST);
		TRY(await_buffer(engine, buffer));
	}
	for (size_t index = 0; index < engine->model->aggregations.count; index++) {
		const struct aggregation_maps *maps = &engine->maps.aggregations[index];

		TRY(dump_map(arena, maps->rows[buffer], clears, &dumps[index].rows));
		TRY(dump_map(arena, maps->buckets[buffer], clears, &dumps[index].buckets));
		TRY(dump_map(arena, maps->chunks[buffer], clears, &dumps[index].chunks));
	}
	read_mappings(engine);
	return NULL;
}

size_t mark_index(const struct model *model, const struct mark *mark)
{
	size_t index = 0;

	while (model->marks.items[index] != mark)
		index++;
	return index;
}

struct bprobe_error *engine_read_marks(struct engine *engine, struct arena *arena,
				       const struct mark *mark, struct map_dump *dump)
{
	read_mappings(engine);
	return dump_map(arena, engine->maps.marks[mark_index(engine->model, mark)], false, dump);
}

/* A call that is paired by its frame can outlive the thread that made it. */
static bool is_over(const struct model *model, const struct record_header *header, pid_t forgotten)
{
	const struct site *site =
		header->site < model->sites.count ? model->sites.items[header->site] : NULL;
	pid_t owner = (pid_t)(!site || has_waypoints(site) ? header->pid : header->tid);

	if (forgotten)
		return (pid_t)header->pid == forgotten && site && site->kind == SITE_USER;
	return owner && kill(owner, 0) && errno == ESRCH;
}

static bool is_filling_up(int entries)
{
	AUTO_BUFFER struct buffer keys = {0};

	list_keys(entries, ENTRY_KEY_SIZE, SWEPT_FROM, &keys);
	return keys.length == SWEPT_FROM * ENTRY_KEY_SIZE;
}

static void remove_entries(struct engine *engine, pid_t forgotten)
{
	vec_each(entry_map, &engine->maps.entries) {
		AUTO_FREE struct record_header *record =
			checked_realloc(NULL, entry_map->record_size);
		AUTO_ARENA struct arena arena = {0};
		struct map_dump dump;

		if ((!forgotten && !is_filling_up(entry_map->map)) ||
		    !succeeded(dump_map(&arena, entry_map->map, false, &dump)))
			continue;
		for (size_t index = 0; index < dump.count; index++) {
			const uint8_t *key = dump.keys + index * dump.key_size;

			/* A new task may have come to the same key since the dump. */
			if (is_over(engine->model,
				    (const void *)(dump.values + index * dump.value_size),
				    forgotten) &&
			    !bpf_map_lookup_elem(entry_map->map, key, record) &&
			    is_over(engine->model, record, forgotten))
				bpf_map_delete_elem(entry_map->map, key);
		}
	}
}

void sweep_entries(struct engine *engine)
{
	remove_entries(engine, 0);
}

void forget_calls(struct engine *engine, pid_t pid)
{
	remove_entries(engine, pid);
}
