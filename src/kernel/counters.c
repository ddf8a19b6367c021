#include "kernel/counters.h"

#include <linux/perf_event.h>

#include "base/text.h"

#define COMMON_PERIOD 1000000
#define RARE_PERIOD 10000

#define COUNTER(text, kind, event, every)                                                          \
	{                                                                                          \
		.name = (text), .counter = {.type = (kind), .config = (event), .period = (every) } \
	}
#define SOFTWARE(text, event, every) COUNTER(text, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##event, every)
#define HARDWARE(text, event, every) COUNTER(text, PERF_TYPE_HARDWARE, PERF_COUNT_HW_##event, every)

static const struct {
	const char *name;
	struct counter counter;
} counters[] = {
	SOFTWARE("cpu-clock", CPU_CLOCK, COMMON_PERIOD),
	SOFTWARE("task-clock", TASK_CLOCK, COMMON_PERIOD),
	SOFTWARE("page-faults", PAGE_FAULTS, 1),
	SOFTWARE("faults", PAGE_FAULTS, 1),
	SOFTWARE("minor-faults", PAGE_FAULTS_MIN, 1),
	SOFTWARE("major-faults", PAGE_FAULTS_MAJ, 1),
	SOFTWARE("context-switches", CONTEXT_SWITCHES, 1),
	SOFTWARE("cs", CONTEXT_SWITCHES, 1),
	SOFTWARE("cpu-migrations", CPU_MIGRATIONS, 1),
	SOFTWARE("migrations", CPU_MIGRATIONS, 1),
	SOFTWARE("alignment-faults", ALIGNMENT_FAULTS, 1),
	SOFTWARE("emulation-faults", EMULATION_FAULTS, 1),
	HARDWARE("cycles", CPU_CYCLES, COMMON_PERIOD),
	HARDWARE("cpu-cycles", CPU_CYCLES, COMMON_PERIOD),
	HARDWARE("instructions", INSTRUCTIONS, COMMON_PERIOD),
	HARDWARE("branches", BRANCH_INSTRUCTIONS, COMMON_PERIOD),
	HARDWARE("branch-instructions", BRANCH_INSTRUCTIONS, COMMON_PERIOD),
	HARDWARE("branch-misses", BRANCH_MISSES, RARE_PERIOD),
	HARDWARE("cache-references", CACHE_REFERENCES, COMMON_PERIOD),
	HARDWARE("cache-misses", CACHE_MISSES, RARE_PERIOD),
	HARDWARE("bus-cycles", BUS_CYCLES, COMMON_PERIOD),
	HARDWARE("ref-cycles", REF_CPU_CYCLES, COMMON_PERIOD),
	HARDWARE("stalled-cycles-frontend", STALLED_CYCLES_FRONTEND, COMMON_PERIOD),
	HARDWARE("stalled-cycles-backend", STALLED_CYCLES_BACKEND, COMMON_PERIOD),
};

/* A cache's event has a byte each for the cache, the access and the result. */
static bool find_cache_counter(struct arena *arena, struct suggestion *suggestion,
			       struct counter *found)
{
	static const char *const caches[] = {
		[PERF_COUNT_HW_CACHE_L1D] = "L1-dcache", [PERF_COUNT_HW_CACHE_L1I] = "L1-icache",
		[PERF_COUNT_HW_CACHE_LL] = "LLC",	 [PERF_COUNT_HW_CACHE_DTLB] = "dTLB",
		[PERF_COUNT_HW_CACHE_ITLB] = "iTLB",	 [PERF_COUNT_HW_CACHE_BPU] = "branch",
		[PERF_COUNT_HW_CACHE_NODE] = "node"};
	static const char *const accesses[][2] = {
		[PERF_COUNT_HW_CACHE_OP_READ] = {"loads", "load-misses"},
		[PERF_COUNT_HW_CACHE_OP_WRITE] = {"stores", "store-misses"},
		[PERF_COUNT_HW_CACHE_OP_PREFETCH] = {"prefetches", "prefetch-misses"}};

	for (uint64_t cache = 0; cache < COUNT_OF(caches); cache++) {
		for (uint64_t kind = 0; kind < 2 * COUNT_OF(accesses); kind++) {
			const char *name = arena_printf(arena, "%s-%s", caches[cache],
							accesses[kind / 2][kind % 2]);

			suggest_consider(suggestion, name);
			*found = (struct counter){.type = PERF_TYPE_HW_CACHE,
						  .config = cache | kind / 2 << 8 | kind % 2 << 16,
						  .period = kind % 2 ? RARE_PERIOD : COMMON_PERIOD};
			if (same(name, suggestion->typed))
				return true;
		}
	}
	return false;
}

bool find_counter(struct arena *arena, struct suggestion *suggestion, struct counter *found)
{
	for (size_t index = 0; index < COUNT_OF(counters); index++) {
		suggest_consider(suggestion, counters[index].name);
		*found = counters[index].counter;
		if (same(counters[index].name, suggestion->typed))
			return true;
	}
	return find_cache_counter(arena, suggestion, found);
}
