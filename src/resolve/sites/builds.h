/* A probe comes back with its module, which may have been rebuilt with other offsets and types. */
#pragma once

#include "kernel/kernel.h"
#include "resolve/model.h"

/* The start of the id of the module's build that the site is right for; 0 if any will do. */
uint64_t build_needed_by(const struct kernel *kernel, const struct site *site);
