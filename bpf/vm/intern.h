/*
 * Turns text or a stack into a key of fixed size. From the end backwards, each chunk gets the id
 * that the map has for it, and the chunk before it holds that id. Nothing is hashed away, so
 * different text is never merged.
 */
#pragma once

#include "bpf/vm/slots.h"

/* The table is not known yet while a key is built. */
#define DEFERS_INTERNING (settings.double_buffer || HAS_OP(OP_ACT) || settings.spilling_slots)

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
	__u64 table;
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
	chunk->next = chunk_id(run, IN_TABLE(bprobe_chunks, loop->table), chunk);
	if (!chunk->next)
		run->vm->outcome = OUTCOME_LOST_TABLE;
	return !chunk->next;
}

/* Overwrites what follows the text. Returns whether the hit ends for want of room. */
static __always_inline bool intern_span(const struct run *run, struct chunk *chunk, __u64 span,
					__u64 table)
{
	struct intern_loop loop = {.run = run, .chunk = chunk, .span = span, .table = table};
	__u64 length = span >> 32;

	/* A failed bpf_probe_read_kernel zeroes its buffer: used as memset. */
	bpf_probe_read_kernel(record_at(run, (__u32)span + length), TEXT_CHUNK_SIZE, NULL);
	run->vm->loop.last_chunk = length ? (length - 1) / TEXT_CHUNK_SIZE : 0;
	bpf_loop(run->vm->loop.last_chunk + 1, intern_chunk, &loop, 0);
	return run->vm->outcome != OUTCOME_PASSED;
}

/* Interning overwrites the head chunk and what follows the text, and the reader may need both. */
static __always_inline void keep_for_spill(const struct run *run, insn_ref insn, __u64 span)
{
	*(__u64 *)record_at(run, insn->offset + sizeof(struct chunk)) = span;
	if (!span)
		return;
	run->vm->used += TEXT_CHUNK_SIZE;
	if (insn->key_flags & KEY_IS_UNWOUND && span >> 32)
		run->vm->must_spill |=
			*record_at(run, (__u32)span) & (STACK_IS_COPY | STACK_HAS_JIT);
}

/*
 * Deferred text stays in the record until the hit has chosen its table. Meanwhile its chunk
 * in the key holds its span, and the place of the chunk that was deferred before it.
 */
static __noinline bool store_interned(const struct run *run, insn_ref insn)
{
	struct vm_state *vm = run->vm;
	struct chunk *chunk = (void *)record_at(run, insn->offset);
	__u64 vreg = vreg_of(insn, 0), span = vm->vreg[vreg];

	__builtin_memset(chunk, 0, sizeof(*chunk));
	if (settings.spilling_slots && insn->key_flags & KEY_CAN_SPILL)
		keep_for_spill(run, insn, is_unknown(vm->state[vreg]) ? 0 : span);
	if (is_unknown(vm->state[vreg]))
		return false;
	if (!DEFERS_INTERNING) {
		vm->used = (__u32)span;
		return intern_span(run, chunk, span, TABLE(0, 0));
	}
	chunk->length = span;
	chunk->next = vm->last_deferred;
	vm->last_deferred = insn->offset;
	return false;
}

struct deferred_loop {
	const struct run *run;
	__u64 table;
};

static long intern_last_deferred(__u32 done, const struct deferred_loop *loop)
{
	struct vm_state *vm = loop->run->vm;
	struct chunk *chunk = (void *)record_at(loop->run, vm->last_deferred);

	(void)done;
	if (!vm->last_deferred)
		return 1;
	vm->last_deferred = chunk->next;
	chunk->next = 0;
	return intern_span(loop->run, chunk, chunk->length, loop->table);
}

/* Returns whether the key is incomplete for want of room. */
static __always_inline bool intern_deferred(const struct run *run, __u64 table)
{
	struct deferred_loop loop = {.run = run, .table = table};

	if (!HAS_OP(OP_STORE_INTERNED) || !(settings.interning_slots >> SLOT_OF(table) & 1))
		return false;
	bpf_loop(run->plan->fixed_size / sizeof(struct chunk), intern_last_deferred, &loop, 0);
	return run->vm->outcome != OUTCOME_PASSED;
}
