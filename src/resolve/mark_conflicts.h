/* The kernel runs the probes of one site in an order of its own, which differs by mechanism. */
#pragma once

#include "resolve/resolver.h"

/* Warns where one spec changes a mark that another reads at the same site, under the same key. */
void warn_of_mark_conflicts(struct resolver *resolver, const struct model *model);
