/* Go programs. Their runtime needs a table of its functions, so even a stripped one has that. */
#pragma once

#include "elf/binary.h"

bool binary_is_go(struct binary *binary);
/* The stack that callers set aside for the function's arguments and results; or UINT64_MAX. */
uint64_t go_argument_size(struct binary *binary, uint64_t address);
/* Adds the table's functions to the file's symbols. */
void add_go_functions(struct binary *binary);
/* Whether it has a table of functions in a layout that bprobe reads. */
bool has_pclntab(struct binary *binary);
bool is_go_before_1_21(struct binary *binary);

/* A stretch of a function in which its frame has one size. */
struct go_frame {
	struct extent code;
	uint32_t size;
	bool is_new;   /* the instruction before the stretch made the frame */
	bool is_usual; /* the compiler laid it out, and a real call leads to it */
};

typedef void go_frame_visitor(void *context, const struct go_frame *frame);
/* Visits all of each function that has code in `within`, in order. */
void visit_go_frames(struct binary *binary, struct extent within, go_frame_visitor *visit,
		     void *context);

/* Go's runtime fakes a call of these from a signal, so what they return to has not made one. */
bool is_injected_by_go(const char *symbol);
