/*
 * Reads the current thread's Python frames into a list of runs. Only that thread changes them, but
 * a sample can catch it halfway, so each frame's code object has its type checked.
 */
#pragma once

#include "arch_hooks.h"
#include "bpf/stack/window.h"

#define PYTHON_THREADS_MAX 8192
#define LINE_TABLE_MAX 65536
/* A frame with this owner, or a higher one, is on the C stack, and runs no Python code. */
#define OWNED_BY_C 3
/* The kinds of entry in a line table. Those below the first stay on their line. */
#define LINE_PLUS_0 10
#define LINE_WITHOUT_COLUMNS 13
#define LINE_NONE 15

/* 0 if it cannot be read. */
static __always_inline __u64 user_word(__u64 address)
{
	__u64 word;

	bpf_probe_read_user(&word, sizeof(word), (void *)address);
	return word;
}

/* A new thread's state has its creator's id at first, but no frame. */
static long find_python_thread(__u32 done, const struct run *run)
{
	struct python_walk *walk = &unwinder_of(run)->python;
	const struct python_layout *layout = &walk->layout;

	(void)done;
	if (!walk->thread) {
		walk->thread = user_word(walk->interpreter + layout->interpreter_threads);
		walk->interpreter = user_word(walk->interpreter + layout->interpreter_next);
		return !walk->thread && !walk->interpreter;
	}
	if (user_word(walk->thread + layout->thread_id) ==
	    thread_pointer(bpf_get_current_task_btf())) {
		walk->cframe = walk->frame = user_word(walk->thread + layout->thread_frame);
		if (layout->has_cframes)
			walk->frame = user_word(walk->cframe + layout->cframe_frame);
		/* From 3.15, an idle state has a frame that runs nothing. */
		if (walk->frame &&
		    ((__u8)user_word(walk->frame + layout->frame_owner) < OWNED_BY_C ||
		     user_word(walk->frame + layout->frame_previous)))
			return 1;
		walk->frame = 0;
	}
	walk->thread = user_word(walk->thread + layout->thread_next);
	return !walk->thread && !walk->interpreter;
}

/* The id of a str object's text, or 0. Of a long path, the end matters. */
static __noinline __u32 python_text_id(const struct run *run, __u64 object, bool keeps_end)
{
	struct python_walk *walk = &unwinder_of(run)->python;
	struct python_text *text = &walk->text;
	__u64 state, size, data;
	__u32 fresh, *id;

	/* Three bits give the width. The next two say "compact" and "ASCII". */
	state = user_word(object + walk->layout.text_state) >> (walk->layout.text_kind_bit & 31);
	size = user_word(object + walk->layout.text_length) * (state & 7);
	data = object + (state & 16 ? walk->layout.text_ascii_data : walk->layout.text_other_data);
	__builtin_memset(text, 0, sizeof(*text));
	text->width = state & 7;
	text->is_cut = size > PYTHON_TEXT_SIZE;
	data += keeps_end && text->is_cut ? size - PYTHON_TEXT_SIZE : 0;
	text->size = size = at_most(size, PYTHON_TEXT_SIZE);
	if (!(state & 8) || bpf_probe_read_user(text->bytes, size, (void *)data))
		return 0;
	if ((id = bpf_map_lookup_elem(&bprobe_python, text)))
		return *id;
	if (run->control->last_text >= PYTHON_TEXT_COUNT)
		return 0;
	fresh = __sync_fetch_and_add(&run->control->last_text, 1) + 1;
	id = insert_once(&bprobe_python, text, &fresh);
	return id ? *id : 0;
}

/*
 * One byte of co_linetable. An entry's first byte has its top bit set, a kind, and how many
 * instructions it covers. For two kinds, a signed number in groups of six bits follows.
 */
static long read_line_table(__u32 index, const struct run *run)
{
	struct unwinder *unwinder = unwinder_of(run);
	struct line_search *search = &unwinder->python.lines;
	const __u8 *place = in_window(unwinder, search->table + index);
	__u32 byte, kind;

	if (!place) {
		search->has_line = false;
		return 1;
	}
	byte = *place;
	kind = byte >> 3 & 15;
	if (byte & 0x80) {
		if (search->reached > search->wanted)
			return 1;
		search->reached += (byte & 7) + 1;
		search->has_line = kind != LINE_NONE;
		search->in_varint = kind >= LINE_WITHOUT_COLUMNS && kind != LINE_NONE;
		search->shift = search->varint = 0;
		if (kind > LINE_PLUS_0 && kind < LINE_WITHOUT_COLUMNS)
			search->line += kind - LINE_PLUS_0;
	} else if (search->in_varint) {
		search->varint |= (byte & 63) << (search->shift & 31);
		search->shift += 6;
		search->in_varint = byte >> 6;
		if (!search->in_varint)
			search->line +=
				search->varint & 1 ? -(search->varint >> 1) : search->varint >> 1;
	}
	return 0;
}

