#include "engine/read/counts.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <inttypes.h>

#include "engine/attach/compat.h"
#include "engine/attach/dynamic_events.h"
#include "engine/state.h"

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

void collect_kernel_counts(struct engine *engine)
{
	for (size_t index = 0; index < engine->model->events.count; index++) {
		engine->kernel_counts[index].knows_missed = !engine->has_gap;
		engine->kernel_counts[index].counters.missed = 0;
	}
	vec_each(attachment, &engine->attachments) {
		uint64_t missed = 0;

		if (is_user_site(attachment->probes.items[0]->site) ||
		    attachment->mechanism == MECHANISM_TRAMPOLINE)
			continue;
		if (attachment->dynamic_event)
			missed = dynamic_event_misses(engine, attachment->dynamic_event) -
				 attachment->missed_before;
		else if (!read_link_misses(attachment, &missed) &&
			 !attachment->probes.items[0]->is_for_entry)
			vec_each(probe, &attachment->probes)
				engine->kernel_counts[(*probe)->site->event->index].knows_missed =
					false;
		add_misses(engine, &attachment->probes, missed);
	}
	vec_each(group, &engine->groups)
		add_misses(engine, &(*group)->probes,
			   program_misses((*group)->programs[0]) +
				   program_misses((*group)->programs[1]));
}

size_t engine_site_count(const struct engine *engine)
{
	size_t sites = 0;

	for (size_t index = 0; index < engine->model->events.count; index++)
		sites += engine->kernel_counts[index].sites;
	return sites;
}

struct bprobe_error *engine_read_counts(struct engine *engine, struct event_counts *counts)
{
	int cpus = libbpf_num_possible_cpus();
	AUTO_FREE struct counters *each = checked_realloc(NULL, cpus * sizeof(*each));

	pthread_mutex_lock(&engine->links_lock);
	if (engine->collect_counts)
		engine->collect_counts(engine);
	else if (!engine->is_detached)
		collect_kernel_counts(engine);
	pthread_mutex_unlock(&engine->links_lock);
	for (uint32_t event = 0; event < engine->model->events.count; event++) {
		struct counters *total = &counts[event].counters;

		if (bpf_map_lookup_elem(engine->maps.counters, &event, each))
			return error_system(errno, "cannot read the counters");
		counts[event] = engine->kernel_counts[event];
		counts[event].spilled = engine->costs ? engine->costs[event].spilled : 0;
		for (int cpu = 0; cpu < cpus; cpu++) {
			total->passed += each[cpu].passed;
			total->filtered += each[cpu].filtered;
			total->lost_ring += each[cpu].lost_ring;
			total->lost_table += each[cpu].lost_table;
			total->unknown += each[cpu].unknown;
			total->missed += each[cpu].missed;
		}
		counts[event].knows_missed |= total->missed > 0;
	}
	return NULL;
}
