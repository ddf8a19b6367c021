/*
 * Turns text or a stack into a key of fixed size. From the end backwards, each link gets the id
 * that the table has for it, and the link before it holds that id. Nothing is hashed away, so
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

/* Whoever inserts first wins, and the others use that entry. */
static __always_inline void *insert_once(void *map, const void *key, const void *value)
{
	bpf_map_update_elem(map, key, value, BPF_NOEXIST);
	return bpf_map_lookup_elem(map, key);
}

static __always_inline __u64 link_id(const struct run *run, void *map, const struct link *link)
{
	__u64 *id = bpf_map_lookup_elem(map, link);

	if (!id) {
		__u64 fresh = new_id(run);

		id = insert_once(map, link, &fresh);
	}
	return id ? *id : 0;
}

struct intern_loop {
	const struct run *run;
	struct link *link;
	__u64 span;
};

/* The link in the key serves for each in turn. */
static long intern_link(__u32 done, const struct intern_loop *loop)
{
	const struct run *run = loop->run;
	__u64 start = (run->machine->loop.last_link - done) * LINK_SIZE;
	struct link *link = loop->link;

	link->length = (loop->span >> 32) - start;
	__builtin_memcpy(link->bytes,
			 __builtin_assume_aligned(record_at(run, (__u32)loop->span + start), 8),
			 LINK_SIZE);
	if (!start)
		return 1;
	link->next = link_id(run, IN_BUFFER(run, bprobe_links), link);
	if (!link->next)
		run->machine->outcome = OUTCOME_LOST_TABLE;
	return !link->next;
}

/* Overwrites what follows the text. Returns whether the hit ends for want of room. */
static __always_inline bool intern_span(const struct run *run, struct link *link, __u64 span)
{
	struct intern_loop loop = {.run = run, .link = link, .span = span};
	__u64 length = span >> 32;

	/* A failed bpf_probe_read_kernel zeroes its buffer: used as memset. */
	bpf_probe_read_kernel(record_at(run, (__u32)span + length), LINK_SIZE, NULL);
	run->machine->loop.last_link = length ? (length - 1) / LINK_SIZE : 0;
	bpf_loop(run->machine->loop.last_link + 1, intern_link, &loop, 0);
	return run->machine->outcome != OUTCOME_PASSED;
}

/*
 * With two buffers, the text stays in the record until the hit has chosen one. Meanwhile its link
 * in the key holds its span, and the place of the link that was deferred before it.
 */
static __noinline bool store_interned(const struct run *run, op_ref op)
{
	struct machine *machine = run->machine;
	struct link *link = (void *)record_at(run, op->offset);
	__u64 slot = slot_of(op, 0), span = machine->slot[slot];

	__builtin_memset(link, 0, sizeof(*link));
	if (is_unknown(machine->state[slot]))
		return false;
	if (!settings.double_buffer) {
		machine->used = (__u32)span;
		return intern_span(run, link, span);
	}
	link->length = span;
	link->next = machine->last_deferred;
	machine->last_deferred = op->offset;
	return false;
}

static long intern_last_deferred(__u32 done, const struct run *run)
{
	struct machine *machine = run->machine;
	struct link *link = (void *)record_at(run, machine->last_deferred);

	(void)done;
	if (!machine->last_deferred)
		return 1;
	machine->last_deferred = link->next;
	link->next = 0;
	return intern_span(run, link, link->length);
}

/* Returns whether the hit ends for want of room. */
static __always_inline bool intern_deferred(const struct run *run)
{
	if (IS_LEAN || !(settings.opcodes & BIT(OP_STORE_INTERNED)))
		return false;
	bpf_loop(run->plan->fixed_size / sizeof(struct link), intern_last_deferred, (void *)run, 0);
	return run->machine->outcome != OUTCOME_PASSED;
}
