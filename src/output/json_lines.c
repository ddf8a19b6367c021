/* Events, aggregates and the summary, as one JSON object a line. */
#include "output/printer.h"

#include "decode/styles.h"
#include "output/json.h"
#include "stack/frames.h"

struct flaws {
	bool has_unknown, has_cut;
};

static void put_value(struct printer *printer, const struct item *item, struct flaws *flaws);

static void put_composite(struct printer *printer, const struct item *item,
			  const struct decoded_value *whole, struct flaws *flaws)
{
	struct buffer *out = &printer->out;
	frame_vec frames =
		whole->kind == DECODED_STACK
			? stack_frames(&printer->decoder->symbolizer, item, stack_of(whole))
			: (frame_vec){0};

	json_open(out, whole->kind == DECODED_STRUCT ? '{' : '[');
	for (size_t at = 0, length; whole->kind == DECODED_TEXT_LIST && at < whole->length;
	     at += length + 1) {
		length = strnlen(whole->text + at, whole->length - at);
		json_bytes(out, whole->text + at, length);
	}
	vec_each(frame, &frames) {
		printer->scratch.length = 0;
		put_frame(&printer->scratch, frame);
		json_bytes(out, printer->scratch.bytes, printer->scratch.length);
	}
	for (size_t index = 0; has_parts(whole->kind) && index < whole->number; index++) {
		struct item part = item_part(item, index);

		if (whole->kind == DECODED_STRUCT)
			json_key(out, part.display->name);
		put_value(printer, &part, flaws);
	}
	put_char(out, whole->kind == DECODED_STRUCT ? '}' : ']');
}

static void put_value(struct printer *printer, const struct item *item, struct flaws *flaws)
{
	struct decoded_value decoded = decode_value(printer->decoder, item);
	struct buffer *out = &printer->out;

	flaws->has_cut |= decoded.is_cut;
	flaws->has_unknown |= decoded.kind == DECODED_UNKNOWN;
	switch (decoded.kind) {
	case DECODED_TEXT_LIST:
	case DECODED_STACK:
	case DECODED_ARRAY:
	case DECODED_STRUCT:
		put_composite(printer, item, &decoded, flaws);
		break;
	case DECODED_WORD:
	case DECODED_CHARACTER:
	case DECODED_TEXT:
		json_bytes(out, decoded.text, decoded.length);
		break;
	case DECODED_HEX:
		json_open(out, '"');
		put_hex(out, decoded.number);
		put_char(out, '"');
		break;
	case DECODED_UNSIGNED:
		json_next(out);
		put_unsigned(out, decoded.number);
		break;
	case DECODED_SIGNED:
		json_next(out);
		put_signed(out, (int64_t)decoded.number);
		break;
	case DECODED_DIGITS:
	case DECODED_UNKNOWN:
		json_next(out);
		put_text(out, decoded.kind == DECODED_DIGITS ? decoded.text : "null");
		break;
	}
}

/* A part that could not be read is named by its path, as in "req.len" or "argv[2]". */
static void put_errors(struct printer *printer, const struct item *item, struct buffer *path)
{
	struct decoded_value decoded = decode_value(printer->decoder, item);
	size_t length = path->length;

	if (decoded.kind == DECODED_UNKNOWN)
		json_text_member(&printer->out, buffer_text(path), decoded.text);
	for (size_t index = 0; has_parts(decoded.kind) && index < decoded.number; index++) {
		struct item part = item_part(item, index);

		if (decoded.kind == DECODED_STRUCT)
			put_format(path, ".%s", part.display->name);
		else
			put_format(path, "[%zu]", index);
		put_errors(printer, &part, path);
		path->length = length;
	}
}

void json_fields(struct printer *printer, const char *key, const struct record *record)
{
	struct buffer *out = &printer->out;
	struct buffer cut = {0};
	struct flaws flaws = {0};

	json_open_member(out, key, '{');
	for (struct item item = {0}; next_field(record, &item); flaws.has_cut = false) {
		json_key(out, item.field->name);
		put_value(printer, &item, &flaws);
		if (flaws.has_cut)
			json_text(&cut, item.field->name);
	}
	put_char(out, '}');
	if (flaws.has_unknown) {
		AUTO_BUFFER struct buffer path = {0};

		json_open_member(out, "errors", '{');
		for (struct item item = {0}; next_field(record, &item); path.length = 0) {
			put_text(&path, item.field->name);
			put_errors(printer, &item, &path);
		}
		put_char(out, '}');
	}
	if (cut.length) {
		put_format(out, ",\"truncated\":[%s]", buffer_text(&cut));
		buffer_release(&cut);
	}
}

static void put_event_name(struct buffer *out, const struct event *event)
{
	json_text_member(out, "event", event->name);
	if (event->group)
		json_text_member(out, "group", event->group);
}

