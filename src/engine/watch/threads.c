#include "engine/watch/threads.h"

#include <errno.h>
#include <sys/epoll.h>

#include "base/mapping.h"
#include "engine/attach/attach.h"
#include "engine/attach/perf.h"
#include "engine/state.h"
#include "process/proc.h"

/* When a whole process exits, its other threads take a moment to follow the first. */
#define EXIT_GRACE_MICROSECONDS 20000

/* A perf event hangs up when its thread exits, if it has a buffer. */
static void watch_thread(struct engine *engine, pid_t pid)
{
	struct perf_event_attr attributes = {
		.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY, .disabled = true};
	struct epoll_event interest = {.events = EPOLLONESHOT, .data = {.u32 = pid}};
	int event = open_perf_event(&attributes, process_live_thread(pid), -1);

	if (event < 0 && errno != ESRCH) {
		engine->has_gap = true;
		notify(engine->options->notices,
		       "cannot watch the first thread of process %d (%s), so hits may go uncounted "
		       "if it "
		       "ends before the others",
		       pid, strerror(errno));
	}
	if (event >= 0 && map_shared(&engine->arena, arena_own_descriptor(&engine->arena, event), 0,
				     getpagesize(), true))
		epoll_ctl(engine->threads, EPOLL_CTL_ADD, event, &interest);
}

void watch_threads(struct engine *engine)
{
	bool has_uprobes = false;

	vec_each(site, &engine->model->sites)
		has_uprobes |= is_user_site(*site);
	if (!has_uprobes)
		return;
	engine->threads = arena_own_descriptor(&engine->arena, epoll_create1(EPOLL_CLOEXEC));
	vec_each(target, &engine->options->targets)
		watch_thread(engine, target->pid);
}

void follow_threads(struct engine *engine)
{
	struct epoll_event ended;

	while (engine->threads && engine->control->armed &&
	       epoll_wait(engine->threads, &ended, 1, 0) == 1) {
		AUTO_ERROR struct bprobe_error *error = NULL;
		pid_t pid = (pid_t)ended.data.u32;

		if (!process_is_running(pid))
			continue;
		if (process_is_losing_threads(pid))
			usleep(EXIT_GRACE_MICROSECONDS);
		if (!process_is_running(pid))
			continue;
		engine->has_gap = true;
		watch_thread(engine, pid);
		pthread_mutex_lock(&engine->links_lock);
		error = attach_again(engine, pid);
		pthread_mutex_unlock(&engine->links_lock);
		notify(engine->options->notices,
		       "process %d goes on without the thread that held its probes; %s", pid,
		       error ? error->message
			     : "they are armed again, but hits in between were lost");
	}
}
