#include "decode/value.h"

#include <sys/param.h>

#include "base/text.h"
#include "decode/styles.h"
#include "stack/frame_chain.h"
#include "stack/frames.h"
#include "stack/unwind.h"

void decoder_release(struct decoder *decoder)
{
	buffer_release(&decoder->text);
	buffer_release(&decoder->addresses);
	buffer_release(&decoder->frames);
}

bool decode_record(const struct decoder *decoder, const void *bytes, size_t size,
		   struct record *record)
{
	const struct record_header *header = bytes;
	const struct site *site;

	if (size < sizeof(*header) || header->site >= decoder->model->sites.count)
		return false;
	site = decoder->model->sites.items[header->site];
	*record = (struct record){.bytes = bytes,
				  .size = size,
				  .site = site,
				  .layout = layout_of(decoder->compiled, site),
				  .time = header->time};
	return size >= record->layout->fixed_size;
}

bool next_field(const struct record *record, struct item *item)
{
	const field_vec *fields = &record->site->recipe.fields;
	size_t index = item->field ? item->field - fields->items + 1 : 0;

	if (index == fields->count)
		return false;
	*item = (struct item){
		.record = record,
		.field = &fields->items[index],
		.shape = &fields->items[index].shape,
		.first_cell = item->field ? item->first_cell + item->field->cells.count : 0};
	return true;
}

struct item item_part(const struct item *whole, size_t index)
{
	struct item part = *whole;

	part.shape = &whole->shape->children[whole->shape->stride_bits ? 0 : index];
	part.bit_base += whole->shape->stride_bits * index;
	return part;
}

static const uint8_t *cell_bytes(const struct item *item, size_t cell)
{
	return item->record->bytes + item->record->layout->offsets[item->first_cell + cell];
}

static uint64_t word_at(const uint8_t *bytes)
{
	uint64_t word;

	memcpy(&word, bytes, sizeof(word));
	return word;
}

uint64_t item_image(const struct item *item)
{
	return word_at(cell_bytes(item, item->field->cells.count - 1));
}

/* A value that takes several words of its own is only as good as the worst of them. */
static enum value_state state_of(const struct item *item)
{
	const struct layout *layout = item->record->layout;
	size_t first = item->first_cell + item->shape->cell;
	size_t count =
		layout->cells.items[first].kind == CELL_NUMBER ? (item->shape->bits + 63) / 64 : 1;
	uint8_t state = STATE_OK;

	for (size_t index = first; index < first + count; index++)
		state = worse_state(state, item->record->bytes[layout->state_offset + index]);
	return is_unknown(state) && state != STATE_UNAVAILABLE ? STATE_FAULT : state;
}

static unsigned __int128 read_bits(const struct item *item)
{
	const struct shape *shape = item->shape;
	uint64_t first = item->bit_base + shape->bit_offset;
	unsigned bits = MIN(shape->bits, 128 - first % 8) ?: 1, rest = 128 - bits;
	unsigned __int128 value = 0;

	memcpy(&value, cell_bytes(item, shape->cell) + first / 8, (first % 8 + bits + 7) / 8);
	value = value >> first % 8 << rest;
	return shape->is_signed ? (unsigned __int128)((__int128)value >> rest) : value >> rest;
}

static struct datum rendered(struct decoder *decoder, enum datum_kind kind)
{
	return (struct datum){
		.kind = kind, .text = buffer_text(&decoder->text), .length = decoder->text.length};
}

static struct datum integer(const struct shape *shape, uint64_t value)
{
	return (struct datum){.kind = shape->is_signed ? DATUM_SIGNED : DATUM_UNSIGNED,
			      .number = value};
}

static struct datum floating(struct decoder *decoder, const struct item *item,
			     unsigned __int128 bits)
{
	union {
		unsigned __int128 bits;
		float single;
		double twice;
		long double extended;
	} value = {.bits = bits};
	uint64_t width = item->shape->bits;

	if (width != 32 && width != 64 && width != 128)
		return (struct datum){.kind = DATUM_HEX, .number = (uint64_t)bits};
	return rendered(decoder, put_float(&decoder->text,
					   width == 32	 ? value.single
					   : width == 64 ? value.twice
							 : value.extended,
					   width)
					 ? DATUM_DIGITS
					 : DATUM_WORD);
}

