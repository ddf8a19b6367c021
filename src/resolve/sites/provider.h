/* How one kind of place leads to sites. Each has a file of its own, and a row in sites.c. */
#pragma once

#include "resolve/sites/search.h"

struct site_provider {
	/* Calls add_site for each, or says why there is none. */
	struct bprobe_error *(*find)(struct site_search *search);
	/* Tells the user what to know before probing those that were found. Optional. */
	void (*warn)(const struct site_search *search);
};

extern const struct site_provider code_sites, usdt_sites, tracepoint_sites, sample_sites,
	watchpoint_sites;
