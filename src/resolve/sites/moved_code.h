/* A uprobe is tied to a file, so it cannot fire in a copy that a process has put in its place. */
#pragma once

#include "resolve/resolver.h"

void warn_of_moved_code(struct resolver *resolver, const struct model *model);
