/* Where an interpreter of CPython keeps its frames, and how a stack holds them. */
#pragma once

#include "bpf/abi/base.h"

/* The members of code objects and strings that are read lie within so many bytes. */
#define PYTHON_OBJECT_SIZE 256

struct python_layout {
	/* The interpreter's loop, as an offset in the file. The addresses count from there. */
	__u64 loop, runtime, code_type;

	/* The offsets of members, by their struct. */
	__u16 runtime_interpreters;
	__u16 interpreter_next, interpreter_threads;
	__u16 thread_next, thread_id, thread_frame;
	/* Before 3.13, `thread_frame` leads to a _PyCFrame on the C stack. */
	__u16 has_cframes, cframe_frame, cframe_previous;
	__u16 frame_previous, frame_code, frame_instruction, frame_owner;
	__u16 frame_is_entry; /* only in 3.11; later, a frame of its own marks each entry from C */
	__u16 code_file, code_name, code_lines, code_first_line, code_instructions;
	__u16 code_copies,
		frame_copy; /* co_tlbc and tlbc_index, in free-threaded builds from 3.14 */
	__u16 object_type;
	__u16 bytes_size, bytes_data;
	__u16 text_length, text_state, text_kind_bit, text_ascii_data, text_other_data;
};

/*
 * A code object can be freed, and its process gone, before the reader looks. So a hit reads the
 * names itself, and a map gives each an id.
 */
#define PYTHON_TEXT_SIZE 188
#define PYTHON_TEXT_COUNT 16384

struct python_text {
	__u8 width; /* of a character, in bytes */
	__u8 is_cut;
	__u16 size;
	__u8 bytes[PYTHON_TEXT_SIZE];
};

/* An id or a line is 0 if it is not known. */
#define FRAME_IS_PYTHON (1ull << 63)
#define PYTHON_FRAME(name, file, line)                                                             \
	(FRAME_IS_PYTHON | (__u64)(name) << 40 | (__u64)(file) << 24 | (line))
#define PYTHON_NAME(frame) ((__u16)((frame) >> 40))
#define PYTHON_FILE(frame) ((__u16)((frame) >> 24))
#define PYTHON_LINE(frame) ((__u32)(frame)&0xffffff)

/*
 * Each run of the interpreter's loop has its Python frames. In a list of runs, those follow an
 * anchor: an address within the loop's own frame on the C stack.
 */
#define PYTHON_RUNS_LENGTH 1024
