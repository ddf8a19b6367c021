/* Access to tracefs, mounted or not. */
#pragma once

#include "base/error.h"

/* Gives a descriptor of its root. */
FALLIBLE tracefs_open(int *directory);
