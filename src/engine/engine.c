/* The engine's life: start, wait, detach. */
#include "engine/engine.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <sys/param.h>

#include "base/mapping.h"
#include "engine/attach/attach.h"
#include "engine/attach/closing.h"
#include "engine/attach/dynamic_events.h"
#include "engine/attach/providers.h"
#include "engine/attach/sampling.h"
#include "engine/attach/trampolines.h"
#include "engine/attach/watchpoint.h"
#include "engine/load/groups.h"
#include "engine/load/program.h"
#include "engine/load/unwind_tables.h"
#include "engine/read/entries.h"
#include "engine/read/misses.h"
#include "engine/state.h"
#include "engine/targets.h"
#include "engine/watch/exclusives.h"
#include "engine/watch/followed.h"
#include "engine/watch/guard.h"
#include "engine/watch/mappings.h"
#include "engine/watch/modules.h"
#include "engine/watch/rewrites.h"
#include "engine/watch/threads.h"
#include "kernel/tracefs.h"

#define SLOW_DETACH_LINKS 32
/* For this long after a JIT reuses an address, its frames can have no name. */
#define JIT_LOOK_MILLISECONDS 5

static int fill_array(int map, uint32_t index, const void *value)
{
	return bpf_map_update_elem(map, &index, value, BPF_ANY);
}

static FALLIBLE store_plans(const struct engine *engine)
{
	const struct compiled *compiled = engine->compiled;
	uint32_t next_insn = 0;
	int failed = 0;

	vec_each(routine, &compiled->routines) {
		struct plan plan = (*routine)->plan;

		plan.first_insn = next_insn;
		failed |= fill_array(engine->maps.plans, (*routine)->index, &plan);
		vec_each(insn, &(*routine)->insns)
			failed |= fill_array(engine->maps.insns, next_insn++, insn);
	}
	for (size_t index = 0; index < compiled->patterns.count; index++)
		failed |=
			fill_array(engine->maps.patterns, index, &compiled->patterns.items[index]);
	return failed ? error_system(errno, "cannot store the plans") : NULL;
}

static size_t needed_ring_size(const struct engine *engine)
{
	vec_each(routine, &engine->compiled->routines)
		if (actions_of(*routine) & BIT(ACTION_EMIT))
			return engine->options->ring_size;
	vec_each(aggregation, &engine->model->aggregations)
		if ((*aggregation)->can_spill)
			return engine->options->ring_size;
	return getpagesize();
}

static struct room needed_room(const struct engine *engine)
{
	const struct compiled *compiled = engine->compiled;
	struct room room = {.events = engine->model->events.count,
			    .plans = compiled->routines.count,
			    .insns = 1,
			    .patterns = compiled->patterns.count};

	vec_each(routine, &compiled->routines)
		room.insns += (*routine)->insns.count;
	return room;
}

struct bprobe_error *map_control(struct engine *engine)
{
	engine->control = engine->control
				  ?: map_shared(&engine->arena, engine->maps.control, 0,
						sizeof(struct control), true);
	return engine->control ? NULL : error_system(errno, "cannot map the control page");
}

struct bprobe_error *watch_ring(struct engine *engine)
{
	follow_modules(engine);
	TRY(ring_map(&engine->ring, &engine->arena, engine->maps.ring));
	return poller_add(&engine->poller, engine->maps.ring);
}

struct bprobe_error *load_groups(struct engine *engine)
{
	TRY(check_kernel_support(engine));
	TRY(watch_modules(engine));
	TRY(attach_trampolines(engine));
	form_groups(engine);
	vec_each(group, &engine->groups)
		TRY(load_program(engine, *group, (*group)->wants_multi));
	TRY(map_control(engine));
	preload_unwind_rows(engine);
	return NULL;
}

struct bprobe_error *engine_load(struct engine *engine)
{
	engine->ring.size = needed_ring_size(engine);
	engine->room = needed_room(engine);
	watch_rewrites(&engine->rewrites, &engine->arena, engine->compiled);
	TRY(load_groups(engine));
	TRY(store_plans(engine));
	return watch_ring(engine);
}

struct bprobe_error *keep_spaces(struct engine *engine)
{
	struct bprobe_error *error = engine->options->spaces ? watch_mappings(engine) : NULL;

	if (!engine->options->can_lack_spaces)
		return error;
	error_discard(error);
	return NULL;
}

static FALLIBLE start(struct engine *engine)
{
	TRY(engine_load(engine));
	TRY(watch_targets(engine));
	if (engine->options->follows)
		TRY(find_followed(engine));
	else
		watch_threads(engine);
	if (engine->threads)
		TRY(poller_add(&engine->poller, engine->threads));
	TRY(keep_spaces(engine));
	TRY(attach_groups(engine));
	if (engine->followed)
		TRY(arm_followed(engine));
	TRY(start_guard(engine));
	TRY(watch_exclusives(engine));
	restart_sample_counts(engine);
	engine->start_time = monotonic_time();
	/* Every site starts to count at this one instant. */
	engine->control->armed = !engine->options->is_cancelled;
	return NULL;
}

static void *grown(struct arena *arena, const void *items, size_t count, size_t wanted, size_t size)
{
	void *larger = arena_alloc(arena, wanted * size);

	return count ? memcpy(larger, items, count * size) : larger;
}

