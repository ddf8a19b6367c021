/* The kernel's tracepoints, through their records or their raw arguments. */
#include <bpf/bpf.h>

#include "engine/attach/perf.h"
#include "engine/attach/provider.h"

static int link_tracepoint(struct engine *engine, const struct probe *probe,
			   struct attachment *attachment)
{
	const struct tracepoint *tracepoint = probe->site->target.tracepoint;

	(void)engine;
	if (probe->routine->hook == HOOK_RAW_TRACEPOINT) {
		attachment->mechanism = MECHANISM_RAW_TRACEPOINT;
		return bpf_raw_tracepoint_open(tracepoint->name, attachment->program);
	}
	attachment->mechanism = MECHANISM_TRACEPOINT;
	return link_perf_event(open_trace_event(tracepoint->id, 0, false), attachment->program,
			       cookie_of(probe));
}

const struct link_provider tracepoint_links = {.action = "attach to tracepoints",
					       .link = link_tracepoint};
