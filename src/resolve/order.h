/* The order in which specs are resolved: as written, but one that reads a mark waits for it. */
#pragma once

#include "resolve/resolver.h"

typedef VEC(const struct script_line *) script_line_vec;

/* An index into `waiting`. */
size_t next_to_resolve(const struct model *model, const script_line_vec *waiting);
/* How one of the lines other than `except` places the mark; or NULL. */
const struct mark_syntax *find_placing(const script_line_vec *lines,
				       const struct script_line *except, const char *name);
