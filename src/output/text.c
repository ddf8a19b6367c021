/* Events in the form of the kernel's trace lines. */
#include "base/text.h"
#include "base/digits.h"
#include "output/printer.h"
#include "stack/frames.h"
#include "stack/kernel_frames.h"

#define COMM_WIDTH 16
#define TID_WIDTH 7

void put_task(struct printer *printer, struct buffer *out, const struct record_header *header)
{
	struct buffer *comm = &printer->scratch;
	size_t start, width;

	comm->length = 0;
	put_escaped(comm, header->comm, strnlen(header->comm, COMM_SIZE), 0);
	width = display_width(comm->bytes, comm->length);
	if (width < COMM_WIDTH)
		put_repeated(out, ' ', COMM_WIDTH - width);
	put_bytes(out, comm->bytes, comm->length);
	put_char(out, '-');
	start = out->length;
	put_unsigned(out, header->tid);
	if (out->length - start < TID_WIDTH)
		put_repeated(out, ' ', TID_WIDTH - (out->length - start));
	put_text(out, " [");
	put_padded(out, header->cpu, 3, '0');
	put_text(out, "] ");
}

static void put_kernel_site(struct printer *printer, struct buffer *out,
			    const struct record *record)
{
	const struct site *site = record->site;
	struct frame frame = {.address = site->target.address,
			      .function = site->target.symbol,
			      .offset = site->target.symbol_offset,
			      .size = site->target.symbol_size,
			      .owner = site->target.module};

	if (site->is_return)
		frame = kernel_frame(&printer->decoder->symbolizer, record->time,
				     header_of(record)->caller);
	if (site->is_return || site->target.symbol_size)
		put_symbol(out, &frame);
	else
		put_text(out, site->label);
	if (site->is_return) {
		put_text(out, " <- ");
		put_text(out, site->target.symbol);
	}
}

static void put_site(struct printer *printer, struct buffer *out, const struct record *record)
{
	put_text(out, " (");
	if (is_kernel_code(record->site)) {
		printer->scratch.length = 0;
		put_kernel_site(printer, &printer->scratch, record);
		put_escaped(out, printer->scratch.bytes, printer->scratch.length, 0);
	} else {
		if (record->site->is_return) {
			put_hex(out, header_of(record)->caller);
			put_text(out, " <- ");
		}
		put_hex(out, header_of(record)->address - record->site->placement.moved.bytes);
	}
	put_char(out, ')');
}

void put_name(struct printer *printer, struct buffer *out, const char *name, const char *colour)
{
	if (printer->has_colour)
		put_text(out, colour);
	put_escaped(out, name, strlen(name), 0);
	if (printer->has_colour)
		put_text(out, COLOUR_OFF);
}

/* The usual case, with constant divisors. */
static void put_time_since_boot(struct buffer *out, uint64_t time)
{
	uint64_t seconds = time / 1000000000;
	char *to = buffer_room(out, 2 * (size_t)DIGITS_ROOM);

	for (uint64_t least = 10000; least > 1 && seconds < least; least /= 10)
		*to++ = ' ';
	to = write_unsigned(to, seconds);
	*to++ = '.';
	out->length = write_digits(to, digits_of(time / 1000 % 1000000), 6) - out->bytes;
}

static void put_heading(struct printer *printer, const struct record *record)
{
	const struct record_header *header = header_of(record);
	struct heading *heading = &printer->heading;
	struct buffer *out = &printer->out;

	if (!keeps_heading(heading, header)) {
		put_task(printer, &heading->before_time, header);
		put_text(&heading->after_time, ": ");
		put_name(printer, &heading->after_time, record->site->event->name, COLOUR_BOLD);
		put_char(&heading->after_time, ':');
		if (is_user_site(record->site))
			put_site(printer, &heading->after_time, record);
	}
	put_buffer(out, &heading->before_time);
	if (printer->time_style == TIME_SINCE_BOOT) {
		put_time_since_boot(out, header->time);
	} else {
		put_time(printer, out, header->time, 6);
	}
	put_buffer(out, &heading->after_time);
	/* The name of a kernel address can change with time, so it is not cached. */
	if (is_kernel_code(record->site))
		put_site(printer, out, record);
}

void put_stacks(struct printer *printer, const struct record *record)
{
	for (struct item item = {0}; next_field(record, &item);)
		if (item.display->kind == DISPLAY_STACK)
			put_stack_lines(printer, &item, " => ");
}

static void put_label(void *printer, struct buffer *out, const char *name, bool is_first)
{
	(void)is_first;
	put_char(out, ' ');
	put_name(printer, out, name, COLOUR_NAME);
	put_char(out, '=');
}

static void put_event(struct printer *printer, const struct record *record)
{
	static const struct plain_syntax syntax = {.put_label = put_label};
	struct buffer *out = &printer->out;
	bool has_stack = false;

	put_heading(printer, record);
	if (put_fields_if_plain(printer, &syntax, record)) {
		put_char(out, '\n');
		return;
	}
	for (struct item item = {0}; next_field(record, &item);) {
		has_stack |= item.display->kind == DISPLAY_STACK;
		if (item.display->kind == DISPLAY_STACK)
			continue;
		put_label(printer, out, item.field->name, false);
		put_text_value(printer->decoder, out, &item);
	}
	put_text(out, printer->are_pending ? " (pending)\n" : "\n");
	if (has_stack)
		put_stacks(printer, record);
}

const struct format text_format = {.event = put_event, .rows = put_text_rows};
