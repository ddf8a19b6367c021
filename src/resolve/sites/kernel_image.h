#pragma once

#include "resolve/sites/search.h"

FALLIBLE locate_image_site(struct site_search *search, struct site *site);
/* Finds a site of the running kernel in its image. */
bool link_site(struct binary *image, struct site *site);
void finish_image_sites(struct site_search *search, struct binary *image);
