/* A kernel stack should read the same whichever way bprobe came to it. */
#pragma once

#include "stack/source.h"

/* Removes the frames of bprobe's programs, and those that lead from a tracepoint to them. */
size_t drop_own_frames(const struct site *site, struct frame *frames, size_t count);
