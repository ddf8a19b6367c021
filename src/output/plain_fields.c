#include "output/plain_fields.h"

#include "base/text.h"

/* Most labels are copied as one piece of this size, which takes no call. */
#define LABEL_PIECE 16

enum plain_kind {
	PLAIN_NONE,
	PLAIN_UNSIGNED,
	PLAIN_SIGNED,
	PLAIN_HEX,
	PLAIN_SPAN,
	PLAIN_CHARACTERS, /* text in the fetch itself */
};

struct plain_field {
	enum plain_kind kind;
	bool is_signed;
	uint32_t offset, state_offset, bits;
	const char *label;
	size_t label_length;
};

struct plain_record {
	bool is_plain;
	VEC(struct plain_field) fields;
};

static enum plain_kind kind_of(const struct item *item)
{
	const struct display_type *display = item->display;

	if (!IS_ONE_OF(display->kind, DISPLAY_NUMBER, DISPLAY_TEXT) || display->bit_offset)
		return PLAIN_NONE;
	if (display->kind == DISPLAY_TEXT)
		return fetch_is_span(&item->record->layout->fetches
					      .items[item->first_fetch + display->fetch])
			       ? PLAIN_SPAN
			       : PLAIN_CHARACTERS;
	if (!display->bits || display->bits > 64 ||
	    item->record->layout->fetches.items[item->first_fetch + display->fetch].kind !=
		    FETCH_NUMBER)
		return PLAIN_NONE;
	if (display->style == STYLE_HEX)
		return PLAIN_HEX;
	if (!IS_ONE_OF(display->style, STYLE_UNSIGNED, STYLE_SIGNED))
		return PLAIN_NONE;
	return display->is_signed ? PLAIN_SIGNED : PLAIN_UNSIGNED;
}

static struct plain_record *describe(struct arena *arena, const struct plain_syntax *syntax,
				     void *context, const struct record *record)
{
	struct plain_record *plain = NEW_ARRAY(arena, struct plain_record, 1);
	AUTO_BUFFER struct buffer label = {0};

	for (struct item item = {0}; next_field(record, &item); label.length = 0) {
		size_t fetch = item.first_fetch + item.display->fetch;
		enum plain_kind kind = kind_of(&item);

		if (kind == PLAIN_NONE)
			return plain;
		syntax->put_label(context, &label, item.field->name, !plain->fields.count);
		vec_push(arena, &plain->fields,
			 {.kind = kind,
			  .is_signed = item.display->is_signed,
			  .offset = record->layout->offsets[fetch],
			  .state_offset = record->layout->state_offset + fetch,
			  .bits = item.display->bits,
			  .label = memcpy(arena_alloc(arena, label.length + LABEL_PIECE),
					  buffer_text(&label), label.length),
			  .label_length = label.length});
	}
	plain->is_plain = true;
	return plain;
}

static void put_label(struct buffer *out, const struct plain_field *field)
{
	char *to = buffer_room(out, field->label_length + LABEL_PIECE);

	for (size_t at = 0; at < field->label_length; at += LABEL_PIECE)
		memcpy(to + at, field->label + at, LABEL_PIECE);
	out->length += field->label_length;
}

static uint64_t number_in(const struct record *record, const struct plain_field *field)
{
	unsigned rest = 64 - field->bits;
	uint64_t high = record_word(record->bytes + field->offset) << rest;

	return field->is_signed ? (uint64_t)((int64_t)high >> rest) : high >> rest;
}

static bool put_if_plain(struct buffer *out, const uint8_t *text, size_t length)
{
	put_char(out, '"');
	if (put_plain_start(out, (const char *)text, length) < length)
		return false;
	put_char(out, '"');
	return true;
}

static bool put_value(struct buffer *out, const struct plain_syntax *syntax,
		      const struct record *record, const struct plain_field *field)
{
	const uint8_t *bytes = record->bytes + field->offset;
	uint64_t span;

	switch (field->kind) {
	case PLAIN_UNSIGNED:
		put_unsigned(out, number_in(record, field));
		return true;
	case PLAIN_SIGNED:
		put_signed(out, (int64_t)number_in(record, field));
		return true;
	case PLAIN_HEX:
		put_bytes(out, "\"", syntax->quotes_hex);
		put_hex(out, number_in(record, field));
		put_bytes(out, "\"", syntax->quotes_hex);
		return true;
	case PLAIN_SPAN:
		span = record_word(bytes);
		return (uint32_t)span + (span >> 32) <= record->size &&
		       put_if_plain(out, record->bytes + (uint32_t)span, span >> 32);
	case PLAIN_CHARACTERS:
		return put_if_plain(out, bytes, strnlen((const char *)bytes, field->bits / 8));
	case PLAIN_NONE:
		break;
	}
	return false;
}

bool put_plain_fields(struct plain_cache *cache, const struct plain_syntax *syntax, void *context,
		      struct buffer *out, const struct record *record)
{
	uint32_t site = header_of(record)->site;
	size_t start = out->length;

	if (!cache->last || cache->last_site != site) {
		void **known = table_slot(&cache->arena, &cache->by_site, &site, sizeof(site));

		cache->last = *known = *known ?: describe(&cache->arena, syntax, context, record);
		cache->last_site = site;
	}
	if (!cache->last->is_plain)
		return false;
	vec_each(field, &cache->last->fields) {
		put_label(out, field);
		if (record->bytes[field->state_offset] != STATE_OK ||
		    !put_value(out, syntax, record, field)) {
			out->length = start;
			return false;
		}
	}
	return true;
}