/* Without a type, an int's error leaves the upper half of its register clear. */
static struct datum error_code(struct decoder *decoder, const struct shape *shape, uint64_t value)
{
	if (put_errno(&decoder->text, value) ||
	    (!shape->is_signed && value <= UINT32_MAX && put_errno(&decoder->text, (int32_t)value)))
		return rendered(decoder, DATUM_WORD);
	if (shape->is_signed || value <= UINT32_MAX)
		put_signed(&decoder->text, (int64_t)value);
	else
		put_hex(&decoder->text, value);
	return rendered(decoder, DATUM_WORD);
}

static struct datum symbolic(struct decoder *decoder, const struct item *item, uint64_t address)
{
	struct frame frame = item->field->shape.has_image
				     ? user_frame(decoder, item, address)
				     : kernel_frame(decoder, item->record->time, address);

	put_symbol(&decoder->text, &frame);
	return rendered(decoder, item->shape->style == STYLE_SYMBOL ? DATUM_WORD : DATUM_TEXT);
}

/* Where the caller's ABI could not be read, any name would be a guess. */
static struct datum system_call(struct decoder *decoder, const struct item *item, uint64_t number)
{
	const struct record *record = item->record;
	size_t cell = item->field->cells.count - 1;
	bool has_abi = has_abi_cell(item->field);
	const char *name = syscall_name(number, has_abi && word_at(cell_bytes(item, cell)));

	if (!name ||
	    (has_abi &&
	     record->bytes[record->layout->state_offset + item->first_cell + cell] != STATE_OK))
		return integer(item->shape, number);
	put_text(&decoder->text, name);
	return rendered(decoder, DATUM_WORD);
}

static struct datum styled(struct decoder *decoder, const struct item *item, uint64_t value)
{
	const struct shape *shape = item->shape;
	struct buffer *text = &decoder->text;

	switch (shape->style) {
	case STYLE_HEX:
		return (struct datum){.kind = DATUM_HEX, .number = value};
	case STYLE_CHAR:
		put_char(text, (char)value);
		return rendered(decoder, DATUM_CHARACTER);
	case STYLE_BIG_ENDIAN:
		return integer(shape, __builtin_bswap64(value) >> (64 - shape->bits));
	case STYLE_SYMBOL:
	case STYLE_SYMBOL_STRING:
		return symbolic(decoder, item, value);
	case STYLE_ERRNO:
		return error_code(decoder, shape, value);
	case STYLE_SYSCALL:
		return system_call(decoder, item, value);
	case STYLE_ENUM:
		return put_enumerator(text, shape->enumeration, value)
			       ? rendered(decoder, DATUM_WORD)
			       : integer(shape, value);
	case STYLE_DEVICE:
		put_device(text, value);
		return rendered(decoder, DATUM_WORD);
	case STYLE_IP4:
		put_address(text, &value, 4);
		return rendered(decoder, DATUM_WORD);
	case STYLE_FUNCTION:
		put_text(text, value < decoder->model->sites.count
				       ? decoder->model->sites.items[value]->function
				       : "?");
		return rendered(decoder, DATUM_WORD);
	case STYLE_UNSIGNED:
	case STYLE_SIGNED:
	case STYLE_FLOAT:
	case STYLE_BITFIELD:
	case STYLE_IP6:
	case STYLE_STRING:
	case STYLE_BYTES:
	case STYLE_ARGV:
	case STYLE_DENTRY:
	case STYLE_FILE:
		break;
	}
	return integer(shape, value);
}

static struct datum read_number(struct decoder *decoder, const struct item *item)
{
	const struct shape *shape = item->shape;
	unsigned __int128 value;

