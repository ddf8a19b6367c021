/* Which variable a global's name means, where a process has several of that name. */
#pragma once

#include "resolve/resolver.h"

/* Takes an address in the site's file. For a library's global, gives that of the copy in use. */
const struct term *address_in_use(struct resolver *resolver, const struct site *site,
				  const struct term *address);
/* For @NAME in a program: NULL if its file has no such variable. Says if it had to choose. */
const struct term *site_global_address(struct resolver *resolver, const struct site *site,
				       const char *name);
