#include "engine/watch/stopped.h"

#include <errno.h>

#include "engine/state.h"
#include "engine/watch/rewrites.h"

enum stop_reason stop_reason_of(const struct engine *engine, const struct event *event)
{
	return engine->costs ? engine->costs[event->index].stop_reason : NOT_STOPPED;
}

bool is_stopped(const struct engine *engine, const struct probe *probe)
{
	return stop_reason_of(engine, probe->site->event) ||
	       is_rewritten(&engine->rewrites, file_of(probe));
}
