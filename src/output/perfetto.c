/*
 * Trace-event JSON, which Perfetto and chrome://tracing open. An event with $latency is a span. The
 * format demands that the complete events ("X") of a thread nest, so any other span is a pair of
 * async events ("b" and "e") with an id of its own.
 */
#include "output/printer.h"

#include "base/text.h"
#include "output/json.h"

static FALLIBLE check(const struct model *model)
{
	if (!model->aggregations.count)
		return NULL;
	return error_hint(
		error_input("--format perfetto shows events on a timeline, and %s aggregates them",
			    model->aggregations.items[0]->events.items[0]->name),
		"leave out the =>, or take another format");
}

static void begin(struct printer *printer)
{
	put_text(&printer->out, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[");
}

static bool find_latency(struct printer *printer, const struct record *record, uint64_t *latency)
{
	for (struct item item = {0}; next_field(record, &item);) {
		if (same(item.field->source, "$latency") && item.display->is_time &&
		    item.display->bits == 64) {
			struct decoded_value decoded = decode_value(printer->decoder, &item);

			*latency = decoded.number;
			return decoded.kind != DECODED_UNKNOWN;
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

static bool is_builtin_expr(const struct expr *expr, enum builtin builtin)
{
	return expr->kind == EXPR_BUILTIN && expr->builtin == builtin;
}

/* With such a key, a thread has one mark at a time, and takes it itself. */
static bool is_keyed_by_thread(const expr_vec *key)
{
	bool has_thread = false;

	vec_each(part, key) {
		if (is_builtin_expr(*part, BUILTIN_TID))
			has_thread = true;
		else if (!is_builtin_expr(*part, BUILTIN_PID))
			return false;
	}
	return has_thread;
}

/* Whether the span is the work of the thread that ends it. Thread 0 is every CPU's idle task. */
static bool belongs_to_thread(const struct record *record)
{
	const struct site *site = record->site;

	if (site->placement.in_goroutine || !header_of(record)->tid)
		return false;
	return first_since(&site->ir) ? is_keyed_by_thread(&first_since(&site->ir)->exprs)
				      : site->is_return;
}

static void begin_event(struct printer *printer, const struct record *record, const char *phase,
			uint64_t time)
{
	begin_entry(printer, record->site->event->name, phase, header_of(record));
	json_text_member(&printer->out, "cat", printer->are_pending ? "pending" : "bprobe");
	put_microseconds(&printer->out, "ts", time);
}

static void put_async_span(struct printer *printer, const struct record *record, uint64_t start)
{
	uint64_t id = ++printer->async_count;

	begin_event(printer, record, "b", start);
	json_hex_member(&printer->out, "id", id);
	json_fields(printer, "args", record);
	put_char(&printer->out, '}');
	begin_event(printer, record, "e", record->time);
	json_hex_member(&printer->out, "id", id);
	put_char(&printer->out, '}');
}

static void put_event(struct printer *printer, const struct record *record)
{
	const struct record_header *header = header_of(record);
	uint64_t latency = 0;

	name_thread(printer, header);
	if (!find_latency(printer, record, &latency)) {
		begin_event(printer, record, "i", record->time);
		json_text_member(&printer->out, "s", "t");
	} else if (belongs_to_thread(record) && nesting_add(&printer->nesting, header->tid,
							    record->time - latency, record->time)) {
		begin_event(printer, record, "X", record->time - latency);
		put_microseconds(&printer->out, "dur", latency);
	} else {
		put_async_span(printer, record, record->time - latency);
		return;
	}
	json_fields(printer, "args", record);
	put_char(&printer->out, '}');
}

static void end(struct printer *printer, const struct event_stats *stats, size_t count)
{
	put_text(&printer->out, "\n],\"metadata\":{");
	json_stats(&printer->out, stats, count);
	put_text(&printer->out, "}}\n");
}

const struct format perfetto_format = {
	.check = check, .begin = begin, .event = put_event, .end = end};
