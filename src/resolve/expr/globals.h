/* Which variable a global's name means, where a process has several of that name. */
#pragma once

#include "resolve/resolver.h"

/* Takes an address in the site's file. For a library's global, gives that of the copy in use. */
const struct expr *address_in_use(struct resolver *resolver, const struct site *site,
				  const struct expr *address);
/* For @NAME in a program: NULL if its file has no such variable. Says if it had to choose. */
const struct expr *site_global_address(struct resolver *resolver, const struct site *site,
				       const char *name);
/* The program whose copy of the library's variable is used in its place; or NULL. */
const struct binary *program_taking_over(struct resolver *resolver, struct binary *library,
					 uint64_t address);
