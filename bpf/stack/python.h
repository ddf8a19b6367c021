/*
 * Reads the current thread's Python frames into a list of runs. Only that thread changes them, but
 * a sample can catch it halfway, so each frame's code object has its type checked.
 */
#pragma once

#include "arch_hooks.h"
#include "arch_threads.h"
#include "bpf/stack/window.h"

#define PYTHON_THREADS_MAX 8192
#define LINE_TABLE_MAX 65536
/* A frame with this owner, or a higher one, is on the C stack, and runs no Python code. */
#define OWNED_BY_C 3
/* The kinds of entry in a line table. Those below the first stay on their line. */
#define LINE_PLUS_0 10
#define LINE_WITHOUT_COLUMNS 13
#define LINE_NONE 15
#define EACH_BYTE 0x0101010101010101ull

/* 0 if it cannot be read. */
static __always_inline __u64 user_word(__u64 address)
{
	__u64 word;

	bpf_probe_read_user(&word, sizeof(word), (void *)address);
	return word;
}

/*
 * Each read of user memory costs far more than its bytes do, so an object is read in one piece.
 * What follows a small object can be unmapped, and is then left 0.
 */
static __noinline int read_object(struct python_walk *walk, __u64 address)
{
	__u64 size = PYTHON_OBJECT_SIZE;

	if (bpf_probe_read_user(walk->object, size, (void *)address)) {
		size = at_most(PAGE_SIZE - address % PAGE_SIZE, PYTHON_OBJECT_SIZE);
		if (bpf_probe_read_user(walk->object, size, (void *)address))
			size = 0;
	}
	walk->object_start = address;
	walk->object_end = address + size;
	return 0;
}

/* Of the object that was read last. */
static __always_inline __u64 member_at(const struct python_walk *walk, __u64 offset)
{
	return *(const __u64 *)(walk->object + offset % PYTHON_OBJECT_SIZE);
}

/*
 * Puts the next frame's head, which ends with its owner, into the window. A caller's frame mostly
 * lies just below, so the window ends there.
 */
static __always_inline bool read_frame(struct unwinder *unwinder)
{
	__u64 frame = unwinder->python.frame,
	      end = frame + (unwinder->python.layout.frame_owner | 7) + 1;
	__u64 size = at_most(end - (frame & -PAGE_SIZE), WINDOW_SIZE);

	if (frame >= unwinder->window_start &&
	    end <= unwinder->window_start + unwinder->window_size)
		return true;
	unwinder->window_start = end - size;
	unwinder->window_size =
		bpf_probe_read_user(unwinder->window, size, (void *)end - size) ? 0 : size;
	return unwinder->window_size;
}

