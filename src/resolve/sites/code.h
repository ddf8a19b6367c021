/* Sites in code, of the kernel or a program: by function, address, line or pattern. */
#pragma once

#include "resolve/sites/search.h"

/* As find_code_file, but the running kernel and its modules are their images. */
FALLIBLE find_source_binary(struct resolver *resolver, const struct place *place,
			    struct binary **binary);
