/* What it takes to read a value, beyond its type and its place. */
#pragma once

#include "resolve/resolver.h"

struct site_context {
	struct arena *arena;
	struct resolver *resolver;
	const struct site *site;
	const struct point *point; /* NULL without debug information */
};
