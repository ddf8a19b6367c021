/* Resolves one line of a script, in whichever of its two readings the probed code bears out. */
#pragma once

#include "resolve/resolver.h"

struct reading {
	const struct spec *spec;
	site_vec sites;
	bool has_found_place;
};

/* `model` is only read, for its marks. A `maybe` can leave the reading without a site. */
FALLIBLE resolve_line(struct resolver *resolver, struct model *model,
		      const struct script_line *line, struct reading *reading);
