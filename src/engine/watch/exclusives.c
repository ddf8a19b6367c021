#include "engine/watch/exclusives.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>

#include "base/thread.h"
#include "engine/watch/guard.h"
#include "engine/watch/stopped.h"

#define LOOK_MILLISECONDS 2

struct exclusive_watch {
	pthread_t thread;
	int stop;
	bool *is_reported; /* by event */
};

static size_t count_stopped(const struct engine *engine)
{
	size_t count = 0;

	vec_each(event, &engine->model->events)
		count += stop_reason_of(engine, *event) == STOPPED_FOR_EXCLUSIVE;
	return count;
}

static void *remove_holders(void *argument)
{
	struct engine *engine = argument;
	struct pollfd stop = {.fd = engine->exclusives->stop, .events = POLLIN};
	size_t removed = 0;

	do {
		size_t stopped = count_stopped(engine);

		if (stopped > removed)
			remove_stopped(engine);
		removed = stopped;
	} while (poll(&stop, 1, LOOK_MILLISECONDS) <= 0);
	return NULL;
}

static bool can_hold_thread(const struct model *model)
{
	vec_each(site, &model->sites)
		if ((*site)->target.sampling.watched)
			return WATCHES_BEFORE_ACCESS;
	return false;
}

struct bprobe_error *watch_exclusives(struct engine *engine)
{
	struct arena *arena = &engine->arena;
	int code;

	if (!can_hold_thread(engine->model))
		return NULL;
	engine->exclusives =
		NEW(arena, struct exclusive_watch,
		    .stop = arena_own_descriptor(arena, eventfd(0, EFD_CLOEXEC)),
		    .is_reported = NEW_ARRAY(arena, bool, engine->model->events.count));
	code = engine->exclusives->stop < 0
		       ? errno
		       : start_thread(&engine->exclusives->thread, remove_holders, engine);
	if (!code)
		return NULL;
	engine->exclusives = NULL;
	return error_system(code, "cannot guard the watchpoints");
}

void report_exclusives(struct engine *engine)
{
	if (!engine->exclusives)
		return;
	vec_each(event, &engine->model->events) {
		bool *is_reported = &engine->exclusives->is_reported[(*event)->index];

		if (*is_reported || stop_reason_of(engine, *event) != STOPPED_FOR_EXCLUSIVE)
			continue;
		*is_reported = true;
		notify(engine->options->notices,
		       "%s: removed its watchpoint, which met an exclusive load or store. Each hit "
		       "would make the store fail, and the thread would never get past it",
		       (*event)->name);
	}
}

void stop_watching_exclusives(struct engine *engine)
{
	if (!engine->exclusives)
		return;
	eventfd_write(engine->exclusives->stop, 1);
	pthread_join(engine->exclusives->thread, NULL);
	report_exclusives(engine);
	engine->exclusives = NULL;
}
