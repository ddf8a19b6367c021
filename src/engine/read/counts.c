#include "engine/read/counts.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <inttypes.h>
#include <sys/param.h>

#include "base/mapping.h"
#include "engine/attach/compat.h"
#include "engine/attach/dynamic_events.h"
#include "engine/state.h"

/* So many counters fill whole cache lines, which no two CPUs then share. */
#define COUNTER_GROUP 4
_Static_assert(COUNTER_GROUP * sizeof(struct counters) % CACHE_LINE_SIZE == 0, "whole lines");

size_t counter_stride(const struct engine *engine)
{
	return engine->has_old_maps ? 0 : roundup(engine->room.events, COUNTER_GROUP);
}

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
