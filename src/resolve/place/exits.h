/* Return probes that leave the return address alone: the mechanism that users know as `ret`. */
#pragma once

#include "resolve/sites/search.h"

/* Never fails, but notes in the site which calls the waypoints do not cover. */
void find_waypoints(struct site_search *search, struct site *site);
