/* Reading events, and the stats of all hits. */
#pragma once

#include "api/handles.h"

FALLIBLE read_stats(struct bprobe_session *session, struct event_stats *stats);
/* For a pinned set whose ring is taken: events stay in it until they are known to have arrived. */
size_t peek_events(struct bprobe_session *session, bprobe_event_handler *handler, void *context);
void take_events(struct bprobe_session *session, size_t count);
