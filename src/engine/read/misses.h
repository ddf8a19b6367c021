/* What the kernel knows of the firings that it never handed to a program. */
#pragma once

#include "engine/state.h"

void collect_kernel_counts(struct engine *engine);
