/* Which functions a name in a place stands for. */
#pragma once

#include "resolve/sites/search.h"

/* Whether a function's name stands for its clones and inlined copies too. */
bool means_every_copy(const struct site_search *search);
/* Whether a name that finds nothing could be the end of a longer one. */
bool has_namespaces(struct binary *binary);
/* Whether the symbol is the place's function, or a clone of it. */
bool names_symbol(const struct site_search *search, const char *symbol);
NEVER_NULL FALLIBLE no_such_function(const struct site_search *search, struct binary *binary);
/* Whether it is the name in the source that matches, without the suffix of a clone. */
bool names_source_of(const struct site_search *search, const char *symbol);
