/* A record is its header, a state for each cell, the cells in order, and then their spans. */
#include "compile/emitter.h"

#include <sys/param.h>

#include "base/limits.h"

/* Two recalled records and the one being built have to fit into the scratch area together. */
#define SAVED_RECORD_MAX 20480

static uint32_t limit_of(const struct cell *cell, enum record_kind kind, uint32_t max_string)
{
	/* A saved record takes its full size for as long as it waits. */
	if (cell->kind == CELL_STACK_COPY)
		return kind == RECORD_SAVED ? SAVED_STACK_COPY_SIZE : STACK_COPY_SIZE;
	if (cell->kind == CELL_KERNEL_STACK || cell->kind == CELL_USER_STACK)
		return cell->size * WORD_SIZE;
	if (cell->length && cell->length->kind == TERM_CONSTANT)
		return MIN(cell->length->number, max_string);
	return max_string;
}

static uint64_t fixed_size_of(const struct cell *cell, enum record_kind kind)
{
	if (cell_is_span(cell) && kind == RECORD_KEY)
		return sizeof(struct link);
	return cell->kind == CELL_MEMORY || cell->kind == CELL_COMM ? roundup(cell->size, 8) : 8;
}

struct bprobe_error *lay_out(struct arena *arena, enum record_kind kind, uint32_t max_string,
			     struct layout *layout)
{
	size_t count = layout->cells.count;
	uint64_t size;

	layout->offsets = NEW_ARRAY(arena, uint32_t, count);
	layout->limits = NEW_ARRAY(arena, uint32_t, count);
	layout->state_offset =
		kind == RECORD_KEY ? sizeof(struct key_header) : sizeof(struct record_header);
	size = roundup(layout->state_offset + count, 8);
	for (size_t index = 0; index < count; index++) {
		layout->offsets[index] = size;
		size += fixed_size_of(&layout->cells.items[index], kind);
	}
	if (size > FIXED_RECORD_MAX)
		return error_input(
			"these fields take %llu bytes without their text; the limit is %d",
			(unsigned long long)size, FIXED_RECORD_MAX);
	layout->fixed_size = size;
	for (size_t index = 0; index < count; index++) {
		if (!cell_is_span(&layout->cells.items[index]))
			continue;
		layout->limits[index] = limit_of(&layout->cells.items[index], kind, max_string);
		if (kind == RECORD_SAVED)
			layout->limits[index] = MIN(layout->limits[index], SAVED_RECORD_MAX - size);
		if (kind != RECORD_KEY)
			size += roundup(layout->limits[index], 8);
	}
	layout->full_size = size;
	return NULL;
}
