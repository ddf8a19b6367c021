/*
 * Decoding a whole file takes too long, so every byte is tried as the start of a jump. A chance
 * match only keeps a probe where it is.
 */
#include "symbols/jumps.h"

#include <sys/param.h>

#include "arch/flow.h"

#define CHUNK_SIZE ((uint64_t)1 << 20)
#define CHUNKS_AROUND 2

struct jumps {
	struct table chunks;  /* that have been read */
	struct table targets; /* by chunk, a bit for each byte */
};

static uint8_t *targets_in(struct binary *binary, uint64_t chunk)
{
	void **bits = table_slot(binary->arena, &binary->jumps->targets, &chunk, sizeof(chunk));

	return *bits = *bits ?: arena_alloc(binary->arena, CHUNK_SIZE / 8);
}

static void read_chunk(struct binary *binary, const GElf_Phdr *segment, uint64_t chunk)
{
	struct extent all = {segment->p_vaddr, segment->p_vaddr + segment->p_filesz};
	uint64_t start = MAX(all.start, chunk * CHUNK_SIZE),
		 end = MIN(all.end, (chunk + 1) * CHUNK_SIZE);
	struct code code = binary_code(binary, start);

	for (uint64_t at = start; at < end && code.size; at++, code.bytes++, code.size--) {
		uint64_t target = may_start_long_jump(*code.bytes)
					  ? possible_jump_target(code, at, false)
					  : 0;

		if (target && extent_holds(all, target))
			targets_in(binary, target / CHUNK_SIZE)[target % CHUNK_SIZE / 8] |=
				1 << target % 8;
	}
}

void binary_note_jumps_near(struct binary *binary, uint64_t address)
{
	uint64_t middle = address / CHUNK_SIZE;

	binary->jumps = binary->jumps ?: NEW_ARRAY(binary->arena, struct jumps, 1);
	for (uint64_t chunk = middle - MIN(middle, CHUNKS_AROUND); chunk <= middle + CHUNKS_AROUND;
	     chunk++) {
		void **is_read =
			table_slot(binary->arena, &binary->jumps->chunks, &chunk, sizeof(chunk));

		if (!*is_read)
			vec_each(segment, &binary->segments)
				if (segment->p_flags & PF_X)
					read_chunk(binary, segment, chunk);
		*is_read = binary;
	}
}

/* Such bytes are common, so the neighbour is decoded to make sure. */
static bool is_short_jump_into(struct binary *binary, uint64_t address, struct extent inside)
{
	struct extent neighbour;

	if (!extent_holds(inside,
			  possible_jump_target(binary_code(binary, address), address, true)))
		return false;
	return !binary_function_extent(binary, address, &neighbour) ||
	       is_instruction_start(binary_code(binary, neighbour.start), address - neighbour.start,
				    &(size_t){0}, &(size_t){0});
}

bool binary_may_jump_into(struct binary *binary, struct extent function, struct extent inside)
{
	binary_note_jumps_near(binary, function.start);
	for (uint64_t at = inside.start; at < inside.end; at++)
		if (targets_in(binary, at / CHUNK_SIZE)[at % CHUNK_SIZE / 8] >> at % 8 & 1)
			return true;
	for (uint64_t at = inside.start - MIN(inside.start, SHORT_JUMP_REACH);
	     at < inside.end + SHORT_JUMP_REACH; at++)
		if (!extent_holds(function, at) && is_short_jump_into(binary, at, inside))
			return true;
	return false;
}
