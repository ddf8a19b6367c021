#include "decode/value.h"

#include <netinet/in.h>
#include <pwd.h>
#include <sys/param.h>

#include "base/limits.h"
#include "decode/styles.h"
#include "kernel/constants.h"
#include "lang/source_names.h"
#include "stack/file_frames.h"
#include "stack/frame_chain.h"
#include "stack/frames.h"
#include "stack/kernel_frames.h"
#include "stack/unwind.h"

void decoder_release(struct decoder *decoder)
{
	buffer_release(&decoder->text);
	buffer_release(&decoder->symbolizer.addresses);
	buffer_release(&decoder->symbolizer.frames);
	buffer_release(&decoder->symbolizer.text);
}

bool decode_record(const struct decoder *decoder, const void *bytes, size_t size,
		   struct record *record)
{
	const struct record_header *header = bytes;
	const struct site *site;
	const struct action_ir *action;

	if (size < sizeof(*header) || RECORD_SITE(header->site) >= decoder->model->sites.count)
		return false;
	site = decoder->model->sites.items[RECORD_SITE(header->site)];
	if (RECORD_ACTION(header->site) >= site->ir.actions.count)
		return false;
	action = &site->ir.actions.items[RECORD_ACTION(header->site)];
	*record = (struct record){.bytes = bytes,
				  .size = size,
				  .site = site,
				  .action = action,
				  .layout = layout_of(decoder->compiled, site, action),
				  .time = header->time};
	return size >= record->layout->fixed_size;
}

/* A value of several words takes the worst state among them. */
static enum value_state state_of(const struct item *item)
{
	const struct layout *layout = item->record->layout;
	size_t first = item->first_fetch + item->display->fetch;
	size_t count = layout->fetches.items[first].kind == FETCH_NUMBER
			       ? (item->display->bits + 63) / 64
			       : 1;
	uint8_t state = STATE_OK;

	for (size_t index = first; index < first + count; index++)
		state = worse_state(state, item->record->bytes[layout->state_offset + index]);
	return state;
}

static unsigned __int128 read_bits(const struct item *item)
{
	const struct display_type *display = item->display;
	uint64_t first = item->bit_base + display->bit_offset;
	unsigned bits = MIN(display->bits, 128 - first % 8) ?: 1, rest = 128 - bits;
	unsigned __int128 value = 0;

	memcpy(&value, fetch_bytes(item, display->fetch) + first / 8, (first % 8 + bits + 7) / 8);
	value = value >> first % 8 << rest;
	return display->is_signed ? (unsigned __int128)((__int128)value >> rest) : value >> rest;
}

static struct decoded_value rendered(struct decoder *decoder, enum decoded_kind kind)
{
	return (struct decoded_value){
		.kind = kind, .text = buffer_text(&decoder->text), .length = decoder->text.length};
}

long double decode_real(const struct item *item)
{
	union {
		unsigned __int128 bits;
		float single;
		double twice;
		long double extended;
	} value = {.bits = read_bits(item)};

	return item->display->bits == 32   ? value.single
	       : item->display->bits == 64 ? value.twice
					   : value.extended;
}

static struct decoded_value floating(struct decoder *decoder, const struct item *item)
{
	if (!is_real(item->display))
		return (struct decoded_value){.kind = DECODED_HEX,
					      .number = (uint64_t)read_bits(item)};
	return rendered(decoder, put_float(&decoder->text, decode_real(item), item->display->bits)
					 ? DECODED_DIGITS
					 : DECODED_WORD);
}

static struct decoded_value integer(const struct display_type *display, uint64_t value)
{
	return (struct decoded_value){
		.kind = display->is_signed ? DECODED_SIGNED : DECODED_UNSIGNED, .number = value};
}

/* Without a type, an int's error leaves the upper half of its register clear. */
static struct decoded_value error_code(struct decoder *decoder, const struct display_type *display,
				       uint64_t value)
{
	if (put_errno(&decoder->text, value) || (!display->is_signed && value <= UINT32_MAX &&
						 put_errno(&decoder->text, (int32_t)value)))
		return rendered(decoder, DECODED_WORD);
	if (display->is_signed || value <= UINT32_MAX)
		put_signed(&decoder->text, (int64_t)value);
	else
		put_hex(&decoder->text, value);
	return rendered(decoder, DECODED_WORD);
}

static bool is_sampled_in_kernel(const struct item *item, uint64_t address)
{
	return is_sampled(item->record->site) && !reads_program(item->record->site) &&
	       (int64_t)address < 0;
}