static __always_inline __u64 frame_member(const struct unwinder *unwinder, __u64 offset)
{
	return *(const __u64 *)(unwinder->window +
				(unwinder->python.frame + offset - unwinder->window_start) %
					WINDOW_SIZE);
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
	if (is_thread_of(user_word(walk->thread + layout->thread_id), bpf_get_current_task_btf())) {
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

	read_object(walk, object);
	/* Three bits give the width. The next two say "compact" and "ASCII". */
	state = member_at(walk, walk->layout.text_state) >> (walk->layout.text_kind_bit & 31);
	size = member_at(walk, walk->layout.text_length) * (state & 7);
	data = object + (state & 16 ? walk->layout.text_ascii_data : walk->layout.text_other_data);
	__builtin_memset(text, 0, sizeof(*text));
	text->width = state & 7;
	text->is_cut = size > PYTHON_TEXT_SIZE;
	data += keeps_end && text->is_cut ? size - PYTHON_TEXT_SIZE : 0;
	text->size = size = at_most(size, PYTHON_TEXT_SIZE);
	if (!(state & 8))
		return 0;
	if (data + size <= walk->object_end)
		bpf_probe_read_kernel(text->bytes, size,
				      walk->object + (data - object) % PYTHON_OBJECT_SIZE);
	else if (bpf_probe_read_user(text->bytes, size, (void *)data))
		return 0;
	if ((id = bpf_map_lookup_elem(&bprobe_python, text)))
		return *id;
	if (run->control->last_text >= PYTHON_TEXT_COUNT)
		return 0;
	fresh = __sync_fetch_and_add(&run->control->last_text, 1) + 1;
	id = insert_once(&bprobe_python, text, &fresh);
	return id ? *id : 0;
}

/* A signed number in groups of six bits, of which a line needs at most five. */
static __always_inline __s32 line_step(__u64 bytes)
{
	__u64 ends = ~bytes & 0x4040404040;
	__u32 groups;

	bytes &= ends ^ (ends - 1);
	groups = (bytes & 63) | (bytes >> 2 & 63 << 6) | (bytes >> 4 & 63 << 12) |
		 (bytes >> 6 & 63 << 18) | (bytes >> 8 & 63 << 24);
	return groups & 1 ? -(groups >> 1) : groups >> 1;
}

/*
 * One entry of co_linetable. Only its first byte has the top bit set. That byte has a kind, and how
 * many instructions the entry covers. For two kinds, the step to the entry's line follows.
 */
static long read_line_entry(__u32 done, const struct run *run)
{
	struct python_walk *walk = &unwinder_of(run)->python;
	struct line_search *search = &walk->lines;
	__u64 bytes, kind, starts;

	(void)done;
	if (search->next >= search->end)
		return 1;
	if (search->next + sizeof(bytes) > walk->object_end && search->end > walk->object_end) {
		read_object(walk, search->next);
		if (search->next + sizeof(bytes) > walk->object_end &&
		    search->end > walk->object_end)
			return 1;
	}
	bytes = member_at(walk, search->next - walk->object_start);
	/* The multiplication counts the bytes before the next entry's. */
	starts = bytes >> 15 & EACH_BYTE;
	search->next += (((((starts - 1) & ~starts) << 8 | 1) & EACH_BYTE) * EACH_BYTE) >> 56;
	if (!(bytes & 0x80))
		return 0;
	kind = bytes >> 3 & 15;
	if (kind >= LINE_WITHOUT_COLUMNS)
		search->line += kind == LINE_NONE ? 0 : line_step(bytes >> 8);
	else if (kind > LINE_PLUS_0)
		search->line += kind - LINE_PLUS_0;
	search->left -= (bytes & 7) + 1;
	if (search->left >= 0)
		return 0;
	search->has_line = kind != LINE_NONE;
	return 1;
}

/* The frame's code object is the one that was read last. */
static __noinline int begin_line_search(struct python_walk *walk, __u64 instruction, __u32 copy)
{
	volatile struct line_search *search = &walk->lines;
	__u64 first = walk->object_start + walk->layout.code_instructions;

	/* In a free-threaded build, a thread runs its own copy of the instructions. */
	if (walk->layout.code_copies)
		first = user_word(member_at(walk, walk->layout.code_copies) + 8 + 8ull * copy);
	search->table = member_at(walk, walk->layout.code_lines);
	search->line = member_at(walk, walk->layout.code_first_line);
	/* Before 3.13, a frame that has not started points just before its code. */
	search->left = instruction == first - 2 ? 0 : (instruction - first) / 2;
	return goes_on();
}

static __noinline __u32 python_line(const struct run *run)
{
	struct python_walk *walk = &unwinder_of(run)->python;
	volatile struct line_search *search = &walk->lines;
	__u64 size;

	read_object(walk, search->table);
	size = member_at(walk, walk->layout.bytes_size);
	search->next = search->table + walk->layout.bytes_data;
	search->end = search->next + size;
	search->has_line = false;
	if (size <= LINE_TABLE_MAX)
		bpf_loop(size, read_line_entry, (void *)run, 0);
	return search->has_line ? PYTHON_LINE(search->line) : 0;
}

static __always_inline void end_python_run(struct python_walk *walk, __u64 anchor)
{
	if (walk->length == walk->anchor + 1)
		return;
	walk->runs[walk->anchor % PYTHON_RUNS_LENGTH] = anchor;
	walk->anchor = walk->length++;
}

/* Adds the frame that was read last. False if it has no code object. */
static __always_inline bool add_python_frame(const struct run *run)
{
	struct python_walk *walk = &unwinder_of(run)->python;
	const struct python_layout *layout = &walk->layout;
	__u64 instruction = frame_member(unwinder_of(run), layout->frame_instruction), name, file;
	__u32 copy = frame_member(unwinder_of(run), layout->frame_copy);

	/* From 3.14, the pointer's low bits are flags. */
	read_object(walk, frame_member(unwinder_of(run), layout->frame_code) & ~7ull);
	if (member_at(walk, layout->object_type) != walk->base + layout->code_type)
		return false;
	name = member_at(walk, layout->code_name);
	file = member_at(walk, layout->code_file);
	/* From 3.13, a frame of the interpreter's own checks what __init__ returns. */
	if (name == file && !(__u32)member_at(walk, layout->code_first_line))
		return true;
	begin_line_search(walk, instruction, copy);
	/* The frames keep their objects alive, so within one hit an address stands for one text. */
	if (file != walk->last_file)
		walk->last_file_id = python_text_id(run, file, true);
	walk->last_file = file;
	name = python_text_id(run, name, false);
	walk->runs[walk->length++ % PYTHON_RUNS_LENGTH] =
		PYTHON_FRAME(name, walk->last_file_id, python_line(run));
	return true;
}

static long read_python_frame(__u32 done, const struct run *run)
{
	struct python_walk *walk = &unwinder_of(run)->python;
	const struct python_layout *layout = &walk->layout;
	__u64 previous, outer;
	__u8 is_entry;

	(void)done;
	if (!walk->frame || walk->length >= PYTHON_RUNS_LENGTH - 1 || !read_frame(unwinder_of(run)))
		return 1;
	previous = frame_member(unwinder_of(run), layout->frame_previous);
	if ((__u8)frame_member(unwinder_of(run), layout->frame_owner) >= OWNED_BY_C) {
		end_python_run(walk, walk->frame);
		walk->frame = previous;
		return 0;
	}
	is_entry = frame_member(unwinder_of(run), layout->frame_is_entry);
	if (!add_python_frame(run))
		return 1;
	walk->frame = previous;
	if (!layout->frame_is_entry || !is_entry)
		return 0;
	/* throw() links in a delegating generator's frame, marked by the run that it had last. */
	outer = user_word(walk->cframe + layout->cframe_previous);
	if (user_word(outer + layout->cframe_frame) == walk->frame) {
		end_python_run(walk, walk->cframe);
		walk->cframe = outer;
	}
	return 0;
}

static __always_inline void begin_python_frames(const struct run *run)
{
	volatile struct python_walk *walk = &unwinder_of(run)->python;

	walk->is_read = true;
	walk->interpreter =
		user_word(walk->base + walk->layout.runtime + walk->layout.runtime_interpreters);
	walk->thread = walk->frame = walk->anchor = walk->last_file = walk->last_file_id = 0;
	walk->length = 1;
	walk->is_cut = bpf_loop(PYTHON_THREADS_MAX, find_python_thread, (void *)run, 0) ==
		       PYTHON_THREADS_MAX;
}

/* A run whose end was not reached keeps the anchor 0. */
static __always_inline void end_python_frames(const struct run *run)
{
	volatile struct python_walk *walk = &unwinder_of(run)->python;

	walk->is_cut |= walk->frame != 0;
	walk->runs[walk->anchor % PYTHON_RUNS_LENGTH] = 0;
	walk->length -= walk->length == walk->anchor + 1;
}