static void fill_heading(struct printer *printer, const struct record *record)
{
	const struct record_header *header = header_of(record);
	struct buffer *out = &printer->heading.before_time;

	put_text(out, printer->are_pending ? "{\"type\":\"pending\"" : "{\"type\":\"event\"");
	put_event_name(out, record->site->event);
	if (printer->are_pending)
		json_text_member(out, "mark", record->action->mark->name);
	if (printer->are_pending && printer->interval)
		json_number_member(out, "interval", printer->interval);
	put_text(out, ",\"time_ns\":");
	out = &printer->heading.after_time;
	put_text(out, ",\"cpu\":");
	put_unsigned(out, header->cpu);
	put_text(out, ",\"pid\":");
	put_unsigned(out, header->pid);
	put_text(out, ",\"tid\":");
	put_unsigned(out, header->tid);
	put_text(out, ",\"comm\":");
	json_bytes(out, header->comm, strnlen(header->comm, COMM_SIZE));
	put_text(out, ",\"site\":");
	json_text(out, record->site->label);
}

static void put_label(void *context, struct buffer *out, const char *name, bool is_first)
{
	(void)context;
	put_text(out, is_first ? ",\"fields\":{" : ",");
	json_key(out, name);
}

static void put_event(struct printer *printer, const struct record *record)
{
	static const struct plain_syntax syntax = {.put_label = put_label, .quotes_hex = true};
	struct buffer *out = &printer->out;

	if (!keeps_heading(&printer->heading, header_of(record)))
		fill_heading(printer, record);
	put_buffer(out, &printer->heading.before_time);
	put_unsigned(out, header_of(record)->time);
	if (printer->time_style != TIME_SINCE_BOOT)
		json_time(printer, out, header_of(record)->time);
	put_buffer(out, &printer->heading.after_time);
	if (record->action->fields.count && put_fields_if_plain(printer, &syntax, record))
		put_char(out, '}');
	else
		json_fields(printer, "fields", record);
	json_end_line(out);
}

static void put_bound(struct buffer *out, const char *key, __int128 value, bool exists)
{
	json_key(out, key);
	if (exists)
		put_wide(out, value, true);
	else
		put_text(out, "null");
}

static void put_buckets(struct buffer *out, const struct accumulator *accumulator,
			const struct merged_accumulator *merged)
{
	put_char(out, '[');
	vec_each(bucket, &merged->buckets) {
		struct bucket_range range = range_of_bucket(accumulator, bucket->index);

		json_open(out, '{');
		put_bound(out, "min", range.min, range.has_min);
		put_bound(out, "max", range.max, range.has_max);
		json_number_member(out, "count", bucket->count);
		put_char(out, '}');
	}
	put_char(out, ']');
}

static void put_row(struct printer *printer, const struct aggregation *aggregation,
		    const struct aggregation_row *row)
{
	struct buffer *out = &printer->out;

	json_begin_line(out, "aggregate");
	put_event_name(out, row->event);
	if (printer->are_pending)
		json_bool_member(out, "pending", true);
	if (printer->interval) {
		json_number_member(out, "interval", printer->interval);
		json_number_member(out, "time_ns", printer->time);
	}
	json_time(printer, out, printer->time);
	json_fields(printer, "keys", &row->key);
	json_open_member(out, "values", '{');
	vec_each(aggregate, &aggregation->aggregates) {
		struct aggregate_result result = aggregate_result(aggregation, row, aggregate);

		json_key(out, aggregate->name);
		if (is_histogram(aggregate))
			put_buckets(out, &aggregation->accumulators.items[aggregate->accumulator],
				    &row->merged[aggregate->accumulator]);
		else if (result.is_known)
			put_result(out, &result);
		else
			put_text(out, "null");
	}
	put_char(out, '}');
	json_end_line(out);
	end_row(printer);
}

static void put_rows(struct printer *printer, const struct row_set *sets, size_t count)
{
	for (const struct row_set *set = sets; set < sets + count; set++)
		for (size_t index = 0; index < rows_shown(printer, set); index++)
			put_row(printer, set->aggregation, set->rows.items[index]);
}

void json_event_stats(struct buffer *out, const struct event_stats *event_stats)
{
	put_event_name(out, event_stats->event);
	json_number_member(out, "sites", event_stats->sites);
	json_number_member(out, "hits", event_stats->hits);
	json_number_member(out, "filtered", event_stats->filtered);
	json_number_member(out, "delivered", event_stats->delivered);
	json_number_member(out, "unread", event_stats->unread);
	json_number_member(out, "unknown", event_stats->unknown);
	json_open_member(out, "lost", '{');
	json_number_member(out, "ring", event_stats->lost_ring);
	json_number_member(out, "table", event_stats->lost_table);
	put_bound(out, "missed", event_stats->missed, event_stats->knows_missed);
	put_char(out, '}');
	if (event_stats->stop_reason)
		json_text_member(out, "stopped", event_stats->stop_reason);
}

void json_stats(struct buffer *out, const struct event_stats *stats, size_t count)
{
	json_open_member(out, "events", '[');
	for (const struct event_stats *event_stats = stats; event_stats < stats + count;
	     event_stats++) {
		json_open(out, '{');
		json_event_stats(out, event_stats);
		put_char(out, '}');
	}
	put_char(out, ']');
}

static void put_summary(struct printer *printer, const struct event_stats *stats, size_t count)
{
	json_begin_line(&printer->out, "summary");
	json_stats(&printer->out, stats, count);
	json_end_line(&printer->out);
}

const struct format json_format = {.event = put_event, .rows = put_rows, .end = put_summary};
