/* Names from a file point into its mapping, and the file can be rewritten during the run. */
#pragma once

#include "resolve/model.h"

/* Copies those that the output shows. It is an error if a file has changed already. */
FALLIBLE own_names(struct arena *arena, const struct model *model);
