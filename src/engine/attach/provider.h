/* How one kind of site is attached. Each has a file of its own, and a row in providers.c. */
#pragma once

#include "engine/state.h"

struct link_provider {
	const char *action; /* for "no permission to ..." */
	/* Says why this kernel, or these options, cannot have the kind at all. Optional. */
	struct bprobe_error *(*check)(const struct engine *engine);
	/*
	 * Links the attachment's program to the probe, for its pid unless that is 0, and fills in
	 * the mechanism. Returns the link, or -1 with errno set.
	 */
	int (*link)(struct engine *engine, const struct probe *probe,
		    struct attachment *attachment);
	/* In place of `link`, for a kind that takes a link for each CPU or thread. */
	struct bprobe_error *(*link_all)(struct engine *engine, const struct probe *probe,
					 int program);
	/* What the kernel means by refusing the site with this errno, or NULL. Optional. */
	struct bprobe_error *(*explain)(int code, const struct site *site);

	/* The rest is for a kind that has multi links. */
	enum mechanism multi_mechanism;
	enum via multi_via;
	/* `taken` starts empty for each load group. If this is NULL, every probe fits. */
	bool (*fits_multi)(struct engine *engine, const struct load_group *group,
			   const struct probe *probe, struct table *taken);
};

extern const struct link_provider kprobe_links, uprobe_links, tracepoint_links, sample_links,
	watchpoint_links;
