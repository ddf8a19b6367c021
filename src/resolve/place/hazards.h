/* Probes that would harm a program, or mislead. */
#pragma once

#include "resolve/sites/search.h"

/* Chooses a way to probe the return that the program survives, or says why there is none. */
FALLIBLE make_return_harmless(struct site_search *search, struct site *site);
/* What a uretprobe would do to the program for certain, or NULL. */
const char *certain_uretprobe_harm(const struct site *site);
void warn_of_hazards(const struct notices *notices, const site_vec *sites);
