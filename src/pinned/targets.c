#include "pinned/targets.h"

#include <bpf/bpf.h>
#include <time.h>

#include "engine/state.h"
#include "process/proc.h"

#define SECOND 1000000000
#define START_TIME_FIELD 22

/*
 * A process's start on the records' clock, never too late: /proc rounds down, and counts suspend.
 */
static int64_t start_of(pid_t pid)
{
	AUTO_ARENA struct arena arena = {0};
	const char *at = task_stat_field(&arena, pid, START_TIME_FIELD);
	int64_t awake = (int64_t)monotonic_time();
	struct timespec up;

	clock_gettime(CLOCK_BOOTTIME, &up);
	if (!at)
		return INT64_MAX;
	return strtoll(at, NULL, 10) * (SECOND / sysconf(_SC_CLK_TCK)) -
	       (up.tv_sec * SECOND + up.tv_nsec - awake);
}

bool pinned_target_lives(const struct engine *engine, pid_t pid)
{
	struct traced_process process;

	return !bpf_map_lookup_elem(engine->maps.traced, &pid, &process) &&
	       process_is_running(pid) && start_of(pid) <= (int64_t)process.started_by;
}
