/* Sites that take debug information to find: copies of a function, lines, and patterns. */
#pragma once

#include "resolve/sites/search.h"

FALLIBLE find_line_sites(struct site_search *search, struct binary *binary);
/* Completes the sites that symbols gave with what the file's debug information adds. */
FALLIBLE add_copies(struct site_search *search, struct binary *binary);
/* The functions or the files that the place names. */
FALLIBLE find_source_scopes(struct site_search *search, struct binary *binary,
			    source_scope_vec *scopes);
