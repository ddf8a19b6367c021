/* A source of names for frames. Each has a file of its own, and a row in frames.c. */
#pragma once

#include "dwarf/debug.h"
#include "stack/locator.h"

enum frame_origin {
	FRAME_OF_FILE,
	FRAME_OF_KERNEL,
	FRAME_OF_JIT,
	FRAME_OF_PYTHON,
};

struct frame {
	enum frame_origin origin;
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

struct frame_query {
	struct symbolizer *symbolizer;
	const struct item *item;
	struct locator *locator; /* NULL in a kernel stack */
	uint64_t address;	 /* within the instruction: for a return address, one less */
	bool is_after_call;
};

/* Calls add_frame for each frame at the address, innermost first. False leaves it to the next. */
typedef bool frame_source(const struct frame_query *query);

/* Fills in the frame's address. */
static inline void add_frame(const struct frame_query *query, struct frame frame)
{
	frame.address = query->address + query->is_after_call;
	frame.offset += query->is_after_call;
	put_bytes(&query->symbolizer->frames, &frame, sizeof(frame));
}

static inline void add_line(struct frame *frame, struct binary *binary, uint64_t linked)
{
	if (!binary_source_line(binary, linked, &frame->source_file, &frame->source_line))
		frame->source_file = NULL;
}
