/* Functions of programs on which a probe does harm, or counts something other than calls. */
#pragma once

#include "resolve/resolver.h"

/* An error if a return probe there would change what the program does. */
FALLIBLE check_return_is_harmless(const struct site *site);
/* Warns of what can go wrong at the sites of one spec, though it need not. */
void warn_of_hazards(const struct notices *notices, const site_vec *sites);
