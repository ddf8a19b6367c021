/* Moves the probe of a return instruction to one that the kernel need not single-step. */
#pragma once

#include "resolve/resolver.h"

/* Call it once all sites have their places. */
void move_exits(struct resolver *resolver, struct model *model);
