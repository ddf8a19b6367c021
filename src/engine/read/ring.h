/*
 * Reads the BPF ring buffer. libbpf's reader cannot stop before a record or at a fixed position,
 * and maps all of the data twice, which doubles the resident size.
 */
#pragma once

#include <stdint.h>

#include "base/arena.h"
#include "base/error.h"

struct ring {
	uint64_t *consumer;
	const uint64_t *producer;
	const uint8_t *data;
	size_t size;
};

/* Returning false leaves the record in the ring, and stops. */
typedef bool record_visitor(void *context, const void *record, size_t size);

/* The caller has set the ring's `size`. */
FALLIBLE ring_map(struct ring *ring, struct arena *arena, int fd);
/* How far the writers have come. */
uint64_t ring_end(const struct ring *ring);
/* Visits the records before `end`, and says how many. They leave the ring if `takes` is set. */
size_t ring_walk(struct ring *ring, uint64_t end, record_visitor *visit, void *context, bool takes);
