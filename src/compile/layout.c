/* A record is its header, a state for each fetch, the fetches in order, and then their spans. */
#include "compile/emitter.h"

#include <sys/param.h>

#include "base/limits.h"

/* An entry, a mark in each slot and the record being built have to fit into the scratch area
 * together. */
#define SAVED_RECORD_MAX 20480

static uint32_t limit_of(const struct fetch *fetch, enum record_kind kind, uint32_t max_string)
{
	/* A saved record holds its full size while it waits, so its stack copy is smaller. */
	if (fetch->kind == FETCH_UNWOUND_STACK && !fetch->length_max)
		return kind == RECORD_SAVED || fetch->time != FETCH_NOW ? SAVED_STACK_COPY_SIZE
									: STACK_COPY_SIZE;
	if (fetch->kind == FETCH_KERNEL_STACK || fetch->kind == FETCH_USER_STACK)
		return fetch->size * WORD_SIZE;
	if (fetch->kind == FETCH_STREAM)
		return kind == RECORD_SAVED || fetch->time != FETCH_NOW
			       ? MAX(max_string, STRING_SIZE_DEFAULT)
			       : MIN(MAX(fetch->size, 2ull * max_string), STRING_SIZE_MAX);
	if (fetch->length && fetch->length->kind == EXPR_CONSTANT && fetch->source == TEXT_IN_PLACE)
		return MIN(fetch->length->number, max_string);
	return fetch->length_max ?: max_string;
}

static uint64_t fixed_size_of(const struct fetch *fetch, enum record_kind kind)
{
	if (fetch_is_span(fetch) && is_key(kind))
		return sizeof(struct chunk) + (kind == RECORD_SPILLED_KEY ? WORD_SIZE : 0);
	return fetch->kind == FETCH_MEMORY || fetch->kind == FETCH_COMM ? roundup(fetch->size, 8)
									: 8;
}

struct bprobe_error *lay_out(struct arena *arena, enum record_kind kind, uint32_t max_string,
			     struct layout *layout)
{
	size_t count = layout->fetches.count;
	uint64_t size;

	layout->offsets = NEW_ARRAY(arena, uint32_t, count);
	layout->limits = NEW_ARRAY(arena, uint32_t, count);
	layout->state_offset =
		is_key(kind) ? sizeof(struct key_header) : sizeof(struct record_header);
	size = roundup(layout->state_offset + count, 8);
	for (size_t index = 0; index < count; index++) {
		layout->offsets[index] = size;
		size += fixed_size_of(&layout->fetches.items[index], kind);
	}
	if (size > FIXED_RECORD_MAX)
		return error_input(
			"these fields take %llu bytes without their text; the limit is %d",
			(unsigned long long)size, FIXED_RECORD_MAX);
	layout->fixed_size = size;
	for (size_t index = 0; index < count; index++) {
		if (!fetch_is_span(&layout->fetches.items[index]))
			continue;
		layout->limits[index] = limit_of(&layout->fetches.items[index], kind, max_string);
		if (kind == RECORD_SAVED)
			layout->limits[index] = MIN(layout->limits[index], SAVED_RECORD_MAX - size);
		if (!is_key(kind))
			size += roundup(layout->limits[index], 8);
	}
	layout->full_size = size;
	return NULL;
}