void fit_to_model(struct engine *engine)
{
	const struct model *model = engine->model;
	struct maps *maps = &engine->maps;

	maps->aggregations = grown(&engine->arena, maps->aggregations, maps->aggregation_count,
				   model->aggregations.count, sizeof(*maps->aggregations));
	maps->marks = grown(&engine->arena, maps->marks, maps->mark_count, model->marks.count,
			    sizeof(*maps->marks));
	maps->aggregation_count = model->aggregations.count;
	maps->mark_count = model->marks.count;
	engine->kernel_counts = NEW_ARRAY(&engine->arena, struct event_counts, model->events.count);
}

struct engine *engine_new(const struct model *model, const struct compiled *compiled,
			  const struct engine_options *options)
{
	struct engine *engine = checked_realloc(NULL, sizeof(*engine));

	*engine = (struct engine){.model = model,
				  .compiled = compiled,
				  .options = options,
				  .links_lock = PTHREAD_MUTEX_INITIALIZER,
				  .start_time = monotonic_time(),
				  .last_sweep = monotonic_time()};
	engine->poller = poller_new(&engine->arena);
	fit_to_model(engine);
	return engine;
}

struct bprobe_error *engine_start(const struct model *model, const struct compiled *compiled,
				  const struct engine_options *options, struct engine **result)
{
	struct engine *engine = engine_new(model, compiled, options);
	struct bprobe_error *error = start(engine);

	if (error)
		engine_destroy(engine);
	*result = error ? NULL : engine;
	return error;
}

static void follow_rewrites(struct engine *engine)
{
	const struct binary *file;

	while ((file = next_rewritten(&engine->rewrites))) {
		remove_stopped(engine);
		notify(engine->options->notices,
		       "%s was overwritten, so its probes are removed; attach again to trace the "
		       "new code",
		       file->path);
	}
}

void engine_wait(struct engine *engine, int milliseconds)
{
	const struct address_spaces *spaces = engine->options->spaces;

	poller_wait(&engine->poller, spaces && spaces->perf_maps.has_open_files
					     ? MIN(milliseconds, JIT_LOOK_MILLISECONDS)
					     : milliseconds);
	follow_modules(engine);
	if (!engine->is_detached)
		follow_rewrites(engine);
	if (engine->maps.entries.count && monotonic_time() - engine->last_sweep > SWEEP_INTERVAL) {
		sweep_entries(engine);
		engine->last_sweep = monotonic_time();
	}
	follow_threads(engine);
	/*
	 * Draining the ring also reads the mappings, but aggregates in the kernel never use the
	 * ring.
	 */
	read_mappings(engine);
	follow_cpus(engine);
	follow_watched_files(engine);
	hear_guard(engine);
	report_exclusives(engine);
	if (engine->followed)
		tend_followed(engine);
}

struct bprobe_error *engine_descriptor(struct engine *engine, int milliseconds, int *fd)
{
	*fd = engine->poller.fd;
	return poller_start_timer(&engine->poller, milliseconds);
}

bool engine_targets_have_ended(const struct engine *engine)
{
	if (engine->mode.outlives_process)
		return !engine->control->armed;
	if (guard_has_stopped_all(engine) || engine->control->has_exited)
		return true;
	return engine->options->targets.count && !engine->poller.live_targets &&
	       (!engine->followed || followed_have_ended(engine));
}

void engine_disarm(struct engine *engine)
{
	if (engine->control && !engine->mode.outlives_process)
		engine->control->armed = false;
}

static void close_all_links(struct engine *engine)
{
	descriptor_vec links = {0};

	vec_each(attachment, &engine->attachments)
		take_descriptors(&engine->arena, attachment, &links);
	close_links(&links, engine->options->notices);
}

void engine_detach(struct engine *engine)
{
	bool probes_kernel = false;
	size_t slow_links = 0;

	if (engine->is_detached || engine->mode.outlives_process)
		return;
	engine_disarm(engine);
	engine->is_detached = true;
	stop_guard(engine);
	stop_watching_exclusives(engine);
	if (engine->control)
		follow_modules(engine);
	collect_kernel_counts(engine);
	report_unsampled(engine);
	close_watchpoints(engine);
	vec_each(attachment, &engine->attachments)
		slow_links += attachment->mechanism != MECHANISM_SAMPLING;
	if (slow_links > SLOW_DETACH_LINKS)
		notify(engine->options->notices,
		       "removing %zu probes one by one, which takes the kernel a while",
		       slow_links);
	if (engine->followed)
		release_followed(engine);
	close_all_links(engine);
	vec_each(site, &engine->model->sites)
		probes_kernel |= !is_user_site(*site) && !is_sampled(*site);
	/*
	 * Skip the sweep if it needs a private mount, which takes longer to undo than a uprobe run.
	 */
	if ((probes_kernel || engine->followed || tracefs_is_mounted()) && engine->control)
		sweep_dynamic_events(engine);
}

void engine_destroy(struct engine *engine)
{
	if (!engine)
		return;
	engine_detach(engine);
	arena_release(&engine->arena);
	free(engine);
}

static size_t walk_ring(struct engine *engine, record_visitor *visit, void *context, bool takes)
{
	uint64_t end = ring_end(&engine->ring);

	/* Read the mappings after fixing the end, so that those behind each record are known. */
	read_mappings(engine);
	return ring_walk(&engine->ring, end, visit, context, takes);
}

size_t engine_drain(struct engine *engine, record_visitor *visit, void *context)
{
	return walk_ring(engine, visit, context, true);
}

size_t engine_peek(struct engine *engine, record_visitor *visit, void *context)
{
	return walk_ring(engine, visit, context, false);
}