	/* Nearly every number is a whole word. */
	if (shape->bits == 64 && !item->bit_base && !shape->bit_offset &&
	    shape->style != STYLE_FLOAT)
		return styled(decoder, item, word_at(cell_bytes(item, shape->cell)));
	value = read_bits(item);
	if (item->shape->style == STYLE_FLOAT)
		return floating(decoder, item, value);
	if (item->shape->bits <= 64)
		return styled(decoder, item, (uint64_t)value);
	put_wide(&decoder->text, value, item->shape->is_signed);
	return rendered(decoder, DATUM_DIGITS);
}

/* The bytes of a span, or those that lie in the cell itself. */
static struct datum read_bytes(const struct item *item, enum datum_kind kind)
{
	const struct shape *shape = item->shape;
	const struct record *record = item->record;
	const uint8_t *cell = cell_bytes(item, shape->cell);
	uint64_t offset, length;

	if (!cell_is_span(&record->layout->cells.items[item->first_cell + shape->cell])) {
		const char *text = (const char *)cell + (item->bit_base + shape->bit_offset) / 8;

		return (struct datum){.kind = kind,
				      .text = text,
				      .length = kind == DATUM_TEXT ? strnlen(text, shape->bits / 8)
								   : shape->bits / 8};
	}
	offset = MIN((uint32_t)word_at(cell), record->size);
	length = MIN(word_at(cell) >> 32, record->size - offset);
	return (struct datum){.kind = kind,
			      .number = length / WORD_SIZE,
			      .text = (const char *)record->bytes + offset,
			      .length = length};
}

static struct datum read_binary(struct decoder *decoder, const struct item *item)
{
	struct datum bytes = read_bytes(item, DATUM_WORD);

	if (item->shape->style == STYLE_IP6)
		put_address(&decoder->text, bytes.text, bytes.length);
	else
		for (size_t index = 0; index < bytes.length; index++)
			put_hex_byte(&decoder->text, bytes.text[index]);
	return rendered(decoder, DATUM_WORD);
}

/* A struct or an array that was read in one piece fails as a whole. */
static bool has_own_state(const struct item *item)
{
	const struct shape *shape = item->shape;

	if (shape->kind == SHAPE_LITERAL)
		return false;
	return !is_composite(shape->kind) || shape->stride_bits || shape->bits;
}

struct datum read_datum(struct decoder *decoder, const struct item *item)
{
	const struct shape *shape = item->shape;
	enum value_state state = has_own_state(item) ? state_of(item) : STATE_OK;
	struct datum datum;

	decoder->text.length = 0;
	if (state == STATE_FAULT || state == STATE_UNAVAILABLE) {
		put_text(&decoder->text, state == STATE_FAULT ? "fault" : "unavailable");
		return rendered(decoder, DATUM_UNKNOWN);
	}
	if (shape->kind == SHAPE_NUMBER)
		return read_number(decoder, item);
	if (shape->kind == SHAPE_LITERAL)
		return (struct datum){.kind = DATUM_TEXT,
				      .text = shape->literal,
				      .length = strlen(shape->literal)};
	if (is_composite(shape->kind))
		return (struct datum){.kind = shape->kind == SHAPE_ARRAY ? DATUM_ARRAY
									 : DATUM_STRUCT,
				      .number = shape->count};
	datum = shape->kind == SHAPE_BYTES
			? read_binary(decoder, item)
			: read_bytes(item, shape->kind == SHAPE_TEXT	? DATUM_TEXT
					   : shape->kind == SHAPE_STACK ? DATUM_STACK
									: DATUM_TEXT_LIST);
	datum.is_cut = state == STATE_CUT;
	if (item->record->layout->cells.items[item->first_cell + shape->cell].kind ==
	    CELL_STACK_COPY)
		unwind_stack(decoder, item, &datum);
	else if (item->field->cells.items[shape->cell].kind == CELL_USER_STACK)
		datum.is_cut = datum.is_cut || !is_whole_chain(decoder, item, &datum);
	return datum;
}
