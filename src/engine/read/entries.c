#include "engine/read/entries.h"

#include <bpf/bpf.h>
#include <errno.h>

#include "engine/read/dump.h"
#include "engine/state.h"

/* A map with fewer entries than this is not swept. */
#define SWEPT_FROM 1024

/* A call that is paired by its frame can outlive the thread that made it. */
static bool is_over(const struct model *model, const struct record_header *header, pid_t forgotten)
{
	const struct site *site =
		header->site < model->sites.count ? model->sites.items[header->site] : NULL;
	pid_t owner = (pid_t)(!site || has_waypoints(site) ? header->pid : header->tid);

	if (forgotten)
		return (pid_t)header->pid == forgotten && site && is_user_site(site);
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
