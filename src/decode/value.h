/* From the bytes of a record to values that any output can show. */
#pragma once

#include "compile/plan.h"
#include "kernel/images.h"
#include "process/address_space.h"

struct decoder {
	const struct model *model;
	const struct compiled *compiled;
	struct kernel *kernel;
	struct images *images;
	struct address_spaces *spaces;
	struct buffer text; /* holds the text of the decoded value that was read last */
	struct buffer addresses, frames; /* of the stack that was unwound, and named, last */
	struct table named_code, names;
};

void decoder_release(struct decoder *decoder);

struct record {
	const uint8_t *bytes;
	size_t size;
	const struct site *site;
	const struct layout *layout;
	uint64_t time;
	uint64_t last_time; /* for the key of a row of the kernel's: no hit of it was later */
};

/* A field of a record, or a part of one. */
struct item {
	const struct record *record;
	const struct field *field;
	const struct display_type *display;
	size_t first_fetch;
	uint64_t bit_base;
};

enum decoded_kind {
	DECODED_UNKNOWN, /* its text is "fault" or "unavailable" */
	DECODED_UNSIGNED,
	DECODED_SIGNED,
	DECODED_HEX,
	DECODED_DIGITS, /* a number that is already text: a float, or one wider than 64 bits */
	DECODED_WORD,	/* text that needs no quotes: a symbol, an enum's constant, an address */
	DECODED_CHARACTER,
	DECODED_TEXT,
	DECODED_TEXT_LIST, /* strings, each ended by a NUL */
	DECODED_STACK,	   /* its text is the frames' addresses */
	DECODED_ARRAY,
	DECODED_STRUCT,
};

/* Its parts are read with item_part. */
static inline bool has_parts(enum decoded_kind kind)
{
	switch (kind) {
	case DECODED_ARRAY:
	case DECODED_STRUCT:
		return true;
	case DECODED_UNKNOWN:
	case DECODED_UNSIGNED:
	case DECODED_SIGNED:
	case DECODED_HEX:
	case DECODED_DIGITS:
	case DECODED_WORD:
	case DECODED_CHARACTER:
	case DECODED_TEXT:
	case DECODED_TEXT_LIST:
	case DECODED_STACK:
		break;
	}
	return false;
}

struct decoded_value {
	enum decoded_kind kind;
	bool is_cut;
	uint64_t number; /* or how many parts there are */
	const char *text;
	size_t length;
};

/* For an event, or a mark. False if the bytes are no such record. */
bool decode_record(const struct decoder *decoder, const void *bytes, size_t size,
		   struct record *record);
/* Steps through the record's fields, starting from an item that is all zero. */
bool next_field(const struct record *record, struct item *item);
struct item item_part(const struct item *whole, size_t index);
struct decoded_value decode_value(struct decoder *decoder, const struct item *item);
/* The BUILTIN_EXEC_ID of the process whose addresses the item holds. */
uint64_t item_exec_id(const struct item *item);

static inline const struct record_header *header_of(const struct record *record)
{
	return (const struct record_header *)record->bytes;
}
