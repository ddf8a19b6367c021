/* Turns the kernel's bare errno into the cause. */
#pragma once

#include "base/error.h"

NEVER_NULL FALLIBLE explain_denial(const char *what);
NEVER_NULL FALLIBLE explain_load_failure(int code);
bool has_capability(int capability);
NEVER_NULL FALLIBLE explain_no_multi_links(const char *name);
NEVER_NULL FALLIBLE out_of_descriptors(void);
