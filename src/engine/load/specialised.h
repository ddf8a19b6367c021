/* Puts one plan into a program's read-only data. */
#pragma once

#include "engine/load/object.h"

/* Divides the plan between the settings' direct parts and `insns`. */
void divide_plan(struct loading *loading);
void specialise(const struct loading *loading, struct bprobe__rodata *data);
