/*
 * Turns text or a stack into a key of fixed size. From the end backwards, each chunk gets the id
 * that the map has for it, and the chunk before it holds that id. Nothing is hashed away, so
 * different text is never merged.
 */
#pragma once

#include "bpf/vm/run.h"

/* The barrier keeps clang from touching the second map where the loader has created none. */
#define IN_BUFFER(run, name)                                                                       \
	({                                                                                         \
		void *map;                                                                         \
		if ((run)->buffer) {                                                               \
			map = &name##1;                                                            \
			barrier_var(map);                                                          \
		} else {                                                                           \
			map = &name##0;                                                            \
		}                                                                                  \
		map;                                                                               \
	})

static __always_inline __u64 new_id(const struct run *run)
{
	return __sync_fetch_and_add(&run->control->last_id, 1) + 1;
}

/* Inserts unless the key exists, and returns the entry of whoever inserted first. */
static __always_inline void *insert_once(void *map, const void *key, const void *value)
{
	bpf_map_update_elem(map, key, value, BPF_NOEXIST);
	return bpf_map_lookup_elem(map, key);
}

static __always_inline __u64 chunk_id(const struct run *run, void *map, const struct chunk *chunk)
{
	__u64 *id = bpf_map_lookup_elem(map, chunk);

	if (!id) {
		__u64 fresh = new_id(run);

		id = insert_once(map, chunk, &fresh);
	}
	return id ? *id : 0;
}

struct intern_loop {
	const struct run *run;
	struct chunk *chunk;
	__u64 span;
};

/* The chunk in the key is reused as the buffer for each chunk of the text in turn. */
static long intern_chunk(__u32 done, const struct intern_loop *loop)
{
	const struct run *run = loop->run;
	__u64 start = (run->vm->loop.last_chunk - done) * TEXT_CHUNK_SIZE;
	struct chunk *chunk = loop->chunk;

	chunk->length = (loop->span >> 32) - start;
	__builtin_memcpy(chunk->bytes,
			 __builtin_assume_aligned(record_at(run, (__u32)loop->span + start), 8),
			 TEXT_CHUNK_SIZE);
	if (!start)
		return 1;
	chunk->next = chunk_id(run, IN_BUFFER(run, bprobe_links), chunk);
	if (!chunk->next)
		run->vm->outcome = OUTCOME_LOST_TABLE;
	return !chunk->next;
}

/* Overwrites what follows the text. Returns whether the hit ends for want of room. */
static __always_inline bool intern_span(const struct run *run, struct chunk *chunk, __u64 span)
{
	struct intern_loop loop = {.run = run, .chunk = chunk, .span = span};
	__u64 length = span >> 32;

	/* A failed bpf_probe_read_kernel zeroes its buffer: used as memset. */
	bpf_probe_read_kernel(record_at(run, (__u32)span + length), TEXT_CHUNK_SIZE, NULL);
	run->vm->loop.last_chunk = length ? (length - 1) / TEXT_CHUNK_SIZE : 0;
	bpf_loop(run->vm->loop.last_chunk + 1, intern_chunk, &loop, 0);
	return run->vm->outcome != OUTCOME_PASSED;
}

/*
 * With two buffers, the text stays in the record until the hit has chosen one. Meanwhile its chunk
 * in the key holds its span, and the place of the chunk that was deferred before it.
 */
static __noinline bool store_interned(const struct run *run, insn_ref insn)
{
	struct vm_state *vm = run->vm;
	struct chunk *chunk = (void *)record_at(run, insn->offset);
	__u64 vreg = vreg_of(insn, 0), span = vm->vreg[vreg];

	__builtin_memset(chunk, 0, sizeof(*chunk));
	if (is_unknown(vm->state[vreg]))
		return false;
	if (!settings.double_buffer) {
		vm->used = (__u32)span;
		return intern_span(run, chunk, span);
	}
	chunk->length = span;
	chunk->next = vm->last_deferred;
	vm->last_deferred = insn->offset;
	return false;
}

static long intern_last_deferred(__u32 done, const struct run *run)
{
	struct vm_state *vm = run->vm;
	struct chunk *chunk = (void *)record_at(run, vm->last_deferred);

	(void)done;
	if (!vm->last_deferred)
		return 1;
	vm->last_deferred = chunk->next;
	chunk->next = 0;
	return intern_span(run, chunk, chunk->length);
}

/* Returns whether the hit ends for want of room. */
static __always_inline bool intern_deferred(const struct run *run)
{
	if (IS_LEAN || !(settings.opcodes & BIT(OP_STORE_INTERNED)))
		return false;
	bpf_loop(run->plan->fixed_size / sizeof(struct chunk), intern_last_deferred, (void *)run,
		 0);
	return run->vm->outcome != OUTCOME_PASSED;
}
