#include "resolve/site_kind.h"

const struct site_traits *site_traits(enum site_kind kind)
{
	static const struct site_traits kernel = {.name = "kprobe",
						  .return_name = "kretprobe",
						  .hook = HOOK_KPROBE,
						  .return_hook = HOOK_KRETPROBE,
						  .is_instruction = true};
	static const struct site_traits user = {.name = "uprobe",
						.return_name = "uretprobe",
						.hook = HOOK_UPROBE,
						.return_hook = HOOK_URETPROBE,
						.in_user_space = true,
						.is_instruction = true};
	static const struct site_traits tracepoint = {.name = "tracepoint",
						      .hook = HOOK_TRACEPOINT};
	static const struct site_traits sample = {.name = "perf_event", .hook = HOOK_SAMPLE};
	static const struct site_traits watchpoint = {.name = "watchpoint",
						      .hook = HOOK_WATCHPOINT};

	switch (kind) {
	case SITE_KERNEL:
		return &kernel;
	case SITE_USER:
		return &user;
	case SITE_TRACEPOINT:
		return &tracepoint;
	case SITE_SAMPLE:
		return &sample;
	case SITE_WATCHPOINT:
		return &watchpoint;
	}
	__builtin_unreachable();
}
