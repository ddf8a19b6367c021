/* The standard library of C++. In a path, libstdc++'s name comes first, and then libc++'s. */
#pragma once

#include "lang/form.h"

extern const struct view_form cxx_sequence_forms[], cxx_node_forms[], cxx_holder_forms[],
	cxx_derived_forms[];
