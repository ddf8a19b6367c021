#include "engine/load/sharing.h"

#include <errno.h>
#include <sys/param.h>

#include "base/limits.h"
#include "bpf/abi/state.h"
#include "engine/load/object.h"
#include "engine/load/preallocation.h"
#include "engine/load/typed_maps.h"
#include "engine/read/lanes.h"

/* How many threads can be held up inside one uprobe program at once. */
#define SPARE_SCRATCH_MAX 4096
/* How many programs' entries one program can take. Past this, returns are only lost sooner. */
#define ENTRY_PROGRAM_MAX 256

static size_t mark_size(const struct engine *engine, const struct mark *mark)
{
	return mark ? layout_of_mark(engine->compiled, mark)->full_size : 0;
}

/* Returns the size of the whole scratch area. */
static size_t place_records(struct loading *loading)
{
	struct settings *settings = loading->settings;
	size_t size = sizeof(struct vm_state) + settings->record_room + PIECE_SLACK;

	settings->saved_size[SAVED_AT_ENTRY] = loading->plan_maps.entry_size;
	for (uint32_t slot = 0; slot < MARK_SLOT_COUNT; slot++)
		settings->saved_size[saved_map_of_slot(slot)] =
			mark_size(loading->engine, loading->plan_maps.read[slot]);
	for (unsigned saved = 0; saved < SAVED_MAP_COUNT; saved++) {
		settings->saved_offset[saved] = size;
		size += settings->saved_maps >> saved & 1 ? settings->saved_size[saved] : 0;
	}
	settings->unwinder_offset = size;
	size += settings->opcodes & BIT(OP_UNWIND) ? sizeof(struct unwinder) : 0;
	if (loading->is_lean && settings->has_lanes &&
	    loading->group->routines.items[0]->plan.fixed_size <= SHORTCUT_KEY_WORDS * WORD_SIZE) {
		settings->shortcuts_offset = size;
		size += sizeof(struct shortcuts);
	}
	/* The verifier cannot tell that a mark which is only removed is never stored from here. */
	for (uint32_t slot = 0; slot < MARK_SLOT_COUNT; slot++)
		size = MAX(size,
			   sizeof(struct vm_state) +
				   mark_size(loading->engine, loading->plan_maps.changed[slot]) +
				   WORD_SIZE);
	/* So that no cache line holds the end of one CPU's area and the start of the next. */
	return size + CACHE_LINE_SIZE;
}

/* A map whose types the object declares: libbpf creates it once, with their BTF. */
struct bprobe_error *share(struct loading *loading, struct bpf_map *map, shared_map *shared,
			   size_t entries)
{
	bpf_map__set_autocreate(map, true);
	if (*shared)
		return bpf_map__reuse_fd(map, *shared)
			       ? error_system(errno, "cannot share a BPF map")
			       : NULL;
	bpf_map__set_max_entries(map, entries);
	if (bpf_map__map_flags(map) & BPF_F_NO_PREALLOC)
		bpf_map__set_map_flags(
			map,
			map_flags_for(loading->engine,
				      bpf_map__key_size(map) + bpf_map__value_size(map), entries));
	vec_push(&loading->engine->arena, &loading->created, {.map = map, .keep = shared});
	return NULL;
}

static FALLIBLE share_sized(struct loading *loading, struct bpf_map *map, shared_map *shared,
			    const char *name, size_t key_size, size_t value_size, size_t entries)
{
	if (!*shared)
		TRY(create_map(loading->engine, bpf_map__type(map), name, key_size, value_size,
			       entries, shared));
	return share(loading, map, shared, entries);
}

