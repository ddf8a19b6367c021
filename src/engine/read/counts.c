#include "engine/read/counts.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/param.h>

#include "base/mapping.h"
#include "engine/read/misses.h"
#include "engine/state.h"

/* So many counters fill whole cache lines, which no two CPUs then share. */
#define COUNTER_GROUP 4
_Static_assert(COUNTER_GROUP * sizeof(struct counters) % CACHE_LINE_SIZE == 0, "whole lines");

size_t counter_stride(const struct engine *engine)
{
	return engine->has_old_maps ? 0 : roundup(engine->room.events, COUNTER_GROUP);
}

size_t engine_site_count(const struct engine *engine)
{
	size_t sites = 0;

	for (size_t index = 0; index < engine->model->events.count; index++)
		sites += engine->kernel_counts[index].sites;
	return sites;
}

static void add_counters(struct counters *total, const volatile struct counters *more)
{
	total->passed += more->passed;
	total->filtered += more->filtered;
	total->lost_ring += more->lost_ring;
	total->lost_table += more->lost_table;
	total->unknown += more->unknown;
	total->missed += more->missed;
}

static FALLIBLE add_per_cpu_map(const struct engine *engine, struct event_counts *counts)
{
	int cpus = libbpf_num_possible_cpus();
	AUTO_FREE struct counters *each = checked_realloc(NULL, cpus * sizeof(*each));

	for (uint32_t event = 0; event < engine->model->events.count; event++) {
		if (bpf_map_lookup_elem(engine->maps.counters, &event, each))
			return error_system(errno, "cannot read the counters");
		for (int cpu = 0; cpu < cpus; cpu++)
			add_counters(&counts[event].counters, &each[cpu]);
	}
	return NULL;
}

/* Through a mapping, since the kernel skips a CPU's kprobes while a system call reads a map. */
static FALLIBLE add_all_cpus(struct engine *engine, struct event_counts *counts)
{
	size_t cpus = libbpf_num_possible_cpus(), stride = counter_stride(engine);

	if (!stride)
		return add_per_cpu_map(engine, counts);
	engine->counters = engine->counters
				   ?: map_shared(&engine->arena, engine->maps.counters, 0,
						 cpus * stride * sizeof(struct counters), false);
	if (!engine->counters)
		return error_system(errno, "cannot read the counters");
	for (size_t cpu = 0; cpu < cpus; cpu++)
		for (size_t event = 0; event < engine->model->events.count; event++)
			add_counters(&counts[event].counters,
				     &engine->counters[cpu * stride + event]);
	return NULL;
}

struct bprobe_error *engine_read_counts(struct engine *engine, struct event_counts *counts)
{
	pthread_mutex_lock(&engine->links_lock);
	if (engine->collect_counts)
		engine->collect_counts(engine);
	else if (!engine->is_detached)
		collect_kernel_counts(engine);
	pthread_mutex_unlock(&engine->links_lock);
	memcpy(counts, engine->kernel_counts, engine->model->events.count * sizeof(*counts));
	TRY(add_all_cpus(engine, counts));
	for (size_t event = 0; event < engine->model->events.count; event++) {
		counts[event].spilled = engine->costs ? engine->costs[event].spilled : 0;
		counts[event].knows_missed |= counts[event].counters.missed > 0;
	}
	return NULL;
}
