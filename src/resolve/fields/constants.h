/* The names that the types enum(), flags() and signal show. */
#pragma once

#include "resolve/expr/evaluate.h"

/* `own` is the declared type of the value, or NULL. */
FALLIBLE find_constants(const struct evaluation *evaluation, const struct suffix *suffix,
			const struct type *own, const struct type **enumeration);
/* An enum of ENOENT and the rest. */
const struct type *errno_names(struct arena *arena);
