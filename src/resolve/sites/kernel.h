/* Sites in the kernel and its modules, by name or by address. */
#pragma once

#include "resolve/sites/search.h"

FALLIBLE find_kernel_sites(struct site_search *search, const char *module);
/* The loaded module that a function is in; NULL for the kernel's own, and for an unknown one. */
FALLIBLE find_owning_module(struct resolver *resolver, const char *function, const char **module);
