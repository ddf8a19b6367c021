/* Tells early that a run will have too many sites, since resolving that many takes seconds. */
#pragma once

#include "resolve/order.h"
#include "resolve/resolver.h"

struct census {
	struct resolver *resolver;
	struct table counts; /* the least number of sites, by a spec's place and body */
	bool is_taken;
};

/* A line has been resolved to so many sites. */
void note_site_count(struct census *census, const struct script_line *line, size_t count);
/* Fails only if the waiting lines are sure to exceed the limit. */
FALLIBLE check_room_for_sites(struct census *census, size_t present,
			      const script_line_vec *waiting);
NEVER_NULL FALLIBLE too_many_sites(const struct spec *spec);
