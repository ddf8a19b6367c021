/* Trace-event JSON, which Perfetto and chrome://tracing open. An event with $latency is a span. */
#include "output/printer.h"

#include "base/text.h"
#include "output/json.h"

static FALLIBLE check(const struct model *model)
{
	if (!model->summaries.count)
		return NULL;
	return error_hint(
		error_input("--format perfetto shows events on a timeline, and %s aggregates them",
			    model->summaries.items[0]->events.items[0]->name),
		"leave out the =>, or take another format");
}

static void begin(struct printer *printer)
{
	put_text(&printer->out, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[");
}

static bool find_latency(struct printer *printer, const struct record *record, uint64_t *latency)
{
	for (struct item item = {0}; next_field(record, &item);) {
		if (same(item.field->source, "$latency") && item.shape->is_time) {
			*latency = read_datum(printer->decoder, &item).number;
			return true;
		}
	}
	return false;
}

static void put_microseconds(struct buffer *out, const char *key, uint64_t nanoseconds)
{
	json_number_member(out, key, nanoseconds / 1000);
	put_char(out, '.');
	put_padded(out, nanoseconds % 1000, 3, '0');
}

static void begin_entry(struct printer *printer, const char *name, const char *phase,
			const struct record_header *header)
{
	put_text(&printer->out, printer->has_printed ? ",\n{" : "\n{");
	printer->has_printed = true;
	json_text_member(&printer->out, "name", name);
	json_text_member(&printer->out, "ph", phase);
	json_number_member(&printer->out, "pid", header->pid);
	json_number_member(&printer->out, "tid", header->tid);
}

/* Remembers a few threads, which spares nearly all repeats in constant memory. */
static void name_thread(struct printer *printer, const struct record_header *header)
{
	struct named_thread *known = &printer->named[header->tid % COUNT_OF(printer->named)];

	if (known->tid == header->tid && !strncmp(known->comm, header->comm, COMM_SIZE))
		return;
	known->tid = header->tid;
	memcpy(known->comm, header->comm, COMM_SIZE);
	begin_entry(printer, "thread_name", "M", header);
	put_text(&printer->out, ",\"args\":{\"name\":");
	json_bytes(&printer->out, header->comm, strnlen(header->comm, COMM_SIZE));
	put_text(&printer->out, "}}");
}

static void put_event(struct printer *printer, const struct record *record)
{
	const struct site *site = record->site;
	uint64_t latency = 0;
	bool is_span = find_latency(printer, record, &latency);

	name_thread(printer, header_of(record));
	begin_entry(printer, site->event->name, is_span ? "X" : "i", header_of(record));
	json_text_member(&printer->out, "cat", printer->are_pending ? "pending" : "bprobe");
	put_microseconds(&printer->out, "ts", record->time - latency);
	if (is_span)
		put_microseconds(&printer->out, "dur", latency);
	else
		json_text_member(&printer->out, "s", "t");
	json_fields(printer, "args", record);
	put_char(&printer->out, '}');
}

static void end(struct printer *printer, const struct account *accounts, size_t count)
{
	put_text(&printer->out, "\n],\"metadata\":{");
	json_accounts(&printer->out, accounts, count);
	put_text(&printer->out, "}}\n");
}

const struct format perfetto_format = {
	.check = check, .begin = begin, .event = put_event, .end = end};
