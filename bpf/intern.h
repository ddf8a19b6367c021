/*
 * Turns text or a stack into a key of fixed size. From the end backwards, each link gets the id
 * that the table has for it, and the link before it holds that id. Nothing is hashed away, so
 * different text is never merged.
 */
#pragma once

#include "run.h"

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

/* The link in the key serves for each in turn. work[0] is how many there are after the first. */
static long intern_link(__u32 done, const struct intern_loop *loop)
{
	const struct run *run = loop->run;
	__u64 start = (run->machine->work[0] - done) * LINK_SIZE;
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

/* Returns whether the hit ends for want of room. */
static __noinline bool store_interned(const struct run *run, op_ref op)
{
	struct machine *machine = run->machine;
	__u64 slot = slot_of(op, 0), span = machine->slot[slot], length = span >> 32;
	struct intern_loop loop = {run, (void *)record_at(run, op->offset), span};

	__builtin_memset(loop.link, 0, sizeof(*loop.link));
	if (is_unknown(machine->state[slot]))
		return false;
	machine->used = (__u32)span;
	/* Reading from nowhere clears the bytes after the text. */
	bpf_probe_read_kernel(record_at(run, (__u32)span + length), LINK_SIZE, NULL);
	machine->work[0] = length ? (length - 1) / LINK_SIZE : 0;
	bpf_loop(machine->work[0] + 1, intern_link, &loop, 0);
	return machine->outcome != OUTCOME_PASSED;
}
