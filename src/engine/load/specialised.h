/* Puts one plan into a program's read-only data. */
#pragma once

#include "engine/load/object.h"

void specialise(const struct loading *loading, struct bprobe__rodata *data);
