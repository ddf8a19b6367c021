/* From a place to its sites. */
#pragma once

#include "resolve/sites/search.h"

/* Finds at least one site, or says why there is none. */
FALLIBLE find_sites(struct site_search *search);
