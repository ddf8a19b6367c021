/* Puts the sites of all specs together into events, aggregations and marks. */
#pragma once

#include "resolve/resolver.h"

FALLIBLE resolve_script(struct resolver *resolver, const struct script *script,
			struct model *model);
