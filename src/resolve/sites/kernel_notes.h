/* What the sites of the running kernel and those of its image have in common. */
#pragma once

#include "resolve/sites/search.h"

/* Tells the user, once for each module, that its probes wait for it to load. */
void announce_wait(struct resolver *resolver, const char *module, const char *remark);
void note_shared_names(struct site_search *search, const symbol_vec *symbols, bool has_owners);
