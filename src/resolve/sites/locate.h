/* Fills in a site in a file, whether that is a program or of the kernel. */
#pragma once

#include "resolve/sites/search.h"

/* Fills in a site at site->target.address of any kind of file. */
FALLIBLE locate_file_site(struct site_search *search, struct binary *binary, struct site *site);
