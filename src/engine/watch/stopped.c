#include "engine/watch/stopped.h"

#include <errno.h>

#include "engine/state.h"
#include "engine/watch/rewrites.h"

bool engine_has_stopped(const struct engine *engine, const struct event *event)
{
	return engine->costs && engine->costs[event->index].is_stopped;
}

bool is_stopped(const struct engine *engine, const struct probe *probe)
{
	return engine_has_stopped(engine, probe->site->event) ||
	       is_rewritten(&engine->rewrites, file_of(probe));
}
