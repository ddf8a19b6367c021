/* Names for addresses in the kernel and its modules. */
#pragma once

#include "stack/source.h"

struct frame kernel_frame(struct symbolizer *symbolizer, uint64_t time, uint64_t address);
frame_source add_kernel_frames;
