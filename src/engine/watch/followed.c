#include "engine/watch/followed.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>

#include "base/limits.h"
#include "base/mapping.h"
#include "engine/attach/perf.h"
#include "engine/load/log.h"
#include "engine/load/program.h"
#include "engine/read/dump.h"
#include "engine/state.h"
#include "engine/targets.h"
#include "engine/watch/mappings.h"
#include "engine/watch/stopped.h"

/* A task that starts while its parent is being armed is found in the next round. */
#define ROUND_COUNT 4

struct held_event {
	int fd;
	const struct probe *carries; /* or NULL */
};

struct relative {
	pid_t thread; /* 0 once it has exited, and the place is free */
	VEC(struct held_event) events;
};

struct followed_tasks {
	VEC(struct relative)
	first_threads; /* there at the attach; later tasks depend on their events */
	VEC(struct relative) secured;
	VEC(struct pollfd) lineages;
	struct table known;
	bool has_uprobes, can_be_swapped;
	uint64_t last_sweep;
};

static FALLIBLE add_processes(struct engine *engine, const pid_vec *processes)
{
	struct traced_process process = {.started_by = monotonic_time()};

	vec_each(pid, processes)
		if (bpf_map_update_elem(engine->maps.traced, pid, &process, BPF_NOEXIST) &&
		    errno != EEXIST)
			return error_system(errno, "cannot trace process %d", *pid);
	return NULL;
}

struct bprobe_error *find_followed(struct engine *engine)
{
	bool has_others = false;

	engine->followed = NEW_ARRAY(&engine->arena, struct followed_tasks, 1);
	vec_each(site, &engine->model->sites)
		if (!is_sampled(*site))
			*(is_user_site(*site) ? &engine->followed->has_uprobes : &has_others) =
				true;
	return has_others ? with_loader_log(engine, watch_forks) : NULL;
}

/* These two return an errno. A thread that has gone is no failure to the caller. */
static int keep_event(struct engine *engine, struct relative *relative, int event,
		      const struct probe *carries)
{
	if (event < 0)
		return errno;
	vec_push(&engine->arena, &relative->events, {.fd = event, .carries = carries});
	return 0;
}

static int open_uprobes(struct engine *engine, struct relative *relative, bool is_inherited)
{
	int code = 0;

	vec_each(attachment, &engine->attachments)
		if (!code && attachment->mechanism == MECHANISM_UPROBE_EVENT && attachment->fd >= 0)
			code = keep_event(engine, relative,
					  open_trace_event(attachment->trace_event,
							   relative->thread, is_inherited),
					  attachment->probes.items[0]);
	return code;
}

/* This event hangs up once the thread and all that inherited it have exited, if it has a buffer. */
static int watch_lineage(struct engine *engine, struct relative *relative)
{
	struct perf_event_attr attributes = {.type = PERF_TYPE_SOFTWARE,
					     .config = PERF_COUNT_SW_DUMMY,
					     .disabled = true,
					     .inherit = true,
					     .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_READ};
	struct followed_tasks *followed = engine->followed;
	int event = open_perf_event(&attributes, relative->thread, sched_getcpu());

	/* A kernel that lets such an event be inherited never swaps the events of its holders. */
	if (event < 0 && errno == EINVAL) {
		followed->can_be_swapped = followed->has_uprobes;
		attributes.sample_type = 0;
		event = open_perf_event(&attributes, relative->thread, sched_getcpu());
	}
	if (keep_event(engine, relative, event, NULL) ||
	    !map_shared(&engine->arena, event, 0, getpagesize(), true))
		return errno;
	vec_push(&engine->arena, &followed->lineages, {.fd = event});
	return 0;
}

/* An event that is not inherited keeps its holder out of all swaps. */
static int forbid_swaps(struct engine *engine, struct relative *relative)
{
	struct perf_event_attr attributes = {
		.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY, .disabled = true};

	return engine->followed->can_be_swapped
		       ? keep_event(engine, relative,
				    open_perf_event(&attributes, relative->thread, -1), NULL)
		       : 0;
}

static FALLIBLE arm_first_thread(struct engine *engine, pid_t thread)
{
	struct relative *relative =
		vec_push(&engine->arena, &engine->followed->first_threads, {.thread = thread});
	int code = watch_lineage(engine, relative)
			   ?: forbid_swaps(engine, relative) ?: open_uprobes(engine, relative, true);

	if (code == EMFILE)
		return error_hint(error_system(code, "-f takes a descriptor for each probe in each "
						     "thread"),
				  "raise the limit with ulimit -n, or probe fewer places");
	return code && code != ESRCH ? error_system(code, "cannot follow thread %d", thread) : NULL;
}

static struct relative *find_relative(const struct followed_tasks *followed, pid_t thread,
				      bool or_first_thread)
{
	vec_each(relative, &followed->secured)
		if (relative->thread == thread)
			return relative;
	vec_each(relative, &followed->first_threads)
		if (or_first_thread && relative->thread == thread)
			return relative;
	return NULL;
}

