/* Probes that would harm a program, or mislead. */
#pragma once

#include "resolve/resolver.h"

/* Chooses a way to probe the return that the program survives, or says why there is none. */
FALLIBLE make_return_harmless(struct resolver *resolver, struct site *site);
void warn_of_hazards(const struct notices *notices, const site_vec *sites);
