/*
 * The kernel knows a uprobe by its file and offset. After `cp` has written other code there, each
 * process that maps the file gets a breakpoint at that offset, even inside an instruction.
 */
#pragma once

#include "compile/plan.h"

struct rewrite_watch {
	VEC(struct probed_file *) files;
};

void watch_rewrites(struct rewrite_watch *watch, struct arena *arena,
		    const struct compiled *compiled);
/* The next probed file whose contents have changed, or NULL. Each is returned once. */
const struct binary *next_rewritten(struct rewrite_watch *watch);
/* `file` may be NULL. */
bool is_rewritten(const struct rewrite_watch *watch, const struct binary *file);
