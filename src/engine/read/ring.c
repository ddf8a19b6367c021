/*
 * Reads the BPF ring buffer. libbpf's reader cannot stop before a record or at a fixed position,
 * and maps all of the data twice, which doubles the resident size.
 */
#include "engine/internal.h"

#include <errno.h>
#include <linux/bpf.h>
#include <sys/mman.h>
#include <sys/param.h>

/* Room is given back in steps, since the writers' CPUs read that position at every hit. */
#define RELEASE_STEP 4096

struct region {
	void *start;
	size_t size;
};

static void unmap(void *region)
{
	munmap(((struct region *)region)->start, ((struct region *)region)->size);
}

void *map_shared(struct arena *arena, int fd, size_t offset, size_t size, bool is_writable)
{
	void *start = mmap(NULL, size, PROT_READ | (is_writable ? PROT_WRITE : 0), MAP_SHARED, fd,
			   (off_t)offset);

	if (start == MAP_FAILED)
		return NULL;
	arena_defer(arena, unmap, NEW(arena, struct region, .start = start, .size = size));
	return start;
}

struct bprobe_error *map_ring(struct engine *engine)
{
	struct ring *ring = &engine->ring;
	size_t page = getpagesize();
	/* The data repeats after its end, so that a record that wraps around is in one piece. */
	size_t overhang = MIN(ring->size, roundup(SCRATCH_SIZE_MAX, page));

	ring->consumer = map_shared(&engine->arena, engine->maps.ring, 0, page, true);
	ring->producer = map_shared(&engine->arena, engine->maps.ring, page,
				    page + ring->size + overhang, false);
	if (!ring->consumer || !ring->producer)
		return error_system(errno, "cannot map the ring buffer");
	ring->data = (const uint8_t *)ring->producer + page;
	return NULL;
}

static size_t walk_ring(struct engine *engine, record_visitor *visit, void *context, bool takes)
{
	struct ring *ring = &engine->ring;
	uint64_t at = *ring->consumer, released = at,
		 end = __atomic_load_n(ring->producer, __ATOMIC_ACQUIRE);
	size_t taken = 0;

	/* After fixing the end, so that the mappings behind each record are known. */
	read_mappings(engine);
	for (; at < end; taken++) {
		const uint8_t *header = ring->data + (at & (ring->size - 1));
		uint32_t size = __atomic_load_n((const uint32_t *)header, __ATOMIC_ACQUIRE);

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

size_t engine_drain(struct engine *engine, record_visitor *visit, void *context)
{
	return walk_ring(engine, visit, context, true);
}

size_t engine_peek(struct engine *engine, record_visitor *visit, void *context)
{
	return walk_ring(engine, visit, context, false);
}
