/* Reads from the probed code's memory, and appends text and bytes to the record. */
#pragma once

#include "bpf/vm/run.h"

#define PAGE_SIZE 4096

static __always_inline bool is_user_address(enum address_space space, __u64 address)
{
	return space == SPACE_USER || (space == SPACE_BY_ADDRESS && (__s64)address >= 0);
}

/* Only a uprobe may sleep, and so wait for a page that the program has not touched yet. */
static __always_inline long read_memory(void *to, __u64 size, __u64 from, enum address_space space)
{
	if (!is_user_address(space, from))
		return bpf_probe_read_kernel(to, size, (void *)from);
	if (in_user_space())
		return bpf_copy_from_user(to, size, (void *)from);
	return bpf_probe_read_user(to, size, (void *)from);
}

/* The helpers count the NUL, but older kernels return 0 for an empty string in user memory. */
static __always_inline long without_nul(long result)
{
	return result > 0 ? result - 1 : result;
}

/* Returns the length, at most `size`. 6.1 has no string helper that sleeps, hence the touches. */
static __always_inline long read_string(__u8 *to, __u64 size, __u64 from, enum address_space space)
{
	long result;

	if (!is_user_address(space, from))
		return without_nul(bpf_probe_read_kernel_str(to, size + 1, (void *)from));
	result = bpf_probe_read_user_str(to, size + 1, (void *)from);
	if (!in_user_space())
		return without_nul(result);
#pragma nounroll
	for (__u64 page = 0; result < 0 && page <= PIECE_SIZE / PAGE_SIZE + 1; page++) {
		if (bpf_copy_from_user(to, 1, (void *)from + page * PAGE_SIZE))
			break;
		result = bpf_probe_read_user_str(to, size + 1, (void *)from);
	}
	return without_nul(result);
}

/* Appends what the append_state asks for, and leaves its length there. Text ends at its NUL. */
static __noinline long append_pieces(const struct run *run, enum address_space space, bool is_text)
{
	volatile struct append_state *append = &run->machine->loop.append;

	append->length = 0;
	for (__u32 piece = 0; piece < settings.piece_count; piece++) {
		__u8 *to = record_at(run, run->machine->used + append->length);
		__u64 size = at_most(append->room - append->length, PIECE_SIZE);
		long got = size;

		if (is_text)
			got = read_string(to, size, append->from + append->length, space);
		else if (size && read_memory(to, size, append->from + append->length, space))
			got = -1;
		if (got < 0)
			return -1;
		append->length += got;
		if (got < PIECE_SIZE || append->length == append->room)
			break;
	}
	return 0;
}

/* Turns what was appended into the slot's span. `wanted` is more than `limit` if it was cut. */
static __always_inline void close_span(struct machine *machine, __u64 slot, __u64 limit,
				       __u64 wanted)
{
	__u64 length = wanted < limit ? wanted : limit;

	machine->slot[slot] = make_span(machine->used, length);
	machine->used = (machine->used + length + 7) & ~7;
	if (wanted > limit)
		machine->state[slot] = STATE_CUT;
}

static __always_inline __u64 room_for(const struct run *run, __u64 size)
{
	__u64 room = run->plan->capacity - run->machine->used;

	return size < room ? size : room;
}

static __noinline int append_data(const struct run *run, op_ref op)
{
	struct machine *machine = run->machine;
	volatile struct append_state *append = &machine->loop.append;
	__u64 slot = slot_of(op, 0), next = slot_of(op, 1);
	__u64 limit = room_for(run, op->size);
	__u64 bound = limit + 1;

	if (op->code != OP_TEXT) {
		machine->state[slot] = worse_state(machine->state[slot], machine->state[next]);
		if (machine->slot[next] < bound)
			bound = machine->slot[next];
	}
	if (is_unknown(machine->state[slot]))
		return 0;
	append->from = machine->slot[slot];
	append->room = op->code == OP_BYTES && bound > limit ? limit : bound;

	/* Bounded text can end with its mapping, and the string helpers look one byte further. */
	if ((op->code == OP_BYTES || append_pieces(run, op->space, true)) &&
	    (op->code == OP_TEXT || append_pieces(run, op->space, false))) {
		machine->state[slot] = STATE_FAULT;
		return 0;
	}
	close_span(machine, slot, limit, op->code == OP_BYTES ? bound : append->length);
	return 0;
}

struct list_loop {
	const struct run *run;
	op_ref op;
};

static long append_listed_text(__u32 index, const struct list_loop *loop)
{
	struct machine *machine = loop->run->machine;
	volatile struct append_state *append = &machine->loop.append;
	enum address_space space = loop->op->space;
	__u64 size = at_most(append->room - append->length, PIECE_SIZE);
	long length = -1;

	if (!read_memory(&machine->loop.append.element, 8, append->from + index * 8ull, space)) {
		if (!append->element)
			return 1;
		length = read_string(record_at(loop->run, machine->used + append->length), size,
				     append->element, space);
	}
	if (length < 0) {
		machine->state[slot_of(loop->op, 0)] = index ? STATE_CUT : STATE_FAULT;
		return 1;
	}
	append->length += length + 1;
	if ((__u64)length < size)
		return 0;
	machine->state[slot_of(loop->op, 0)] = STATE_CUT;
	return 1;
}

static __noinline int append_text_list(const struct run *run, op_ref op)
{
	struct machine *machine = run->machine;
	__u64 slot = slot_of(op, 0), limit = room_for(run, op->size);
	struct list_loop loop = {.run = run, .op = op};

	if (is_unknown(machine->state[slot]))
		return 0;
	machine->loop.append.from = machine->slot[slot];
	machine->loop.append.room = limit;
	machine->loop.append.length = 0;
	bpf_loop(limit + 1, append_listed_text, &loop, 0);
	close_span(machine, slot, limit, machine->loop.append.length);
	return 0;
}
