/* Which kernel sites give the same answer through fentry and fexit as through a kprobe. */
#pragma once

#include "resolve/resolver.h"

/* Sets `fits_trampoline`. Fails only if --via demands fentry for a site that cannot have it. */
FALLIBLE choose_trampolines(struct resolver *resolver, struct model *model);
