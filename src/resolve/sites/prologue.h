/*
 * A probe cannot read the vector registers, but unoptimised code stores every parameter in its
 * frame. So a probe that asks for such a parameter moves past the prologue, unless it also reads
 * raw registers or the stack.
 */
#pragma once

#include "resolve/sites/search.h"

void wait_for_prologue(struct site_search *search, struct site *site);
