/* The types `path` and `fd`. */
#pragma once

#include "resolve/expr/evaluate.h"

/* Of a `struct file`, `path` or `dentry`, or a pointer to one. */
FALLIBLE path_fetch(struct evaluation *evaluation, const struct result *result, struct span span,
		    struct fetch *fetch);
/* Of the file that a descriptor of the current task stands for. */
FALLIBLE descriptor_fetch(struct evaluation *evaluation, const struct result *result,
			  struct span span, struct fetch *fetch);
