/* The model as lines of kprobe_events and uprobe_events. */
#pragma once

#include "resolve/model.h"

/* A site that tracefs has no words for becomes a comment, and the error names the first reason. */
FALLIBLE put_kernel_definitions(struct buffer *out, const struct notices *notices,
				const struct model *model);
