/*
 * The kernel knows a uprobe by its file and offset. After `cp` has written other code there, each
 * process that maps the file gets a breakpoint at that offset, even inside an instruction.
 */
#pragma once

#include "engine/engine.h"

void watch_rewrites(struct engine *engine);
/* Removes the probes of each file that has other contents by now, and says so. */
void follow_rewrites(struct engine *engine);
/* `file` may be NULL. */
bool is_rewritten(const struct engine *engine, const struct binary *file);
