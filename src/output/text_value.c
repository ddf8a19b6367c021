/* Values as the kernel's trace prints them, with control bytes escaped. */
#include "output/printer.h"

#include "base/text.h"
#include "decode/styles.h"
#include "stack/frames.h"

static void put_quoted(struct buffer *out, const char *text, size_t length, char quote)
{
	put_char(out, quote);
	put_escaped(out, text, length, quote);
	put_char(out, quote);
}

static void put_list(struct buffer *out, const struct decoded_value *list)
{
	put_char(out, '{');
	for (size_t at = 0, length; at < list->length; at += length + 1) {
		length = strnlen(list->text + at, list->length - at);
		if (at)
			put_char(out, ',');
		put_quoted(out, list->text + at, length, '"');
	}
	put_char(out, '}');
}

/* "a":1, Some(5) and int(5). */
static void put_pair(struct decoder *decoder, struct buffer *out, const struct item *item,
		     enum notation notation)
{
	struct item part = item_part(item, 0);

	if (notation == NOTATION_VARIANT) {
		put_escaped(out, part.display->name, strlen(part.display->name), 0);
	} else {
		put_text_value(decoder, out, &part);
		part = item_part(item, 1);
	}
	put_char(out, notation == NOTATION_ENTRY ? ':' : '(');
	put_text_value(decoder, out, &part);
	put_text(out, notation == NOTATION_ENTRY ? "" : ")");
}

static void put_parts(struct decoder *decoder, struct buffer *out, const struct item *item,
		      const struct decoded_value *whole)
{
	if (IS_ONE_OF(whole->notation, NOTATION_ENTRY, NOTATION_VARIANT, NOTATION_TYPED)) {
		put_pair(decoder, out, item, whole->notation);
		return;
	}
	put_char(out, '{');
	for (size_t index = 0; index < whole->number; index++) {
		struct item part = item_part(item, index);

		if (index)
			put_char(out, ',');
		if (whole->kind == DECODED_STRUCT) {
			put_escaped(out, part.display->name, strlen(part.display->name), 0);
			put_char(out, '=');
		}
		put_text_value(decoder, out, &part);
	}
	put_char(out, '}');
}

static void put_frames(struct decoder *decoder, struct buffer *out, const struct item *item,
		       const struct decoded_value *stack, const char *separator)
{
	frame_vec frames = stack_frames(&decoder->symbolizer, item, stack_of(stack));

	vec_each(frame, &frames) {
		put_text(out, frame == frames.items ? "" : separator);
		decoder->text.length = 0;
		put_frame(&decoder->text, frame);
		put_escaped(out, decoder->text.bytes, decoder->text.length, 0);
	}
}

static bool put_with_unit(const struct decoder *decoder, struct buffer *out,
			  const struct display_type *display, const struct decoded_value *decoded)
{
	long double value = decoded->kind == DECODED_SIGNED ? (long double)(int64_t)decoded->number
							    : (long double)decoded->number;
	bool is_asked_for = IS_ONE_OF(display->style, STYLE_DURATION, STYLE_SIZE);

	if (!IS_ONE_OF(decoded->kind, DECODED_SIGNED, DECODED_UNSIGNED) ||
	    !(is_asked_for ||
	      (decoder->is_pretty && (display->is_time || looks_like_bytes(value)))))
		return false;
	(display->is_time ? put_duration : put_size)(out, value);
	return true;
}

void put_text_value(struct decoder *decoder, struct buffer *out, const struct item *item)
{
	struct decoded_value decoded = decode_value(decoder, item);
	const struct display_type *display =
		IS_ONE_OF(item->display->kind, DISPLAY_STREAM, DISPLAY_VARIANT)
			? item_inside(item).display
			: item->display;

	if ((display->is_time || display->is_size) &&
	    put_with_unit(decoder, out, display, &decoded))
		return;
	switch (decoded.kind) {
	case DECODED_UNKNOWN:
		if (decoded.is_cut)
			break;
		put_char(out, '(');
		put_text(out, decoded.text);
		put_char(out, ')');
		break;
	case DECODED_UNSIGNED:
		put_unsigned(out, decoded.number);
		break;
	case DECODED_SIGNED:
		put_signed(out, (int64_t)decoded.number);
		break;
	case DECODED_HEX:
		put_hex(out, decoded.number);
		break;
	case DECODED_DIGITS:
	case DECODED_WORD:
		put_escaped(out, decoded.text, decoded.length, 0);
		break;
	case DECODED_CHARACTER:
	case DECODED_TEXT:
		put_quoted(out, decoded.text, decoded.length,
			   decoded.kind == DECODED_TEXT ? '"' : '\'');
		break;
	case DECODED_TEXT_LIST:
		put_list(out, &decoded);
		break;
	case DECODED_STACK:
		put_frames(decoder, out, item, &decoded, " <- ");
		break;
	case DECODED_ARRAY:
	case DECODED_STRUCT:
		put_parts(decoder, out, item, &decoded);
		break;
	}
	if (decoded.is_cut)
		put_text(out, "...");
}

void put_plain_value(struct decoder *decoder, struct buffer *out, const struct item *item)
{
	struct decoded_value decoded = decode_value(decoder, item);

	if (decoded.kind != DECODED_TEXT) {
		put_text_value(decoder, out, item);
		return;
	}
	put_bytes(out, decoded.text, decoded.length);
	put_text(out, decoded.is_cut ? "..." : "");
}

void put_stack_lines(struct printer *printer, const struct item *item, const char *indent)
{
	struct decoded_value stack = decode_value(printer->decoder, item);
	AUTO_BUFFER struct buffer separator = {0};

	if (stack.kind != DECODED_STACK || !stack.number) {
		put_format(&printer->out, "%s(%s)\n", indent,
			   stack.kind == DECODED_STACK ? "no stack" : stack.text);
		return;
	}
	put_format(&separator, "\n%s", indent);
	put_text(&printer->out, indent);
	put_frames(printer->decoder, &printer->out, item, &stack, buffer_text(&separator));
	put_char(&printer->out, '\n');
	if (stack.is_cut)
		put_format(&printer->out, "%s...\n", indent);
}

void put_result(struct buffer *out, const struct aggregate_result *result)
{
	if (result->is_whole)
		put_wide(out, result->whole, true);
	else
		put_float(out, (double)result->value, 64);
}
