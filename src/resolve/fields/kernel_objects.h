/* Expressions over the kernel's own structs. They are unavailable where its BTF lacks a member. */
#pragma once

#include "resolve/expr/evaluate.h"

/* `members` can be "a.b". */
const struct expr *member_address(struct evaluation *evaluation, const struct expr *object,
				  const char *type, const char *members);
const struct expr *member_value(struct evaluation *evaluation, const struct expr *object,
				const char *type, const char *members);
/* The struct that the result is or points to, with its address; NULL if it is none in the kernel's
 * memory. */
const struct type *kernel_object(struct evaluation *evaluation, const struct result *result,
				 const struct expr **address);
