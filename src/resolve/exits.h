/* Return probes that leave the return address alone, by probing each way out of a function. */
#pragma once

#include "resolve/resolver.h"

FALLIBLE find_exits(struct resolver *resolver, struct site *site);
