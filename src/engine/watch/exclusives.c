#include "engine/watch/exclusives.h"

#include "base/thread.h"
#include "engine/watch/guard.h"
#include "engine/watch/stopped.h"

#define LOOK_MILLISECONDS 2

struct exclusive_watch {
	struct ticker ticker;
	size_t removed;
	bool *is_reported; /* by event */
};

static size_t count_stopped(const struct engine *engine)
{
	size_t count = 0;

	vec_each(event, &engine->model->events)
		count += stop_reason_of(engine, *event) == STOPPED_FOR_EXCLUSIVE;
	return count;
}

static bool remove_holders(void *argument)
{
	struct engine *engine = argument;
	size_t stopped = count_stopped(engine);

	if (stopped > engine->exclusives->removed)
		remove_stopped(engine);
	engine->exclusives->removed = stopped;
	return true;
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
		    .ticker = {.milliseconds = LOOK_MILLISECONDS,
			       .tick = remove_holders,
			       .context = engine},
		    .is_reported = NEW_ARRAY(arena, bool, engine->model->events.count));
	code = start_ticker(&engine->exclusives->ticker);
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
	stop_ticker(&engine->exclusives->ticker);
	report_exclusives(engine);
	engine->exclusives = NULL;
}