static struct decoded_value symbolic(struct decoder *decoder, const struct item *item,
				     uint64_t address)
{
	struct frame frame =
		item->field->display.has_exec_id && !is_sampled_in_kernel(item, address)
			? user_symbol(&decoder->symbolizer, item, address)
			: kernel_frame(&decoder->symbolizer, item->record->time, address);

	put_symbol(&decoder->text, &frame);
	return rendered(decoder,
			item->display->style == STYLE_SYMBOL ? DECODED_WORD : DECODED_TEXT);
}

static struct decoded_value caller(struct decoder *decoder, const struct item *item,
				   uint64_t address)
{
	bool is_user = item->display->has_exec_id && (int64_t)address >= 0;
	struct locator locator =
		is_user ? locator_for(&decoder->symbolizer, item) : (struct locator){0};
	struct frame frame = calling_frame(&decoder->symbolizer, item->record,
					   is_user ? &locator : NULL, address);

	if (frame.function)
		put_text(&decoder->text, frame.function);
	else
		put_frame(&decoder->text, &frame);
	return rendered(decoder, DECODED_WORD);
}

/* Each id is looked up once: the answer can come from a directory server. */
static struct decoded_value user(struct decoder *decoder, const struct display_type *display,
				 uid_t id)
{
	struct arena *arena = decoder->symbolizer.kernel->arena;
	void **name = table_slot(arena, &decoder->user_names, &id, sizeof(id));
	struct passwd entry, *found = NULL;
	char room[4096];

	if (!*name) {
		getpwuid_r(id, &entry, room, sizeof(room), &found);
		*name = arena_strdup(arena, found ? found->pw_name : "");
	}
	put_text(&decoder->text, *name);
	return decoder->text.length ? rendered(decoder, DECODED_WORD) : integer(display, id);
}

/* Shows only the number if the caller's ABI could not be read, since any name would be a guess. */
static struct decoded_value system_call(struct decoder *decoder, const struct item *item,
					uint64_t number)
{
	const struct record *record = item->record;
	size_t fetch = item->field->fetches.count - 1;
	bool has_abi = has_abi_fetch(item->field);
	const char *name = syscall_name(number, has_abi && record_word(fetch_bytes(item, fetch)));

	if (!name ||
	    (has_abi &&
	     record->bytes[record->layout->state_offset + item->first_fetch + fetch] != STATE_OK))
		return integer(item->display, number);
	put_text(&decoder->text, name);
	return rendered(decoder, DECODED_WORD);
}

static struct decoded_value styled(struct decoder *decoder, const struct item *item, uint64_t value)
{
	const struct display_type *display = item->display;
	struct buffer *text = &decoder->text;

	switch (display->style) {
	case STYLE_HEX:
		return (struct decoded_value){.kind = DECODED_HEX, .number = value};
	case STYLE_CHAR:
		put_char(text, (char)value);
		return rendered(decoder, DECODED_CHARACTER);
	case STYLE_BIG_ENDIAN:
		return integer(display, __builtin_bswap64(value) >> (64 - display->bits));
	case STYLE_SYMBOL:
	case STYLE_SYMBOL_STRING:
		return symbolic(decoder, item, value);
	case STYLE_ERRNO:
		return error_code(decoder, display, value);
	case STYLE_SYSCALL:
		return system_call(decoder, item, value);
	case STYLE_ENUM:
		return put_enumerator(text, display->enumeration, value)
			       ? rendered(decoder, DECODED_WORD)
			       : integer(display, value);
	case STYLE_DEVICE:
		put_device(text, value);
		return rendered(decoder, DECODED_WORD);
	case STYLE_IP4:
		put_address(text, &value, 4);
		return rendered(decoder, DECODED_WORD);
	case STYLE_FUNCTION:
		put_text(text, value < decoder->model->sites.count
				       ? decoder->model->sites.items[value]->function
				       : "?");
		return rendered(decoder, DECODED_WORD);
	case STYLE_CALLER:
		return caller(decoder, item, value);
	case STYLE_USER:
		return user(decoder, display, value);
	case STYLE_FLAGS:
		put_flags(text, display->enumeration, value);
		return rendered(decoder, DECODED_WORD);
	case STYLE_SIGNAL:
	case STYLE_DURATION:
	case STYLE_SIZE:
	case STYLE_PATH:
	case STYLE_FD:
	case STYLE_SOCKADDR:
	case STYLE_SOCKNAME:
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
	return integer(display, value);
}

static struct decoded_value read_number(struct decoder *decoder, const struct item *item)
{
	const struct display_type *display = item->display;
	unsigned __int128 value;

