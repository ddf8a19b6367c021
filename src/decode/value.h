/* From the bytes of a record to values that any output can show. */
#pragma once

#include "compile/record.h"
#include "stack/symbolizer.h"

struct decoder {
	const struct model *model;
	const struct compiled *compiled;
	struct symbolizer symbolizer;
	struct table user_names;
	bool is_pretty;		   /* while text for people is printed */
	bool shows_only_functions; /* no output needs the offsets and lines of native frames */
	struct buffer text;	   /* of the value that was decoded last */
};

void decoder_release(struct decoder *decoder);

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
	enum notation notation;
	bool is_cut;
	uint64_t number; /* or how many parts there are */
	const char *text;
	size_t length;
};

/* For an event, or a mark. False if the bytes are no such record. */
bool decode_record(const struct decoder *decoder, const void *bytes, size_t size,
		   struct record *record);
struct decoded_value decode_value(struct decoder *decoder, const struct item *item);

static inline struct stack stack_of(const struct decoded_value *decoded)
{
	return (struct stack){.bytes = decoded->text, .depth = decoded->number};
}

/* Whether the value decodes as a float. A float of another width is shown by its bits. */
static inline bool is_real(const struct display_type *display)
{
	return display->kind == DISPLAY_NUMBER && display->style == STYLE_FLOAT &&
	       (display->bits == 32 || display->bits == 64 || display->bits == 128);
}

/* The value of an item for which is_real holds, if it could be read. */
long double decode_real(const struct item *item);
