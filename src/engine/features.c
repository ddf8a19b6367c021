#include "engine/features.h"

#include <linux/capability.h>
#include <linux/hw_breakpoint.h>
#include <sys/ioctl.h>

#include "engine/attach/compat.h"
#include "engine/attach/perf.h"
#include "engine/attach/refusal.h"
#include "kernel/tracefs.h"

static struct probe_features *answers_for(struct features *features, bool in_user_space)
{
	return in_user_space ? &features->uprobes : &features->kprobes;
}

static const char *pmu_name(bool in_user_space)
{
	return in_user_space ? "uprobe" : "kprobe";
}

bool has_pmu(struct features *features, bool in_user_space)
{
	enum answer *answer = &answers_for(features, in_user_space)->has_pmu;

	if (*answer == ANSWER_UNTRIED)
		*answer = pmu_type(pmu_name(in_user_space)) >= 0 ? ANSWER_YES : ANSWER_NO;
	return *answer == ANSWER_YES;
}

bool is_pmu_refused(struct features *features, bool in_user_space)
{
	enum answer *answer = &answers_for(features, in_user_space)->is_pmu_refused;

	if (*answer == ANSWER_UNTRIED)
		*answer = try_pmu_refusal(pmu_name(in_user_space)) ? ANSWER_YES : ANSWER_NO;
	return *answer == ANSWER_YES;
}

bool has_multi_links(struct features *features, bool in_user_space)
{
	enum answer *answer = &answers_for(features, in_user_space)->has_multi_links;

	if (*answer == ANSWER_UNTRIED)
		*answer = try_multi_links(in_user_space) ? ANSWER_YES : ANSWER_NO;
	return *answer == ANSWER_YES;
}

bool allows_only_multi_links(struct features *features, bool in_user_space)
{
	return !has_capability(CAP_SYS_ADMIN) && is_pmu_refused(features, in_user_space);
}

/*
 * Where a hit comes before its access, the kernel has to step over that. Some do not if the event
 * has a BPF program, and the thread would hit for ever. This event ends by itself at its second
 * hit.
 */
static bool try_step_past_watchpoint(void)
{
	volatile uint64_t word = 0;
	struct perf_event_attr attributes = {.type = PERF_TYPE_BREAKPOINT,
					     .sample_period = 1,
					     .disabled = true,
					     .bp_type = HW_BREAKPOINT_W,
					     .bp_addr = (uintptr_t)&word,
					     .bp_len = sizeof(word)};
	AUTO_CLOSE int program = load_empty_program(BPF_PROG_TYPE_PERF_EVENT, 0, 0);
	AUTO_CLOSE int event = open_perf_event(&attributes, 0, -1);
	uint64_t hits = 0;

	if (ioctl(event, PERF_EVENT_IOC_SET_BPF, program) ||
	    ioctl(event, PERF_EVENT_IOC_REFRESH, 2))
		return false;
	word = 1;
	return read(event, &hits, sizeof(hits)) == sizeof(hits) && hits == 1;
}

bool steps_past_watchpoints(struct features *features)
{
	enum answer *answer = &features->steps_past_watchpoints;

	if (*answer == ANSWER_UNTRIED)
		*answer = try_step_past_watchpoint() ? ANSWER_YES : ANSWER_NO;
	return *answer == ANSWER_YES;
}

bool preempts_in_kernel(struct features *features)
{
	enum answer *answer = &features->preempts_in_kernel;

	if (*answer == ANSWER_UNTRIED)
		*answer = kernel_is_preemptible() ? ANSWER_YES : ANSWER_NO;
	return *answer == ANSWER_YES;
}
