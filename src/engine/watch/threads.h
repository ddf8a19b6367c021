/*
 * The kernel ties a scoped uprobe to one thread of the process, and stops it without a word when
 * that thread exits or another calls exec. So each such thread is watched, and the probes move on.
 */
#pragma once

#include "engine/state.h"

void watch_threads(struct engine *engine);
void follow_threads(struct engine *engine);
