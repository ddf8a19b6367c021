/* Names for code addresses. */
#pragma once

#include "stack/source.h"

/* From the innermost. Valid until the next call. */
frame_vec stack_frames(struct symbolizer *symbolizer, const struct item *item, struct stack stack);

/* The function that a return address is in. `locator` is NULL for the kernel. */
struct frame calling_frame(struct symbolizer *symbolizer, const struct record *record,
			   struct locator *locator, uint64_t address);

/* As the kernel prints one: name+0x10/0x80 [module] */
void put_symbol(struct buffer *buffer, const struct frame *frame);
/* The same in every process: name+0x10 (file.c:12) */
void put_frame(struct buffer *buffer, const struct frame *frame);
/* A number that is the same for frames that read the same. */
uint32_t frame_identity(struct symbolizer *symbolizer, const struct item *item, struct frame frame,
			bool ignores_offset);
