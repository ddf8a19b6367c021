/* From a place to its sites. */
#pragma once

#include "resolve/resolver.h"

struct site_search {
	struct resolver *resolver;
	const struct place *place;
	enum head_form form;
	bool is_listing; /* nothing is going to be probed: stay quiet, and keep every alias */
	site_vec found;
	struct table seen;
	struct skipped {
		size_t count;
		const char *examples;
	} skipped;
};

/* Finds at least one, or says why there is none. */
FALLIBLE find_sites(struct site_search *search);

/* For the finders of each kind of place. */
FALLIBLE find_kernel_sites(struct site_search *search, const char *module);
FALLIBLE find_user_sites(struct site_search *search, struct binary *binary);
FALLIBLE find_usdt_sites(struct site_search *search);
FALLIBLE find_tracepoint_sites(struct site_search *search);

/* The file that the place's target names. NULL, without an error, if it names a module. */
FALLIBLE find_target_binary(struct resolver *resolver, const struct place *place,
			    struct binary **binary);
/* Checks that a uprobe at site->address does no harm, and fills in where that is. */
FALLIBLE locate_user_site(struct site_search *search, struct site *site);
/* Keeps a copy, unless an alias of it is there already. */
void add_site(struct site_search *search, const struct site *site);
/* Under a glob, notes the reason and goes on; otherwise returns the error. */
FALLIBLE skip_site(struct site_search *search, const char *name, struct bprobe_error *reason);
bool is_wanted(const struct site_search *search, const char *function);