	/* A fast path: nearly every number is a whole word. */
	if (display->bits == 64 && !item->bit_base && !display->bit_offset &&
	    display->style != STYLE_FLOAT)
		return styled(decoder, item, record_word(fetch_bytes(item, display->fetch)));
	if (item->display->style == STYLE_FLOAT)
		return floating(decoder, item);
	value = read_bits(item);
	if (item->display->bits <= 64)
		return styled(decoder, item, (uint64_t)value);
	put_wide(&decoder->text, value, item->display->is_signed);
	return rendered(decoder, DECODED_DIGITS);
}

/* The bytes of a span, or those that lie in the fetch itself. */
static struct decoded_value read_bytes(const struct item *item, enum decoded_kind kind)
{
	const struct display_type *display = item->display;
	const struct record *record = item->record;
	const uint8_t *bytes;
	size_t length;

	if (item->node.bytes ||
	    !fetch_is_span(&record->layout->fetches.items[item->first_fetch + display->fetch])) {
		const char *text = (const char *)fetch_bytes(item, display->fetch) +
				   (item->bit_base + display->bit_offset) / 8;

		return (struct decoded_value){.kind = kind,
					      .text = text,
					      .length = kind == DECODED_TEXT
								? strnlen(text, display->bits / 8)
								: display->bits / 8};
	}
	bytes = span_bytes(item, display->fetch, &length);
	return (struct decoded_value){.kind = kind,
				      .number = length / WORD_SIZE,
				      .text = (const char *)bytes,
				      .length = length};
}

static struct decoded_value read_binary(struct decoder *decoder, const struct item *item)
{
	struct decoded_value bytes = read_bytes(item, DECODED_WORD);

	if (item->display->style == STYLE_IP6)
		put_address(&decoder->text, bytes.text, bytes.length);
	else
		for (size_t index = 0; index < bytes.length; index++)
			put_hex_byte(&decoder->text, bytes.text[index]);
	return rendered(decoder, DECODED_WORD);
}

/* A struct or an array that was read in one piece fails as a whole. */
static bool has_own_state(const struct item *item)
{
	const struct display_type *display = item->display;

	if (display->kind == DISPLAY_LITERAL)
		return false;
	return !is_composite(display->kind) || display->stride_bits || display->bits;
}

static struct decoded_value unknown(struct decoder *decoder, enum value_state state)
{
	if (decoder->is_pretty && state == STATE_NULL) {
		put_text(&decoder->text, "NULL");
		return rendered(decoder, DECODED_WORD);
	}
	put_text(&decoder->text, decoder->is_pretty && state == STATE_ABSENT	     ? "none"
				 : IS_ONE_OF(state, STATE_UNAVAILABLE, STATE_ABSENT) ? "unavailable"
										     : "fault");
	return rendered(decoder, DECODED_UNKNOWN);
}

static struct decoded_value socket_address(struct decoder *decoder, const struct item *item)
{
	const uint8_t *states =
		item->record->bytes + item->record->layout->state_offset + item->first_fetch;
	uint64_t family = record_word(fetch_bytes(item, SOCKADDR_FAMILY)),
		 port = record_word(fetch_bytes(item, SOCKADDR_PORT));
	uint64_t words[] = {record_word(fetch_bytes(item, SOCKADDR_FIRST_WORD)),
			    record_word(fetch_bytes(item, SOCKADDR_SECOND_WORD))};
	struct buffer *text = &decoder->text;
	struct item part = *item;
	struct decoded_value path;

	for (size_t index = 0; index < SOCKADDR_PART_COUNT; index++)
		if (is_unknown(states[index]) &&
		    (index != SOCKADDR_PATH || states[index] != STATE_ABSENT))
			return unknown(decoder, states[index]);
	part.display = &(struct display_type){.fetch = SOCKADDR_PATH};
	path = read_bytes(&part, DECODED_TEXT);
	if (family == AF_INET || family == AF_INET6) {
		put_text(text, family == AF_INET6 ? "[" : "");
		put_address(text, words, family == AF_INET6 ? 16 : 4);
		put_format(text, "%s:%u", family == AF_INET6 ? "]" : "", ntohs(port));
	} else if (family == AF_UNIX && path.length) {
		put_text(text, (uint8_t)port ? "" : "@");
		put_bytes(text, path.text, path.length);
		return rendered(decoder, DECODED_TEXT);
	} else if (!put_enumerator(text, constants_with_prefix("AF_"), family)) {
		put_format(text, "AF_%u", (unsigned)family);
	}
	return rendered(decoder, DECODED_WORD);
}

/* A stack that has all the frames that --depth asks for is whole. */
static bool reaches_depth(const struct decoder *decoder, const struct item *item,
			  const struct decoded_value *stack)
{
	size_t depth = decoder->symbolizer.depth;

	return depth && stack->kind == DECODED_STACK &&
	       stack->number >= depth + (item->display->has_exec_id ? 0 : OWN_FRAMES_MAX);
}

static struct decoded_value text_of_node(struct decoder *decoder, const struct item *item)
{
	const char *literal = item->display->literal;
	struct decoded_value text = {
		.kind = item->display->notation == NOTATION_USUAL ? DECODED_TEXT : DECODED_WORD,
		.is_cut = item->node.state == STATE_CUT,
		.text = literal ?: (const char *)item->node.bytes,
		.length = literal ? strlen(literal) : item->node.size};

