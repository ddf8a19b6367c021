#pragma once

#include "compile/plan.h"

/* Whether a model that was read back has all that decoding and printing rely on. */
bool model_is_valid(const struct model *model, const struct compiled *compiled);
