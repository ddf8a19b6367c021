#include "engine/read/maps.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>

#include "engine/read/dump.h"
#include "engine/state.h"
#include "engine/watch/mappings.h"

/*
 * Waits until every hit that took the old buffer has finished with it. The kernel reads the counts
 * with plain loads. The fences keep those after the switch, and before the reads of the old buffer.
 */
struct bprobe_error *await_buffer(const struct engine *engine, unsigned old)
{
	int cpus = libbpf_num_possible_cpus();
	AUTO_FREE uint64_t *users = checked_realloc(NULL, cpus * sizeof(*users));
	uint32_t zero = 0;

	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	for (int cpu = 0; cpu < cpus;) {
		if (bpf_map_lookup_elem(engine->maps.updating, &zero, users))
			return error_system(errno, "cannot read a BPF map");
		while (cpu < cpus && !(uint32_t)(users[cpu] >> 32 * old))
			cpu++;
		if (cpu < cpus)
			usleep(50);
	}
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	return NULL;
}

struct bprobe_error *engine_take_aggregates(struct engine *engine, struct arena *arena,
					    struct arena *lane_arena,
					    struct aggregation_dump *dumps)
{
	/* A pinned set goes on counting. */
	bool clears = !engine->mode.keeps_rows;
	unsigned buffer = engine->control && clears ? engine->control->buffer : 0;
	struct lane_dump lanes;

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
		dumps[index].bucket_map = maps->buckets[buffer];
		dumps[index].clears = clears;
		dumps[index].has_signed_low = !engine->has_old_maps;
		TRY(dump_map(arena, maps->chunks[buffer], clears, &dumps[index].chunks));
	}
	/* Only now that no row leads to a lane can the lanes be given out anew. */
	TRY(dump_lanes(engine, lane_arena, buffer, clears, &lanes));
	for (size_t index = 0; index < engine->model->aggregations.count; index++)
		dumps[index].lanes = lanes;
	read_mappings(engine);
	return NULL;
}

struct bprobe_error *engine_read_marks(struct engine *engine, const struct mark *mark,
				       batch_visitor *visit, void *context)
{
	read_mappings(engine);
	return walk_map(engine->maps.marks[mark_index(engine->model, mark)].records, false, visit,
			context);
}
