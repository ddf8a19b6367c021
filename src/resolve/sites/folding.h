/*
 * Compilers and linkers keep one copy of functions whose code is the same. A probe on one of them
 * then fires for all, and nothing at the hit tells whose call it is.
 */
#pragma once

#include "resolve/sites/search.h"

/* Says which other functions have the code of those that were found. */
void warn_of_folded_functions(const struct site_search *search);
/* For a function that was not found: an error if that is why. */
FALLIBLE check_not_folded(const struct site_search *search, struct debug *debug);
