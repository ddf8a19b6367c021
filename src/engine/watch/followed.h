/*
 * Follows the targets' descendants. A perf event that tasks inherit carries each uprobe into every
 * new thread and process, and into no other; one more tells when the last of them has ended.
 *
 * Before 6.12 the scheduler may swap the events of two tasks that have only inherited ones. The
 * first to exit then takes the other's away, and with them its breakpoints. So there, a task that
 * has inherited its events gets its own as soon as it starts another.
 */
#pragma once

#include "engine/state.h"

FALLIBLE find_followed(struct engine *engine);
/* After the attach: extends the uprobes to every thread, and to what those start. */
FALLIBLE arm_followed(struct engine *engine);
void tend_followed(struct engine *engine);
bool followed_have_ended(const struct engine *engine);
/* Hands over the events that carry stopped probes. */
void take_stopped_events(struct engine *engine, struct arena *arena, descriptor_vec *events);
void release_followed(struct engine *engine);
