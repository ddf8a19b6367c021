/* Probes on a program's instructions, USDT points among them. */
#include <errno.h>

#include "engine/attach/dynamic_events.h"
#include "engine/attach/perf.h"
#include "engine/attach/provider.h"
#include "engine/attach/refusal.h"
#include "engine/targets.h"
#include "process/proc.h"

static FALLIBLE check(const struct engine *engine)
{
	if (!has_pmu(engine->options->features, true))
		return error_hint(
			error_system(0, "this kernel has no uprobes, so programs cannot be probed"),
			"that takes CONFIG_UPROBE_EVENTS; `bprobe doctor` shows what works here");
	if (engine->options->via & VIA_UPROBE_MULTI && engine->options->follows)
		return error_input(
			"-f needs probes that children inherit, which uprobe_multi's are not");
	if (engine->options->via & VIA_UPROBE_MULTI &&
	    !has_multi_links(engine->options->features, true))
		return explain_no_multi_links("uprobe_multi");
	return NULL;
}

static int open_event(struct engine *engine, const struct probe *probe,
		      struct attachment *attachment)
{
	pid_t thread;

	if (attachment->mechanism == MECHANISM_UPROBE)
		return open_uprobe(file_of(probe)->fd, file_offset_of(probe), semaphore_of(probe),
				   is_return_probe(probe),
				   attachment->pid ? process_live_thread(attachment->pid) : 0);
	thread = any_traced_thread(engine);
	errno = ESRCH;
	return thread ? open_dynamic_uprobe(engine, probe, is_return_probe(probe), thread,
					    attachment)
		      : -1;
}

static int link_uprobe(struct engine *engine, const struct probe *probe,
		       struct attachment *attachment)
{
	attachment->mechanism = engine->followed ? MECHANISM_UPROBE_EVENT : MECHANISM_UPROBE;
	return link_perf_event(open_event(engine, probe, attachment), attachment->program,
			       cookie_of(probe));
}

static FALLIBLE explain(int code, const struct site *site)
{
	return code == EINVAL ? error_input("%s cannot be probed: is another probe there with a "
					    "different semaphore?",
					    site->label)
			      : NULL;
}

const struct link_provider uprobe_links = {.action = "attach uprobes",
					   .check = check,
					   .link = link_uprobe,
					   .explain = explain,
					   .multi_mechanism = MECHANISM_UPROBE_MULTI,
					   .multi_via = VIA_UPROBE_MULTI};
