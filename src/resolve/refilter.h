/* Gives the sites of a pinned set another predicate. */
#pragma once

#include "resolve/resolver.h"

/*
 * Resolves the site's spec again, with `filter` for its predicate; an empty one passes all. The
 * site must have come from find_sites, and have its spec.
 */
FALLIBLE resolve_with_filter(struct resolver *resolver, struct model *model, struct site *site,
			     const char *filter);
/* All sites of a stored spec, looked for in `target`, which is where they were found before. */
FALLIBLE find_sites_again(struct resolver *resolver, const struct spec *stored, const char *target,
			  site_vec *found);
/* Whether the spec has an `if` that a filter would replace. */
bool has_own_filter(const struct spec *spec);
