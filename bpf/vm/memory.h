/* Reads from the probed code's memory, and appends text and bytes to the record. */
#pragma once

#include "bpf/vm/context.h"

/* The smallest that there is, and so a piece of memory that is either all there or not at all. */
#define PAGE_SIZE 4096

static __always_inline bool is_user_address(enum address_space space, __u64 address)
{
	return space == SPACE_USER || (space == SPACE_BY_ADDRESS && (__s64)address >= 0);
}

/*
 * Only a uprobe may sleep, and so wait for a page that the program has not touched yet. But for a
 * copy that may sleep, CONFIG_HARDENED_USERCOPY looks a large scratch area up under a lock that all
 * CPUs share. So that copy is only the second try.
 */
static __always_inline long read_memory(void *to, __u64 size, __u64 from, enum address_space space)
{
	long error;

	if (!is_user_address(space, from))
		return bpf_probe_read_kernel(to, size, (void *)from);
	error = bpf_probe_read_user(to, size, (void *)from);
	return in_user_space() && error ? bpf_copy_from_user(to, size, (void *)from) : error;
}

/* Up to 8 bytes, or 0 for a fault. The kernel checks least for a copy onto the stack. */
static __always_inline long read_word(__u64 *to, __u64 size, __u64 from, enum address_space space)
{
	__u64 word = 0;
	long error = !is_user_address(space, from)
			     ? bpf_probe_read_kernel(&word, size, (void *)from)
		     : in_user_space() ? bpf_copy_from_user(&word, size, (void *)from)
				       : bpf_probe_read_user(&word, size, (void *)from);

	*to = word;
	return error;
}

/* The helpers count the NUL, but older kernels return 0 for an empty string in user memory. */
static __always_inline long without_nul(long result)
{
	return result > 0 ? result - 1 : result;
}

/*
 * Returns the length, at most `size`. Linux 6.1 has no string helper that sleeps, so a uprobe
 * faults the pages in with one-byte reads.
 */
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
	volatile struct append_state *append = &run->vm->loop.append;

	append->length = 0;
	for (__u32 piece = 0; piece < settings.piece_count; piece++) {
		__u8 *to = record_at(run, run->vm->used + append->length);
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

/* Turns what was appended into the vreg's span. `wanted` is more than `limit` if it was cut. */
static __always_inline void close_span(struct vm_state *vm, __u64 vreg, __u64 limit, __u64 wanted)
{
	__u64 length = wanted < limit ? wanted : limit;

	vm->vreg[vreg] = make_span(vm->used, length);
	vm->used = (vm->used + length + 7) & ~7;
	if (wanted > limit)
		vm->state[vreg] = STATE_CUT;
}

static __always_inline __u64 room_for(const struct run *run, __u64 size)
{
	__u64 room = run->plan->capacity - run->vm->used;

	return size < room ? size : room;
}

static __noinline int append_data(const struct run *run, insn_ref insn)
{
	struct vm_state *vm = run->vm;
	volatile struct append_state *append = &vm->loop.append;
	__u64 vreg = vreg_of(insn, 0), next = vreg_of(insn, 1);
	__u64 limit = room_for(run, insn->size);
	__u64 bound = limit + 1;

	if (insn->code != OP_TEXT) {
		vm->state[vreg] = worse_state(vm->state[vreg], vm->state[next]);
		if (vm->vreg[next] < bound)
			bound = vm->vreg[next];
	}
	if (is_unknown(vm->state[vreg]))
		return 0;
	append->from = vm->vreg[vreg];
	append->room = insn->code == OP_BYTES && bound > limit ? limit : bound;

	/*
	 * Bounded text can end where its mapping does, and the string helpers read one byte
	 * further. So on a fault, retry it as plain bytes.
	 */
	if ((insn->code == OP_BYTES || append_pieces(run, insn->space, true)) &&
	    (insn->code == OP_TEXT || append_pieces(run, insn->space, false))) {
		vm->state[vreg] = append->from ? STATE_FAULT : STATE_NULL;
		return 0;
	}
	close_span(vm, vreg, limit, insn->code == OP_BYTES ? bound : append->length);
	return 0;
}

struct list_loop {
	const struct run *run;
	insn_ref insn;
};

static long append_listed_text(__u32 index, const struct list_loop *loop)
{
	struct vm_state *vm = loop->run->vm;
	volatile struct append_state *append = &vm->loop.append;
	enum address_space space = loop->insn->space;
	__u64 size = at_most(append->room - append->length, PIECE_SIZE);
	long length = -1;

	if (!read_word(&vm->loop.append.element, 8, append->from + index * 8ull, space)) {
		if (!append->element)
			return 1;
		length = read_string(record_at(loop->run, vm->used + append->length), size,
				     append->element, space);
	}
	if (length < 0) {
		vm->state[vreg_of(loop->insn, 0)] = index ? STATE_CUT : STATE_FAULT;
		return 1;
	}
	append->length += length + 1;
	if ((__u64)length < size)
		return 0;
	vm->state[vreg_of(loop->insn, 0)] = STATE_CUT;
	return 1;
}

static __noinline int append_text_list(const struct run *run, insn_ref insn)
{
	struct vm_state *vm = run->vm;
	__u64 vreg = vreg_of(insn, 0), limit = room_for(run, insn->size);
	struct list_loop loop = {.run = run, .insn = insn};

	if (is_unknown(vm->state[vreg]))
		return 0;
	/* A 32-bit program's pointers have another size. */
	if (is_user_address(insn->space, vm->vreg[vreg]) && (HAS_BTF || in_user_space()) &&
	    !is_native_mode(user_register(run, REGISTER_OF_MODE))) {
		vm->state[vreg] = STATE_UNAVAILABLE;
		return 0;
	}
	vm->loop.append.from = vm->vreg[vreg];
	vm->loop.append.room = limit;
	vm->loop.append.length = 0;
	bpf_loop(limit + 1, append_listed_text, &loop, 0);
	close_span(vm, vreg, limit, vm->loop.append.length);
	return 0;
}
