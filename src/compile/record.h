/* A record from the ring or a map, and the way through its fields. */
#pragma once

#include "compile/plan.h"

struct record {
	const uint8_t *bytes;
	size_t size;
	const struct site *site;
	const struct action_ir *action;
	const struct layout *layout;
	uint64_t time;
	uint64_t last_time; /* for the key of a row of the kernel's: no hit of it was later */
};

struct stream_node {
	const uint8_t *bytes; /* NULL outside a stream */
	size_t size, tag;
	enum value_state state;
	bool is_missing; /* the stream was cut before it */
};

/* A field of a record, or a part of one. */
struct item {
	const struct record *record;
	const struct field *field;
	const struct display_type *display;
	size_t first_fetch;
	uint64_t bit_base;
	struct stream_node node;
};

/* Steps through the record's fields, starting from an item that is all zero. */
bool next_field(const struct record *record, struct item *item);
/* What a stream or a variant holds. Any other item stays as it is. */
struct item item_inside(const struct item *item);
/* For such an item: how many elements or members it has. */
size_t count_parts(const struct item *inside);
struct item item_part(const struct item *whole, size_t index);
/* Where a fetch that is a span has its bytes. */
const uint8_t *span_bytes(const struct item *item, size_t fetch, size_t *length);
/* The BUILTIN_EXEC_ID of the process whose addresses the item holds. */
uint64_t item_exec_id(const struct item *item);

static inline const struct record_header *header_of(const struct record *record)
{
	return (const struct record_header *)record->bytes;
}

static inline const uint8_t *fetch_bytes(const struct item *item, size_t fetch)
{
	return item->node.bytes
		       ?: item->record->bytes +
				  item->record->layout->offsets[item->first_fetch + fetch];
}

static inline uint64_t record_word(const uint8_t *bytes)
{
	uint64_t word;

	memcpy(&word, bytes, sizeof(word));
	return word;
}

/* Whether the reader counts this record as its hit. */
static inline bool stands_for_hit(const struct record *record)
{
	return !(header_of(record)->site & RECORD_IS_UNCOUNTED);
}
