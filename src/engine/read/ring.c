#include "engine/read/ring.h"

#include <errno.h>
#include <linux/bpf.h>
#include <sys/param.h>

#include "base/mapping.h"
#include "bpf/abi/state.h"

/* The consumer position moves in steps, since the writers' CPUs read it at every hit. */
#define RELEASE_STEP 4096
#define PREFETCH_DISTANCE 1024

struct bprobe_error *ring_map(struct ring *ring, struct arena *arena, int fd)
{
	size_t page = getpagesize();
	/* The data repeats after its end, so that a record that wraps around is in one piece. */
	size_t overhang = MIN(ring->size, roundup(SCRATCH_SIZE_MAX, page));

	ring->consumer = map_shared(arena, fd, 0, page, true);
	ring->producer = map_shared(arena, fd, page, page + ring->size + overhang, false);
	if (!ring->consumer || !ring->producer)
		return error_system(errno, "cannot map the ring buffer");
	ring->data = (const uint8_t *)ring->producer + page;
	return NULL;
}

uint64_t ring_end(const struct ring *ring)
{
	return __atomic_load_n(ring->producer, __ATOMIC_ACQUIRE);
}

size_t ring_walk(struct ring *ring, uint64_t end, record_visitor *visit, void *context, bool takes)
{
	uint64_t at = *ring->consumer, released = at;
	size_t taken = 0;

	for (; at < end; taken++) {
		const uint8_t *header = ring->data + (at & (ring->size - 1));
		uint32_t size = __atomic_load_n((const uint32_t *)header, __ATOMIC_ACQUIRE);

		/* Another CPU wrote the records, so they are in no cache of this one. */
		if (at + PREFETCH_DISTANCE < end)
			__builtin_prefetch(header + PREFETCH_DISTANCE);
		if (size & BPF_RINGBUF_BUSY_BIT ||
		    !visit(context, header + BPF_RINGBUF_HDR_SZ, size))
			break;
		at += roundup(size + BPF_RINGBUF_HDR_SZ, 8);
		if (takes && at - released >= MIN(RELEASE_STEP, ring->size / 8))
			__atomic_store_n(ring->consumer, released = at, __ATOMIC_RELEASE);
	}
	if (takes)
		__atomic_store_n(ring->consumer, at, __ATOMIC_RELEASE);
	return taken;
}
