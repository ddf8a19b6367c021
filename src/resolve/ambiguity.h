/* Resolves one line of a script, in whichever of its two readings the probed code bears out. */
#pragma once

#include "resolve/resolver.h"

struct reading {
	const struct spec *spec;
	site_vec sites;
	struct aggregation *aggregations; /* one for each site, if the spec aggregates */
};

/* `model` is only read, for its marks. */
FALLIBLE resolve_line(struct resolver *resolver, struct model *model,
		      const struct script_line *line, struct reading *reading);
