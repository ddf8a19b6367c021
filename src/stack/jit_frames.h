/* Names for generated code, from its JIT's perf-PID.map. */
#pragma once

#include "stack/source.h"

/* False, and `frame` stays as it is, if the address is in a program's file or has no such name. */
bool name_generated(struct locator *locator, uint64_t address, struct frame *frame);
frame_source add_jit_frame;
