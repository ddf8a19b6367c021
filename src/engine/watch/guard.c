#include "engine/watch/guard.h"

#include <errno.h>
#include <math.h>
#include <sys/param.h>

#include "base/mapping.h"
#include "base/thread.h"
#include "engine/attach/closing.h"
#include "engine/state.h"
#include "engine/targets.h"
#include "engine/watch/followed.h"
#include "engine/watch/stopped.h"
#include "engine/watch/traps.h"

#define WINDOW_MILLISECONDS 250
#define WINDOWS_IN_A_ROW 2
#define WARNING_SHARE 0.25
#define USER_TIME_FIELD 14

struct load {
	struct cost before, window;
	unsigned windows_over;
};

struct guard {
	struct engine *engine;
	struct ticker ticker;
	struct load *loads; /* by event */
	struct trap_costs traps;
	bool has_guessed, has_measured, has_timed_exception, has_warned;
	unsigned windows_over; /* of all events together */
	uint64_t time;
	uint64_t cpu_time;  /* of the traced processes at that time; 0 if it was not read */
	struct buffer news; /* texts, each with its NUL; under the engine's lock */
};

static uint64_t firings_of(const struct cost *cost)
{
	uint64_t firings = 0;

	for (size_t hook = 0; hook < HOOK_COUNT; hook++)
		firings += cost->firings[hook];
	return firings << COST_SAMPLE_BITS;
}

static double nanoseconds_of(const struct guard *guard, const struct cost *cost)
{
	double sum = (double)cost->nanoseconds + (double)cost->stepped * guard->traps.step;

	for (size_t hook = 0; hook < HOOK_COUNT; hook++)
		sum += (double)cost->firings[hook] * guard->traps.by_hook[hook];
	return sum * (1 << COST_SAMPLE_BITS);
}

/* Returns whether any uprobe has fired. */
static bool close_window(struct guard *guard)
{
	bool has_uprobes = false;

	for (size_t index = 0; index < guard->engine->model->events.count; index++) {
		struct load *load = &guard->loads[index];
		struct cost now = guard->engine->costs[index];

		for (size_t hook = 0; hook < HOOK_COUNT; hook++) {
			load->window.firings[hook] = now.firings[hook] - load->before.firings[hook];
			has_uprobes |= is_user_hook(hook) && load->window.firings[hook];
		}
		load->window.stepped = now.stepped - load->before.stepped;
		load->window.nanoseconds = now.nanoseconds - load->before.nanoseconds;
		load->before = now;
	}
	return has_uprobes;
}

static bool takes_samples(const struct model *model)
{
	vec_each(site, &model->sites)
		if (is_sampled(*site))
			return true;
	return false;
}

static double total_nanoseconds(const struct guard *guard)
{
	double total = 0;

	for (size_t index = 0; index < guard->engine->model->events.count; index++)
		total += nanoseconds_of(guard, &guard->loads[index].window);
	return total;
}

/* With -f, a process that has been waited for goes on counting in its parent. */
static uint64_t traced_cpu_time(const struct engine *engine)
{
	AUTO_ARENA struct arena arena = {0};
	pid_vec processes = traced_processes(engine, &arena);
	uint64_t ticks = 0;

	vec_each(pid, &processes) {
		char *field = (char *)task_stat_field(&arena, *pid, USER_TIME_FIELD);

		for (int count = 0; field && count < (engine->followed ? 4 : 2); count++)
			ticks += strtoull(field, &field, 10);
	}
	return 1 + ticks * (1000000000 / sysconf(_SC_CLK_TCK));
}

static double limit_of(const struct guard *guard)
{
	return guard->engine->options->max_overhead > 0 ? guard->engine->options->max_overhead
							: WARNING_SHARE;
}

