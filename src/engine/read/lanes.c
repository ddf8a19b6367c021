#include "engine/read/lanes.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/param.h>

#include "base/mapping.h"

struct bprobe_error *dump_lanes(struct engine *engine, struct arena *arena, unsigned buffer,
				bool and_clear, struct lane_dump *dump)
{
	uint64_t given = engine->control ? engine->control->lane_words[buffer] : 0;
	size_t cpus = libbpf_num_possible_cpus(), count = MIN(given + 1, LANE_WORD_COUNT);
	uint64_t *copy;

	*dump = (struct lane_dump){0};
	if (!given)
		return NULL;
	if (!engine->maps.lanes)
		return error_system(0, "the set has lost the map that holds its busiest rows");
	engine->lanes =
		engine->lanes
			?: map_shared(&engine->arena, engine->maps.lanes, 0,
				      buffer_count(engine) * cpus * sizeof(struct lanes), true);
	if (!engine->lanes)
		return error_system(errno, "cannot read the busiest rows");
	copy = NEW_ARRAY(arena, uint64_t, cpus * count);
	*dump = (struct lane_dump){.cpu_count = cpus, .word_count = count, .words = copy};
	for (size_t cpu = 0; cpu < cpus; cpu++) {
		/* A pinned set goes on adding, so each word is read in one piece. */
		volatile __u64 *words = engine->lanes[buffer * cpus + cpu].words;

		for (size_t index = 0; index < count; index++) {
			*copy++ = words[index];
			if (and_clear)
				words[index] = index == EPOCH_WORD ? words[index] + 1 : 0;
		}
	}
	if (and_clear)
		engine->control->lane_words[buffer] = 0;
	return NULL;
}

const void *lane_of_cpu(const struct lane_dump *dump, size_t cpu, uint32_t lane, size_t size)
{
	return lane && cpu < dump->cpu_count && lane + size / WORD_SIZE <= dump->word_count
		       ? &dump->words[cpu * dump->word_count + lane]
		       : NULL;
}
