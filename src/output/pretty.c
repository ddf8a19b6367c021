/* Events under --pretty: callers by name, and each field in a column. A column only ever widens. */
#include <sys/param.h>

#include "base/text.h"
#include "output/printer.h"
#include "stack/frames.h"

/* A longer value pushes the rest of its own line aside, and no other line. */
#define COLUMN_WIDTH_MAX 48

struct line {
	struct printer *printer;
	size_t column;
	size_t gap; /* what the last cell lacks of its column's width */
};

static void begin_cell(struct line *line)
{
	put_repeated(&line->printer->out, ' ', line->gap + 1);
}

/* Events that have a field of one name in one position share its column. */
static void end_cell(struct line *line, const char *name, size_t width, size_t most)
{
	struct printer *printer = line->printer;
	size_t **widest;

	printer->scratch.length = 0;
	put_unsigned(&printer->scratch, line->column++);
	put_text(&printer->scratch, name);
	widest = (size_t **)table_slot(&printer->arena, &printer->widths, printer->scratch.bytes,
				       printer->scratch.length);
	*widest = *widest ?: NEW(&printer->arena, size_t, 0);
	if (width <= most)
		**widest = MAX(**widest, width);
	line->gap = **widest - MIN(width, **widest);
}

static size_t width_since(const struct buffer *out, size_t start)
{
	return display_width(out->bytes + start, out->length - start);
}

static void put_caller(struct printer *printer, struct buffer *out, const struct record *record)
{
	struct symbolizer *symbolizer = &printer->decoder->symbolizer;
	struct locator locator = {.spaces = symbolizer->spaces,
				  .pid = (pid_t)header_of(record)->pid,
				  .time = record->time};
	struct frame frame =
		calling_frame(symbolizer, record, is_user_site(record->site) ? &locator : NULL,
			      header_of(record)->caller);

	frame.owner = frame.function ? NULL : frame.owner;
	put_frame(out, &frame);
}

/* The event's name says where the hit was, unless it is a return or has several sites. */
static void put_place(struct line *line, const struct record *record)
{
	struct printer *printer = line->printer;
	struct buffer *out = &printer->out, *text = &printer->scratch;
	const struct site *site = record->site;
	size_t start, width;

	begin_cell(line);
	put_name(printer, out, site->event->name, COLOUR_BOLD);
	text->length = 0;
	put_escaped(text, site->event->name, strlen(site->event->name), 0);
	width = width_since(text, 0);
	text->length = 0;
	put_char(text, ':');
	if (site->is_return) {
		put_text(text, " (");
		put_caller(printer, text, record);
		put_format(text, " <- %s)", site->function);
	} else if (site->event->sites.count > 1) {
		put_format(text, " (%s)", site->label);
	}
	start = out->length;
	put_escaped(out, text->bytes, text->length, 0);
	end_cell(line, "", width + width_since(out, start), 2 * COLUMN_WIDTH_MAX);
}

static void put_line(struct printer *printer, const struct record *record)
{
	struct line line = {.printer = printer};
	struct buffer *out = &printer->out;

	put_task(printer, out, header_of(record));
	put_time(printer, out, record->time, 6);
	put_char(out, ':');
	put_place(&line, record);
	for (struct item item = {0}; next_field(record, &item);) {
		size_t start;

		if (item.display->kind == DISPLAY_STACK)
			continue;
		begin_cell(&line);
		put_name(printer, out, item.field->name, COLOUR_NAME);
		put_char(out, '=');
		start = out->length;
		put_text_value(printer->decoder, out, &item);
		end_cell(&line, item.field->name, width_since(out, start), COLUMN_WIDTH_MAX);
	}
	put_text(out, printer->are_pending ? " (pending)\n" : "\n");
}

static void measure(struct printer *printer, const struct record *record)
{
	size_t length = printer->out.length;

	put_line(printer, record);
	printer->out.length = length;
}

static void put_event(struct printer *printer, const struct record *record)
{
	put_line(printer, record);
	put_stacks(printer, record);
}

const struct format pretty_format = {.measure = measure, .event = put_event, .rows = put_text_rows};
