/* A single step costs 2 breakpoints on one machine and 12 on another, so it is measured. */
#include "engine/watch/traps.h"

#include <fcntl.h>
#include <linux/hw_breakpoint.h>
#include <sys/param.h>
#include <sys/syscall.h>

#include "arch/specimens.h"
#include "engine/attach/closing.h"
#include "engine/attach/perf.h"
#include "engine/state.h"
#include "process/identity.h"

#define ROUNDS 5
#define CALLS_IN_A_ROUND 32

/*
 * Costs in units of a null system call. Those of kernel hooks are rough, but small beside the
 * program's.
 */
#define KERNEL_ENTRY_COST 1
#define KERNEL_RETURN_COST 2
#define UPROBE_COST_MAX 200
#define STEP_COST_MAX 1000
/* The fallback for a user who may not open perf events. */
#define USUAL_UPROBE_COST 10
/* The fallback where no watchpoint is free. It is what a virtual machine takes. */
#define USUAL_EXCEPTION_COST 50

static void null_system_call(void)
{
	syscall(SYS_getppid);
}

/* The fastest round is the one that nothing interrupted. */
static double time_of(void (*function)(void))
{
	uint64_t best = UINT64_MAX;

	for (int round = 0; round < ROUNDS; round++) {
		uint64_t start = monotonic_time(), took;

		for (int call = 0; call < CALLS_IN_A_ROUND; call++)
			function();
		took = monotonic_time() - start;
		best = MIN(best, took);
	}
	return (double)best / CALLS_IN_A_ROUND;
}

/* A uretprobe's trampoline costs another trap, or less. */
static void set_uprobe_costs(struct trap_costs *costs, double breakpoint, double step)
{
	for (int hook = 0; hook < HOOK_COUNT; hook++)
		if (is_user_hook(hook))
			costs->by_hook[hook] = breakpoint;
	costs->step = step;
}

/* An interrupt is taken to cost what a debug exception does. A software event needs neither. */
static void set_exception_costs(struct trap_costs *costs, const struct model *model, double cost)
{
	costs->by_hook[HOOK_WATCHPOINT] = cost;
	vec_each(site, &model->sites)
		if ((*site)->kind == SITE_SAMPLE &&
		    (is_timer(&(*site)->target.sampling) ||
		     (*site)->target.sampling.type != PERF_TYPE_SOFTWARE))
			costs->by_hook[HOOK_SAMPLE] = cost;
}

struct trap_costs guess_trap_costs(const struct model *model)
{
	double unit = time_of(null_system_call);
	struct trap_costs costs = {0};

	for (int hook = 0; hook < HOOK_COUNT; hook++)
		costs.by_hook[hook] =
			(hook == HOOK_KRETPROBE ? KERNEL_RETURN_COST : KERNEL_ENTRY_COST) * unit;
	set_uprobe_costs(&costs, UPROBE_COST_MAX * unit, STEP_COST_MAX * unit);
	set_exception_costs(&costs, model, STEP_COST_MAX * unit);
	return costs;
}

/* 0 if it cannot be probed. */
static double time_probed(struct arena *arena, void (*function)(void), descriptor_vec *events)
{
	mapping_vec mappings = process_mappings(arena, getpid());
	uint64_t address = (uintptr_t)function;

	vec_each(mapping, &mappings) {
		AUTO_CLOSE int file = address >= mapping->start && address < mapping->end
					      ? open(mapping->path, O_RDONLY | O_CLOEXEC)
					      : -1;
		struct stat status;
		int event;

		if (file < 0 || fstat(file, &status) || !is_mapping_of(mapping, file, &status))
			continue;
		event = open_uprobe(file, address - mapping->start + mapping->offset, 0, false,
				    gettid());
		if (event < 0)
			break;
		vec_push(arena, events, event);
		return time_of(function);
	}
	return 0;
}

void measure_uprobe_costs(struct trap_costs *costs)
{
	AUTO_ARENA struct arena arena = {0};
	descriptor_vec events = {0};
	double usual = USUAL_UPROBE_COST * time_of(null_system_call);
	double emulated = time_probed(&arena, specimen_emulated, &events) ?: usual;
	double stepped = time_probed(&arena, specimen_stepped, &events) ?: 2 * usual;

	set_uprobe_costs(costs, emulated, MAX(stepped - emulated, 0));
	close_links(&events, NULL);
}

static volatile long watched_word;

static void write_watched_word(void)
{
	watched_word = 1;
}

void measure_exception_costs(struct trap_costs *costs, const struct model *model)
{
	struct perf_event_attr attributes = {.type = PERF_TYPE_BREAKPOINT,
					     .bp_type = HW_BREAKPOINT_W,
					     .bp_addr = (uintptr_t)&watched_word,
					     .bp_len = sizeof(watched_word)};
	AUTO_CLOSE int event = open_perf_event(&attributes, 0, -1);

	set_exception_costs(costs, model,
			    event < 0 ? USUAL_EXCEPTION_COST * time_of(null_system_call)
				      : time_of(write_watched_word));
}