/*
 * The time that the overhead is a share of; 0 if the window cannot be judged. Sleeping threads do
 * not dilute it, but a process that mostly sleeps is hardly slowed down, so one thread counts in
 * full. Reading the followed tasks' CPU time is costly, so that waits until the elapsed time
 * suggests an excess.
 */
static double available_time(struct guard *guard, double elapsed, bool is_suspect)
{
	const struct engine *engine = guard->engine;
	uint64_t before = guard->cpu_time;

	if (!engine->options->targets.count)
		return elapsed * (double)sysconf(_SC_NPROCESSORS_ONLN);
	guard->cpu_time = is_suspect || !engine->followed ? traced_cpu_time(engine) : 0;
	if (!before || !guard->cpu_time)
		return 0;
	return MAX(elapsed, (double)guard->cpu_time - (double)before);
}

static void tell(struct guard *guard, const char *subject, const char *verdict, double share,
		 double rate, const char *advice)
{
	pthread_mutex_lock(&guard->engine->links_lock);
	put_format(&guard->news,
		   "%s: %s %.*f%% of %s time, at %.0f firings a second. %s, or probe a place "
		   "that is reached less often; a filter does not save the trap",
		   subject, verdict, share < 0.1 ? 1 : 0, 100 * MIN(share, 1),
		   guard->engine->options->targets.count ? "the traced threads'" : "all CPUs'",
		   rate, advice);
	put_char(&guard->news, '\0');
	pthread_mutex_unlock(&guard->engine->links_lock);
}

void remove_stopped(struct engine *engine)
{
	AUTO_ARENA struct arena arena = {0};
	descriptor_vec links = {0};

	pthread_mutex_lock(&engine->links_lock);
	vec_each(attachment, &engine->attachments)
		if (attachment->fd >= 0 && is_stopped(engine, attachment->probes.items[0]))
			take_descriptors(&arena, attachment, &links);
	if (engine->followed)
		take_stopped_events(engine, &arena, &links);
	pthread_mutex_unlock(&engine->links_lock);
	close_links(&links, NULL);
}

static bool stays_over(const struct guard *guard, unsigned *windows_over, double share)
{
	*windows_over = share > limit_of(guard) ? *windows_over + 1 : 0;
	return *windows_over >= WINDOWS_IN_A_ROW;
}

static const char *scope_advice(const struct engine *engine)
{
	return engine->options->targets.count ? "Raise the limit" : "Narrow the scope with -p";
}

/* Returns whether it has removed an event. */
static bool judge_each(struct guard *guard, double available, double seconds)
{
	struct engine *engine = guard->engine;
	bool has_stopped = false;

	vec_each(event, &engine->model->events) {
		struct load *load = &guard->loads[(*event)->index];
		double share = nanoseconds_of(guard, &load->window) / available;

		if (stop_reason_of(engine, *event) ||
		    !stays_over(guard, &load->windows_over, share))
			continue;
		engine->costs[(*event)->index].stop_reason = STOPPED_FOR_OVERHEAD;
		has_stopped = true;
		tell(guard, (*event)->name, "removed its probes for their overhead of about", share,
		     (double)firings_of(&load->window) / seconds, scope_advice(engine));
	}
	if (has_stopped)
		remove_stopped(engine);
	return has_stopped;
}

static void judge_together(struct guard *guard, double available, double seconds)
{
	struct engine *engine = guard->engine;
	double share = total_nanoseconds(guard) / available, rate = 0;
	const struct load *busiest = guard->loads;

	if (guard->has_warned || !stays_over(guard, &guard->windows_over, share))
		return;
	for (const struct load *load = guard->loads;
	     load < guard->loads + engine->model->events.count; load++) {
		rate += (double)firings_of(&load->window) / seconds;
		if (nanoseconds_of(guard, &load->window) > nanoseconds_of(guard, &busiest->window))
			busiest = load;
	}
	guard->has_warned = true;
	if (engine->options->max_overhead <= 0 || !engine->options->stops_all_events) {
		tell(guard,
		     engine->options->stops_all_events
			     ? "graph"
			     : engine->model->events.items[busiest - guard->loads]->name,
		     "the run's probes have an overhead of about", share, rate,
		     engine->options->max_overhead > 0
			     ? "--max-overhead judges each event alone. Attach fewer"
			     : "Set a limit with --max-overhead");
		return;
	}
	vec_each(event, &engine->model->events)
		engine->costs[(*event)->index].stop_reason = STOPPED_FOR_OVERHEAD;
	tell(guard, "graph", "removed its probes for their overhead of about", share, rate,
	     "Choose fewer --calls");
	remove_stopped(engine);
}

