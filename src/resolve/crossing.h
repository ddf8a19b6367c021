/*
 * A uretprobe replaces a return address. A program dies if an exception has to unwind through that
 * frame, or if its stack is switched or moved while the call is under way.
 */
#pragma once

#include "resolve/resolver.h"
#include "symbols/slots.h"

/* What could happen to a call of the site's function, as a phrase; NULL if neither can. */
const char *crossing_hazard(struct resolver *resolver, const struct site *site);
/* Whether the function behind the slot is known to do neither. */
bool is_quiet_slot(struct resolver *resolver, struct binary *binary, const struct slot *slot);
