/* Names for code addresses. */
#pragma once

#include "decode/value.h"

struct frame {
	uint64_t address;
	const char *function; /* NULL if it has no name */
	uint64_t offset, size;
	const char *owner; /* the module, or the file's name */
	const char *source_file;
	unsigned source_line;
	const char *symbol;
	bool is_inlined; /* in the next frame */
};

typedef VEC(const struct frame) frame_vec;

struct frame kernel_frame(struct decoder *decoder, uint64_t time, uint64_t address);
struct frame user_frame(struct decoder *decoder, const struct item *item, uint64_t address);
/* Without its address and its source. */
struct frame frame_of_symbol(struct decoder *decoder, const struct mapped_address *found);
/* From the innermost. Valid until the next call. */
frame_vec stack_frames(struct decoder *decoder, const struct item *item,
		       const struct decoded_value *stack);

/* As the kernel prints one: name+0x10/0x80 [module] */
void put_symbol(struct buffer *buffer, const struct frame *frame);
/* The same in every process: name+0x10 (file.c:12) */
void put_frame(struct buffer *buffer, const struct frame *frame);
