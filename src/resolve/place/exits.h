/* Return probes that leave the return address alone: the mechanism that users know as `ret`. */
#pragma once

#include "resolve/sites/search.h"

/* It always finds a way, and says in the site which calls that does not cover. */
void find_waypoints(struct site_search *search, struct site *site);