static FALLIBLE share_common_maps(struct loading *loading)
{
	const struct engine *engine = loading->engine;
	struct maps *maps = &loading->engine->maps;
	__auto_type own = &loading->object->maps;

	TRY(share(loading, own->bprobe_control, &maps->control, 1));
	TRY(share(loading, own->bprobe_counters, &maps->counters,
		  (size_t)loading->settings->counter_stride * loading->settings->cpu_count));
	TRY(share(loading, own->bprobe_ring, &maps->ring, engine->ring.size));
	TRY(share(loading, own->bprobe_plans, &maps->plans, engine->room.plans));
	TRY(share(loading, own->bprobe_ops, &maps->insns, engine->room.insns));
	if (engine->options->targets.count)
		TRY(share(loading, own->bprobe_traced, &maps->traced,
			  engine->options->targets.count +
				  (engine->options->follows ? FOLLOWED_PROCESS_MAX : 0)));
	if (!engine->mode.outlives_process)
		TRY(share(loading, own->bprobe_costs, &maps->costs, engine->room.events));
	if (maps->module_symbols)
		TRY(share(loading, own->module_symbols, &maps->module_symbols, 0));
	if (loading->settings->has_lanes)
		TRY(share(loading, own->bprobe_lanes, &maps->lanes,
			  buffer_count(engine) * loading->settings->cpu_count));
	if (engine->room.patterns)
		TRY(share(loading, own->bprobe_patterns, &maps->patterns, engine->room.patterns));
	return loading->settings->double_buffer || engine->mode.replaces_plans
		       ? share(loading, own->bprobe_updating, &maps->updating, 1)
		       : NULL;
}

static FALLIBLE share_scratch(struct loading *loading)
{
	shared_map *own = NEW_ARRAY(&loading->engine->arena, shared_map, 2);
	size_t size = place_records(loading);

	if (is_user_hook(loading->settings->hook))
		TRY(share_sized(loading, loading->object->maps.spare_scratch, &own[1],
				"bprobe_spares", WORD_SIZE, size, SPARE_SCRATCH_MAX));
	return share_sized(loading, loading->object->maps.cpu_scratch, &own[0], "bprobe_scratch", 4,
			   size, libbpf_num_possible_cpus());
}

static FALLIBLE share_unwinding(struct loading *loading)
{
	struct maps *maps = &loading->engine->maps;
	__auto_type own = &loading->object->maps;

	if (!(loading->settings->opcodes & BIT(OP_UNWIND)))
		return NULL;
	TRY(share(loading, own->bprobe_files, &maps->files, UNWOUND_FILE_MAX));
	TRY(share(loading, own->bprobe_unwind, &maps->unwind, UNWIND_NODE_MAX));
	TRY(share(loading, own->bprobe_python, &maps->python_texts, PYTHON_TEXT_COUNT));
	TRY(share(loading, own->bprobe_identity, &maps->identity, 1));
	return share(loading, own->bprobe_rules, NEW_ARRAY(&loading->engine->arena, shared_map, 1),
		     1);
}

static FALLIBLE share_misses(struct loading *loading)
{
	shared_map *own = NEW_ARRAY(&loading->engine->arena, shared_map, 1);

	if (!loading->settings->checks_misses)
		return NULL;
	return saves_entries(loading)
		       ? share(loading, loading->object->maps.own_misses, own, 1)
		       : share(loading, loading->object->maps.known_misses, own, ENTRY_PROGRAM_MAX);
}

/* The object's maps of a slot have its number after their name. */
static struct bpf_map *in_slot(const struct loading *loading, const char *name, size_t slot)
{
	return bpf_object__find_map_by_name(
		loading->object->obj, arena_printf(&loading->engine->arena, "%s%zu", name, slot));
}

/* bpf/vm/marks.h says how pushed marks are kept. */
static FALLIBLE share_mark(struct loading *loading, bool is_read, size_t slot)
{
	const struct mark *mark =
		(is_read ? loading->plan_maps.read : loading->plan_maps.changed)[slot];
	struct engine *engine = loading->engine;
	struct mark_maps *maps = mark ? &engine->maps.marks[mark_index(engine->model, mark)] : NULL;

	if (!mark)
		return NULL;
	if (mark->is_nested)
		TRY(share_sized(loading,
				in_slot(loading, is_read ? "read_tops" : "changed_tops", slot),
				&maps->tops, "bprobe_tops", mark->key_count * WORD_SIZE, WORD_SIZE,
				engine->options->max_keys + loading->settings->kept_top_max));
	return share_sized(
		loading, in_slot(loading, is_read ? "read_marks" : "changed_marks", slot),
		&maps->records, "bprobe_marks", (mark->is_nested ? 1 : mark->key_count) * WORD_SIZE,
		mark_size(engine, mark) + (mark->is_nested ? WORD_SIZE : 0),
		engine->options->max_keys);
}