static void look(struct guard *guard)
{
	const struct engine_options *options = guard->engine->options;
	bool has_uprobes = close_window(guard);
	uint64_t now = monotonic_time();
	double elapsed = (double)(now - guard->time), available;
	double allowed = limit_of(guard) * elapsed;

	guard->time = now;
	if (!guard->has_guessed)
		guard->traps = guess_trap_costs(guard->engine->model);
	guard->has_guessed = true;
	/* The traced threads' time is read first, so that it belongs to the same window. */
	available = available_time(guard, elapsed, total_nanoseconds(guard) > allowed);
	if (!guard->has_timed_exception && total_nanoseconds(guard) > allowed &&
	    takes_samples(guard->engine->model)) {
		measure_exception_costs(&guard->traps, guard->engine->model);
		guard->has_timed_exception = true;
	}
	if (has_uprobes && !guard->has_measured && total_nanoseconds(guard) > allowed) {
		measure_uprobe_costs(&guard->traps);
		guard->has_measured = true;
	}
	available = available > 0 ? available : INFINITY;
	if (options->max_overhead > 0 && !options->stops_all_events &&
	    judge_each(guard, available, elapsed / 1e9))
		guard->windows_over = 0;
	else
		judge_together(guard, available, elapsed / 1e9);
}

static bool watch(void *argument)
{
	struct guard *guard = argument;

	look(guard);
	return !guard->has_warned || guard->engine->options->max_overhead > 0;
}

struct bprobe_error *start_guard(struct engine *engine)
{
	struct arena *arena = &engine->arena;
	size_t count = engine->model->events.count;
	struct guard *guard =
		NEW(arena, struct guard, .engine = engine,
		    .loads = NEW_ARRAY(arena, struct load, count), .time = monotonic_time(),
		    .cpu_time = engine->followed ? 0 : traced_cpu_time(engine));
	int code;

	engine->costs = map_shared(arena, engine->maps.costs, 0, count * sizeof(struct cost), true);
	if (!engine->costs)
		return error_system(errno, "cannot watch the overhead");
	guard->ticker = (struct ticker){
		.milliseconds = WINDOW_MILLISECONDS, .tick = watch, .context = guard};
	code = start_ticker(&guard->ticker);
	if (code)
		return error_system(code, "cannot watch the overhead");
	engine->guard = guard;
	return NULL;
}

void hear_guard(struct engine *engine)
{
	AUTO_BUFFER struct buffer news = {0};

	if (!engine->guard)
		return;
	pthread_mutex_lock(&engine->links_lock);
	news = engine->guard->news;
	engine->guard->news = (struct buffer){0};
	pthread_mutex_unlock(&engine->links_lock);
	for (size_t at = 0; at < news.length; at += strlen(news.bytes + at) + 1)
		notify(engine->options->notices, "%s", news.bytes + at);
}

bool guard_has_stopped_all(const struct engine *engine)
{
	for (size_t index = 0; engine->costs && index < engine->model->events.count; index++)
		if (!engine->costs[index].stop_reason)
			return false;
	return engine->costs;
}

void stop_guard(struct engine *engine)
{
	if (!engine->guard)
		return;
	stop_ticker(&engine->guard->ticker);
	hear_guard(engine);
	engine->guard = NULL;
}
