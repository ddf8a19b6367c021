#pragma once

/* How the kernel attaches a program to a site. */
enum mechanism {
	MECHANISM_KPROBE,
	MECHANISM_KPROBE_EVENT, /* defined in tracefs, for a maxactive or a module */
	MECHANISM_KPROBE_MULTI,
	MECHANISM_UPROBE,
	MECHANISM_UPROBE_MULTI,
	MECHANISM_TRACEPOINT,
	MECHANISM_RAW_TRACEPOINT,
	MECHANISM_UPROBE_EVENT, /* defined in tracefs, so that children can inherit it */
	MECHANISM_TRAMPOLINE,
	MECHANISM_SAMPLING, /* a perf event that overflows, on one CPU or in one thread */
};
