/* What a place's target names: a file, a module, or the kernel. */
#pragma once

#include "resolve/sites/search.h"

/* The file that the place's target names. NULL, without an error, if it names a module. */
FALLIBLE find_target_binary(struct resolver *resolver, const struct place *place,
			    struct binary **binary);
/* The same, but a kernel that is not the running one is a file too. */
FALLIBLE find_code_file(struct resolver *resolver, const struct place *place,
			struct binary **binary);
NEVER_NULL FALLIBLE no_such_target(struct resolver *resolver, const struct place *place);
/* The place's target as the name of a module, or NULL. */
const char *module_of(struct resolver *resolver, const struct place *place);
