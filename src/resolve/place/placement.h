/*
 * Moves the probe of a function's entry to a later instruction that runs exactly once a call. The
 * site keeps the entry's address, and its expressions still see the registers as they were there.
 */
#pragma once

#include "resolve/resolver.h"

/* Where the first instruction cannot take a probe, or can run twice in a call. */
void place_safely(struct site *site);
/* To one that the kernel emulates, if all that the site's probe IR reads is still there. */
void place_cheaply(struct resolver *resolver, struct site *site);
/* Takes back each such move that would let another site fire first. */
void keep_sites_in_order(struct model *model);