static void close_events(struct relative *relative)
{
	vec_each(event, &relative->events)
		close_descriptor(&event->fd);
	relative->thread = 0;
	relative->events.count = 0;
}

static bool secure(struct engine *engine, pid_t thread)
{
	struct followed_tasks *followed = engine->followed;
	struct relative *relative;

	if (find_relative(followed, thread, true))
		return true;
	relative = find_relative(followed, 0, false)
			   ?: vec_push(&engine->arena, &followed->secured, {0});
	relative->thread = thread;
	if (!open_uprobes(engine, relative, false))
		return true;
	close_events(relative);
	return false;
}

/* A fork did no harm if the parent and the child are both still alive once they are secured. */
static void note_fork(struct engine *engine, pid_t parent_thread, pid_t thread)
{
	bool is_safe;

	if (engine->is_detached || find_relative(engine->followed, parent_thread, true))
		return;
	is_safe = secure(engine, parent_thread);
	if (!secure(engine, thread) || !is_safe)
		note_gap(engine,
			 "a descendant ended right after a fork, which before Linux 6.12 can "
			 "suspend the probes of its parent or child");
}

static void note_exit(struct engine *engine, pid_t thread)
{
	struct relative *relative = find_relative(engine->followed, thread, true);

	if (relative && relative == find_relative(engine->followed, thread, false))
		close_events(relative);
	else if (relative)
		relative->thread = -1;
}

static void note_task(struct engine *engine, uint32_t type, pid_t parent_thread, pid_t thread)
{
	pthread_mutex_lock(&engine->links_lock);
	if (type == PERF_RECORD_FORK)
		note_fork(engine, parent_thread, thread);
	else if (type == PERF_RECORD_EXIT)
		note_exit(engine, thread);
	else if (type == PERF_RECORD_LOST)
		note_gap(engine, "tasks came and went too fast to follow");
	pthread_mutex_unlock(&engine->links_lock);
}

static FALLIBLE arm_new_threads(struct engine *engine, size_t *count)
{
	AUTO_ARENA struct arena arena = {0};
	pid_vec processes = traced_processes(engine, &arena), fresh = {0};

	TRY(add_processes(engine, &processes));
	vec_each(pid, &processes) {
		pid_vec threads = process_threads(&arena, *pid);

		vec_each(thread, &threads) {
			void **known = table_slot(&engine->arena, &engine->followed->known, thread,
						  sizeof(*thread));

			if (!*known)
				TRY(arm_first_thread(engine, *vec_push(&arena, &fresh, *thread)));
			*known = engine;
		}
	}
	*count = fresh.count;
	return engine->followed->can_be_swapped ? watch_fork_records(engine, &fresh, note_task)
						: NULL;
}

struct bprobe_error *arm_followed(struct engine *engine)
{
	size_t count = 1;

	for (int round = 0; count && round < ROUND_COUNT; round++)
		TRY(arm_new_threads(engine, &count));
	return NULL;
}

static void forget_exited(const struct engine *engine)
{
	AUTO_BUFFER struct buffer keys = {0};

	list_keys(engine->maps.traced, sizeof(pid_t), FOLLOWED_PROCESS_MAX, &keys);
	for (size_t index = 0; index < keys.length / sizeof(pid_t); index++) {
		const pid_t *pid = (const pid_t *)keys.bytes + index;

		if (*pid > 0 && kill(*pid, 0) && errno == ESRCH)
			bpf_map_delete_elem(engine->maps.traced, pid);
	}
}

void tend_followed(struct engine *engine)
{
	struct followed_tasks *followed = engine->followed;

	if (monotonic_time() - followed->last_sweep > SWEEP_INTERVAL) {
		forget_exited(engine);
		followed->last_sweep = monotonic_time();
	}
	if (engine->control->unfollowed)
		note_gap(engine, "there are too many descendants at once");
}

bool followed_have_ended(const struct engine *engine)
{
	struct followed_tasks *followed = engine->followed;

	poll(followed->lineages.items, followed->lineages.count, 0);
	vec_each(lineage, &followed->lineages)
		if (!(lineage->revents & POLLHUP))
			return false;
	return true;
}

static void take_stopped(const struct engine *engine, struct relative *relative,
			 struct arena *arena, descriptor_vec *events)
{
	vec_each(event, &relative->events)
		if (event->carries && event->fd >= 0 && is_stopped(engine, event->carries))
			vec_push(arena, events, take_descriptor(&event->fd));
}

void take_stopped_events(struct engine *engine, struct arena *arena, descriptor_vec *events)
{
	vec_each(relative, &engine->followed->secured)
		take_stopped(engine, relative, arena, events);
	vec_each(relative, &engine->followed->first_threads)
		take_stopped(engine, relative, arena, events);
}

void release_followed(struct engine *engine)
{
	vec_each(relative, &engine->followed->secured)
		close_events(relative);
	vec_each(relative, &engine->followed->first_threads)
		close_events(relative);
	engine->followed->lineages.count = 0;
}
