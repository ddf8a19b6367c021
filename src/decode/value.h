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
	struct buffer text;		 /* holds the text of the datum that was read last */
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
	const struct shape *shape;
	size_t first_cell;
	uint64_t bit_base;
};

enum datum_kind {
	DATUM_UNKNOWN, /* its text is "fault" or "unavailable" */
	DATUM_UNSIGNED,
	DATUM_SIGNED,
	DATUM_HEX,
	DATUM_DIGITS, /* a number that is already text: a float, or one wider than 64 bits */
	DATUM_WORD,   /* text that needs no quotes: a symbol, an enum's constant, an address */
	DATUM_CHARACTER,
	DATUM_TEXT,
	DATUM_TEXT_LIST, /* strings, each ended by a NUL */
	DATUM_STACK,	 /* its text is the frames' addresses */
	DATUM_ARRAY,
	DATUM_STRUCT,
};

/* Its parts are read with item_part. */
static inline bool has_parts(enum datum_kind kind)
{
	switch (kind) {
	case DATUM_ARRAY:
	case DATUM_STRUCT:
		return true;
	case DATUM_UNKNOWN:
	case DATUM_UNSIGNED:
	case DATUM_SIGNED:
	case DATUM_HEX:
	case DATUM_DIGITS:
	case DATUM_WORD:
	case DATUM_CHARACTER:
	case DATUM_TEXT:
	case DATUM_TEXT_LIST:
	case DATUM_STACK:
		break;
	}
	return false;
}

struct datum {
	enum datum_kind kind;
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
struct datum read_datum(struct decoder *decoder, const struct item *item);
/* The BUILTIN_IMAGE of the process whose addresses the item holds. */
uint64_t item_image(const struct item *item);

static inline const struct record_header *header_of(const struct record *record)
{
	return (const struct record_header *)record->bytes;
}