static __always_inline __u32 python_line(const struct run *run, __u64 code, __u64 instruction)
{
	struct python_walk *walk = &unwinder_of(run)->python;
	volatile struct line_search *search = &walk->lines;
	__u64 table = user_word(code + walk->layout.code_lines);
	__u64 first = code + walk->layout.code_instructions;

	/* In a free-threaded build, a thread runs its own copy of the instructions. */
	if (walk->layout.code_copies)
		first = user_word(user_word(code + walk->layout.code_copies) + 8 +
				  8ull * (__u32)user_word(walk->frame + walk->layout.frame_copy));
	search->table = table + walk->layout.bytes_data;
	search->size = user_word(table + walk->layout.bytes_size);
	search->line = user_word(code + walk->layout.code_first_line);
	/* Before 3.13, a frame that has not started points just before its code. */
	search->wanted = instruction == first - 2 ? 0 : (instruction - first) / 2;
	search->reached = search->has_line = search->in_varint = 0;
	if (search->size <= LINE_TABLE_MAX)
		bpf_loop(search->size, read_line_table, (void *)run, 0);
	return search->has_line && search->reached > search->wanted ? PYTHON_LINE(search->line) : 0;
}

static __always_inline void end_python_run(struct python_walk *walk, __u64 anchor)
{
	if (walk->length == walk->anchor + 1)
		return;
	walk->runs[walk->anchor % PYTHON_RUNS_LENGTH] = anchor;
	walk->anchor = walk->length++;
}

static long read_python_frame(__u32 done, const struct run *run)
{
	struct python_walk *walk = &unwinder_of(run)->python;
	const struct python_layout *layout = &walk->layout;
	__u64 code, name, file, outer;
	bool is_entry;

	(void)done;
	if (!walk->frame || walk->length >= PYTHON_RUNS_LENGTH - 1)
		return 1;
	if ((__u8)user_word(walk->frame + layout->frame_owner) >= OWNED_BY_C) {
		end_python_run(walk, walk->frame);
		walk->frame = user_word(walk->frame + layout->frame_previous);
		return 0;
	}
	/* From 3.14, the pointer's low bits are flags. */
	code = user_word(walk->frame + layout->frame_code) & ~7ull;
	if (user_word(code + layout->object_type) != walk->base + layout->code_type)
		return 1;
	name = user_word(code + layout->code_name);
	file = user_word(code + layout->code_file);
	/* From 3.13, a frame of the interpreter's own checks what __init__ returns. */
	if (name != file || (__u32)user_word(code + layout->code_first_line)) {
		name = python_text_id(run, name, false);
		file = python_text_id(run, file, true);
		code = python_line(run, code, user_word(walk->frame + layout->frame_instruction));
		walk->runs[walk->length++ % PYTHON_RUNS_LENGTH] = PYTHON_FRAME(name, file, code);
	}
	is_entry = layout->frame_is_entry && (__u8)user_word(walk->frame + layout->frame_is_entry);
	walk->frame = user_word(walk->frame + layout->frame_previous);
	if (!is_entry)
		return 0;
	/* throw() links in a delegating generator's frame, marked by the run that it had last. */
	outer = user_word(walk->cframe + layout->cframe_previous);
	if (user_word(outer + layout->cframe_frame) == walk->frame) {
		end_python_run(walk, walk->cframe);
		walk->cframe = outer;
	}
	return 0;
}

/* A run whose end was not reached keeps the anchor 0. */
static __always_inline void read_python_frames(const struct run *run)
{
	struct unwinder *unwinder = unwinder_of(run);
	volatile struct python_walk *walk = &unwinder->python;

	walk->is_read = true;
	walk->interpreter =
		user_word(walk->base + walk->layout.runtime + walk->layout.runtime_interpreters);
	walk->thread = walk->frame = walk->anchor = 0;
	walk->length = 1;
	walk->is_cut = bpf_loop(PYTHON_THREADS_MAX, find_python_thread, (void *)run, 0) ==
		       PYTHON_THREADS_MAX;
	bpf_loop(2 * unwinder->depth_max + 1, read_python_frame, (void *)run, 0);
	walk->is_cut |= walk->frame != 0;
	walk->runs[walk->anchor % PYTHON_RUNS_LENGTH] = 0;
	walk->length -= walk->length == walk->anchor + 1;
}
