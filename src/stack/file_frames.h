/* Names for addresses in the files that a process has mapped. */
#pragma once

#include "stack/source.h"

struct frame user_symbol(struct symbolizer *symbolizer, const struct item *item, uint64_t address);
/* Without its address and its source. */
struct frame frame_of_symbol(struct symbolizer *symbolizer, const struct mapped_address *found);
frame_source add_file_frames;
/* Takes any user address, and gives its mapping and its offset there. */
frame_source add_unnamed_frame;
