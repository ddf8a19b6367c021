/* The call instructions that can lead to a function, at once or by way of tail calls. */
#pragma once

#include "resolve/resolver.h"

struct callers {
	waypoint_vec waypoints; /* around each of them */
	size_t count;
	/* What can call it unseen: */
	bool is_exported;   /* code that is not loaded yet, or that looks it up */
	bool is_pointed_at; /* calls through pointers */
	bool are_too_many;  /* none of them is given then */
	bool has_unprobeable;
};

struct callers find_callers(struct resolver *resolver, const struct site *site, size_t most);
/* Adds all the calls through pointers in the site's file, if they are few. */
void add_pointer_callers(struct resolver *resolver, const struct site *site,
			 struct callers *callers);

/* Globs for is_symbol_among. */
extern const char *const return_twice[];
