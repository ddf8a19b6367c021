/* Where a site in a program or a library is, and whether a probe there is safe. */
#pragma once

#include "resolve/sites/search.h"

FALLIBLE find_offset_site(struct site_search *search, struct binary *binary);
/* Checks that a uprobe at site->target.address does no harm, and fills in where that is. */
FALLIBLE locate_user_site(struct site_search *search, struct site *site);
