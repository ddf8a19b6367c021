/*
 * A system call's number means one call to a 64-bit caller and another to a 32-bit one. So a field
 * of type `syscall` has a last fetch that says which the caller is.
 */
#pragma once

#include "resolve/expr/evaluate.h"

/* `source` is the result that the field was captured from. */
void add_abi_fetch(struct evaluation *evaluation, const struct result *source, struct field *field);
/* Whether a pinned set's fields were stored without that fetch, as release 0.1.0 first did. */
bool lacks_abi_fetches(const struct model *model);