	if (item->display->notation != NOTATION_MANGLED || text.is_cut)
		return text;
	put_type_name(&decoder->text, text.text, text.length);
	return rendered(decoder, DECODED_WORD);
}

/* `item` is what item_inside gives. */
static struct decoded_value decode_node(struct decoder *decoder, const struct item *item)
{
	const struct display_type *display = item->display;
	const struct stream_node *node = &item->node;
	bool is_in_place = IS_ONE_OF(display->kind, DISPLAY_NUMBER, DISPLAY_TEXT) && display->bits;
	struct decoded_value decoded;

	if (is_unknown(node->state))
		return unknown(decoder, node->state);
	if (node->is_missing ||
	    (is_in_place &&
	     item->bit_base + display->bit_offset + display->bits > node->size * 8)) {
		decoded = unknown(decoder, STATE_UNAVAILABLE);
		decoded.is_cut = true;
		return decoded;
	}
	if (is_in_place)
		return display->kind == DISPLAY_NUMBER ? read_number(decoder, item)
						       : read_bytes(item, DECODED_TEXT);
	if (IS_ONE_OF(display->kind, DISPLAY_TEXT, DISPLAY_LITERAL))
		return text_of_node(decoder, item);
	return (struct decoded_value){.kind = has_named_parts(display) ? DECODED_STRUCT
								       : DECODED_ARRAY,
				      .notation = display->notation,
				      .is_cut = display->kind == DISPLAY_SEQUENCE &&
						(node->tag || node->state == STATE_CUT),
				      .number = count_parts(item)};
}

struct decoded_value decode_value(struct decoder *decoder, const struct item *item)
{
	const struct display_type *display = item->display;
	struct decoded_value decoded;
	enum value_state state;

	decoder->text.length = 0;
	if (display->kind == DISPLAY_STREAM || item->node.bytes) {
		struct item inside = item_inside(item);

		return decode_node(decoder, &inside);
	}
	state = has_own_state(item) ? state_of(item) : STATE_OK;
	if (is_unknown(state))
		return unknown(decoder, state);
	if (display->kind == DISPLAY_NUMBER)
		return read_number(decoder, item);
	if (display->kind == DISPLAY_SOCKADDR)
		return socket_address(decoder, item);
	if (display->kind == DISPLAY_CHOICE) {
		struct item arm = item_part(item, !record_word(fetch_bytes(item, display->fetch)));

		return decode_value(decoder, &arm);
	}
	if (display->kind == DISPLAY_LITERAL)
		return (struct decoded_value){.kind = DECODED_TEXT,
					      .text = display->literal,
					      .length = strlen(display->literal)};
	if (is_composite(display->kind))
		return (struct decoded_value){
			.kind = display->kind == DISPLAY_ARRAY ? DECODED_ARRAY : DECODED_STRUCT,
			.number = display->count};
	decoded = display->kind == DISPLAY_BYTES
			  ? read_binary(decoder, item)
			  : read_bytes(item, display->kind == DISPLAY_TEXT    ? DECODED_TEXT
					     : display->kind == DISPLAY_STACK ? DECODED_STACK
									      : DECODED_TEXT_LIST);
	decoded.is_cut = state == STATE_CUT && !reaches_depth(decoder, item, &decoded);
	if (item->record->layout->fetches.items[item->first_fetch + display->fetch].kind ==
	    FETCH_UNWOUND_STACK) {
		struct stack stack = read_unwound(
			&decoder->symbolizer, item,
			(struct stack_bytes){.bytes = decoded.text, .size = decoded.length},
			&decoded.is_cut);

		decoded.text = stack.bytes;
		decoded.length = stack.depth * WORD_SIZE;
		decoded.number = stack.depth;
		decoded.is_cut &= !reaches_depth(decoder, item, &decoded);
	} else if (item->field->fetches.items[display->fetch].kind == FETCH_USER_STACK) {
		decoded.is_cut = decoded.is_cut ||
				 !is_whole_chain(&decoder->symbolizer, item, stack_of(&decoded));
	}
	return decoded;
}
