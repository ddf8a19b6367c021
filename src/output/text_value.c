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

static void put_list(struct buffer *out, const struct datum *list)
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

static void put_parts(struct decoder *decoder, struct buffer *out, const struct item *item,
		      const struct datum *whole)
{
	put_char(out, '{');
	for (size_t index = 0; index < whole->number; index++) {
		struct item part = item_part(item, index);

		if (index)
			put_char(out, ',');
		if (whole->kind == DATUM_STRUCT) {
			put_escaped(out, part.shape->name, strlen(part.shape->name), 0);
			put_char(out, '=');
		}
		put_text_value(decoder, out, &part);
	}
	put_char(out, '}');
}

static void put_frames(struct decoder *decoder, struct buffer *out, const struct item *item,
		       const struct datum *stack, const char *separator)
{
	frame_vec frames = stack_frames(decoder, item, stack);

	vec_each(frame, &frames) {
		put_text(out, frame == frames.items ? "" : separator);
		decoder->text.length = 0;
		put_frame(&decoder->text, frame);
		put_escaped(out, decoder->text.bytes, decoder->text.length, 0);
	}
}

void put_text_value(struct decoder *decoder, struct buffer *out, const struct item *item)
{
	struct datum datum = read_datum(decoder, item);

	switch (datum.kind) {
	case DATUM_UNKNOWN:
		put_char(out, '(');
		put_text(out, datum.text);
		put_char(out, ')');
		break;
	case DATUM_UNSIGNED:
		put_unsigned(out, datum.number);
		break;
	case DATUM_SIGNED:
		put_signed(out, (int64_t)datum.number);
		break;
	case DATUM_HEX:
		put_hex(out, datum.number);
		break;
	case DATUM_DIGITS:
	case DATUM_WORD:
		put_escaped(out, datum.text, datum.length, 0);
		break;
	case DATUM_CHARACTER:
	case DATUM_TEXT:
		put_quoted(out, datum.text, datum.length, datum.kind == DATUM_TEXT ? '"' : '\'');
		break;
	case DATUM_TEXT_LIST:
		put_list(out, &datum);
		break;
	case DATUM_STACK:
		put_frames(decoder, out, item, &datum, " <- ");
		break;
	case DATUM_ARRAY:
	case DATUM_STRUCT:
		put_parts(decoder, out, item, &datum);
		break;
	}
	if (datum.is_cut)
		put_text(out, "...");
}

void put_plain_value(struct decoder *decoder, struct buffer *out, const struct item *item)
{
	struct datum datum = read_datum(decoder, item);

	if (datum.kind != DATUM_TEXT) {
		put_text_value(decoder, out, item);
		return;
	}
	put_bytes(out, datum.text, datum.length);
	put_text(out, datum.is_cut ? "..." : "");
}

void put_stack_lines(struct printer *printer, const struct item *item, const char *indent)
{
	struct datum stack = read_datum(printer->decoder, item);
	AUTO_BUFFER struct buffer separator = {0};

	if (stack.kind != DATUM_STACK || !stack.number) {
		put_format(&printer->out, "%s(%s)\n", indent,
			   stack.kind == DATUM_STACK ? "no stack" : stack.text);
		return;
	}
	put_format(&separator, "\n%s", indent);
	put_text(&printer->out, indent);
	put_frames(printer->decoder, &printer->out, item, &stack, buffer_text(&separator));
	put_char(&printer->out, '\n');
	if (stack.is_cut)
		put_format(&printer->out, "%s...\n", indent);
}

void put_figure(struct buffer *out, const struct figure *figure)
{
	if (figure->is_whole)
		put_wide(out, figure->whole, true);
	else
		put_float(out, (double)figure->value, 64);
}
