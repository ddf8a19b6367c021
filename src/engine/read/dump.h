/* Copies a BPF map's contents. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"

/* A copy of a hash map. */
struct map_dump {
	size_t count, key_size, value_size;
	const uint8_t *keys, *values;
};

/* The batch is valid during the call. */
typedef void batch_visitor(void *context, const struct map_dump *batch);

/* For a map that is too large to copy whole. */
FALLIBLE walk_map(int map, bool and_clear, batch_visitor *visit, void *context);
FALLIBLE dump_map(struct arena *arena, int map, bool and_clear, struct map_dump *dump);
/* Into an empty buffer. A key can come twice if others are deleted meanwhile. */
void list_keys(int map, size_t key_size, size_t most, struct buffer *keys);
