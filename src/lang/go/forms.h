/* Go's strings, slices and maps. Its interfaces need the whole program: see resolve/values/. */
#pragma once

#include "lang/form.h"

extern const struct view_form go_forms[];
