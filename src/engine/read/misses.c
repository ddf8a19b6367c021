#include "engine/read/misses.h"

#include <bpf/bpf.h>
#include <inttypes.h>

#include "engine/attach/compat.h"
#include "engine/attach/dynamic_events.h"

/* Misses that several events share cannot be given to any of them. */
static void add_misses(struct engine *engine, const probe_vec *probes, uint64_t missed)
{
	const struct event *event = probes->items[0]->site->event;
	bool is_shared = false;

	/* Skip an entry's misses: the return that then finds no entry counts them. */
	if (!missed || probes->items[0]->is_for_entry)
		return;
	vec_each(probe, probes)
		is_shared |= (*probe)->site->event != event;
	if (!is_shared) {
		engine->kernel_counts[event->index].counters.missed += missed;
		return;
	}
	vec_each(probe, probes)
		engine->kernel_counts[(*probe)->site->event->index].knows_missed = false;
	if (engine->is_detached)
		notify(engine->options->notices,
		       "the kernel missed %" PRIu64
		       " firings of %s and the events like it, and cannot say whose",
		       missed, event->name);
}

static uint64_t program_misses(int program)
{
	struct bpf_prog_info info = {0};
	uint32_t size = sizeof(info);

	return !program || bpf_obj_get_info_by_fd(program, &info, &size) ? 0
									 : info.recursion_misses;
}

/*
 * Before Linux 6.7, nothing counts the hits that are skipped while a BPF map is read on their CPU.
 * If the reader can be preempted there, whole calls pass unseen, with their entries.
 */
static bool read_misses(struct engine *engine, const struct attachment *attachment,
			uint64_t *missed)
{
	bool counts_all = read_link_misses(attachment, missed);

	if (!attachment->dynamic_event)
		return counts_all;
	*missed =
		dynamic_event_misses(engine, attachment->dynamic_event) - attachment->missed_before;
	return counts_all || !preempts_in_kernel(engine->options->features);
}

void collect_kernel_counts(struct engine *engine)
{
	bool counts_all = true;

	for (size_t index = 0; index < engine->model->events.count; index++) {
		engine->kernel_counts[index].knows_missed = !engine->has_gap;
		engine->kernel_counts[index].counters.missed = 0;
	}
	vec_each(attachment, &engine->attachments) {
		uint64_t missed = 0;

		if (is_user_site(attachment->probes.items[0]->site) ||
		    attachment->mechanism == MECHANISM_TRAMPOLINE)
			continue;
		if (!read_misses(engine, attachment, &missed) &&
		    !attachment->probes.items[0]->is_for_entry) {
			counts_all = false;
			vec_each(probe, &attachment->probes)
				engine->kernel_counts[(*probe)->site->event->index].knows_missed =
					false;
		}
		add_misses(engine, &attachment->probes, missed);
	}
	vec_each(group, &engine->groups)
		add_misses(engine, &(*group)->probes,
			   program_misses((*group)->programs[0]) +
				   program_misses((*group)->programs[1]));
	if (!counts_all && engine->is_detached && engine->maps.updating &&
	    preempts_in_kernel(engine->options->features))
		notify(engine->options->notices,
		       "this kernel can skip hits while an interval is read, and does not count "
		       "them, so the figures can be too low");
}
