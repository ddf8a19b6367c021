/* One search for the sites of a place: what it has found so far, and what it has skipped. */
#pragma once

#include "resolve/resolver.h"

#define EXAMPLES_SHOWN 3

struct site_search {
	struct resolver *resolver;
	const struct place *place;
	enum head_form form;
	bool is_listing;  /* nothing is going to be probed: stay quiet, and keep every alias */
	bool is_optional; /* by `maybe` or `or`: what does not exist is not missed, or waited for */
	const struct spec *spec; /* NULL where there is only a place */
	struct name_pattern pattern;
	site_vec found;
	struct table seen;
	struct skipped {
		size_t count;
		const char *examples;
	} skipped;
};

/* Keeps a copy, unless an alias of it is there already. */
void add_site(struct site_search *search, const struct site *site);
/* False if an alias of it was there already. */
bool remember_site(struct site_search *search, struct site *site);
bool has_site_at(const struct site_search *search, const struct binary *binary,
		 const struct point *point);
/* Under a glob, notes the reason and goes on; otherwise returns the error. */
FALLIBLE skip_site(struct site_search *search, const char *name, struct bprobe_error *reason);
/* Notes the reason and goes on, whatever the place is. */
void note_skipped(struct site_search *search, const char *name, struct bprobe_error *reason);
/* Sets `pattern`, which is_wanted goes by. */
void prepare_pattern(struct site_search *search);
bool is_excluded(const struct resolver *resolver, const char *function);
bool is_wanted(const struct site_search *search, const char *function);
