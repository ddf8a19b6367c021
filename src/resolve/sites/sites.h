/* From a place to its sites. */
#pragma once

#include "resolve/sites/search.h"

/* Finds at least one site, or says why there is none. */
FALLIBLE find_sites(struct site_search *search);
/* The same, without notices. */
FALLIBLE find_sites_quietly(struct site_search *search);