/* The kernel limits a thread's uretprobes, but nothing limits how deep a goroutine goes. */
static size_t pending_call_room(const struct model *model)
{
	vec_each(site, &model->sites)
		if ((*site)->placement.return_method)
			return PENDING_EXIT_MAX;
	return PENDING_CALL_MAX;
}

static FALLIBLE share_entries(struct loading *loading)
{
	struct maps *maps = &loading->engine->maps;
	size_t size = loading->plan_maps.entry_size;
	struct entry_map *entry_map = NULL;

	if (!size)
		return NULL;
	vec_each(each, &maps->entries)
		if (each->record_size == size)
			entry_map = each;
	entry_map =
		entry_map
			?: vec_push(&loading->engine->arena, &maps->entries, {.record_size = size});
	return share_sized(loading, loading->object->maps.entries, &entry_map->map,
			   "bprobe_entries", ENTRY_KEY_SIZE, size,
			   pending_call_room(loading->engine->model));
}

/* Only a hash map's index is allocated up front, so these estimates can be generous. */
static size_t bucket_groups_for_a_row(const struct aggregation *aggregation)
{
	size_t groups = 0;

	vec_each(accumulator, &aggregation->accumulators)
		groups += accumulator->kind == ACCUMULATOR_SKETCH   ? 16
			  : accumulator->kind == ACCUMULATOR_POWERS ? 4
			  : accumulator->kind == ACCUMULATOR_LINEAR
				  ? MIN(accumulator->step_count / BUCKET_GROUP_SIZE + 2, 16)
				  : 0;
	return groups;
}

static FALLIBLE share_aggregation(struct loading *loading, size_t slot, int buffer)
{
	const struct engine *engine = loading->engine;
	const struct aggregation *aggregation = loading->plan_maps.aggregations[slot];
	struct aggregation_maps *maps = &engine->maps.aggregations[aggregation->index];
	/* Without keys there is one row for each event. */
	size_t rows = layout_of_key(engine->compiled, aggregation)->fetches.count
			      ? engine->options->max_keys
			      : aggregation->events.count;
	size_t groups = bucket_groups_for_a_row(aggregation), spare = 32768;

	if (!maps->rows[buffer])
		TRY(create_rows(loading->engine, aggregation, rows, &maps->rows[buffer]));
	TRY(share(loading, in_slot(loading, buffer ? "rows1" : "rows0", slot), &maps->rows[buffer],
		  rows));
	if (groups)
		TRY(share(loading,
			  in_slot(loading, buffer ? "bprobe_bucket1" : "bprobe_bucket0", slot),
			  &maps->buckets[buffer],
			  MIN(rows * groups + spare, (size_t)4 * KEY_COUNT_MAX)));
	if (loading->settings->interning_slots >> slot & 1)
		TRY(share(loading,
			  in_slot(loading, buffer ? "bprobe_chunks1" : "bprobe_chunks0", slot),
			  &maps->chunks[buffer], rows * 4 + spare));
	return NULL;
}

/* A map that is not created is only mentioned by code that the verifier finds dead. */
void create_no_maps(struct bprobe *object)
{
	struct bpf_map *map;

	bpf_object__for_each_map(map, object->obj)
		bpf_map__set_autocreate(map, bpf_map__is_internal(map));
}

struct bprobe_error *share_maps(struct loading *loading)
{
	create_no_maps(loading->object);
	TRY(share_common_maps(loading));
	TRY(share_scratch(loading));
	TRY(share_entries(loading));
	TRY(share_misses(loading));
	TRY(share_unwinding(loading));
	for (size_t slot = 0; slot < MARK_SLOT_COUNT; slot++) {
		TRY(share_mark(loading, true, slot));
		TRY(share_mark(loading, false, slot));
	}
	for (size_t slot = 0; slot < loading->settings->aggregation_count; slot++)
		for (int buffer = 0; buffer <= loading->settings->double_buffer; buffer++)
			TRY(share_aggregation(loading, slot, buffer));
	return NULL;
}
