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
			  const struct datum *whole, struct flaws *flaws)
{
	struct buffer *out = &printer->out;
	frame_vec frames = whole->kind == DATUM_STACK ? stack_frames(printer->decoder, item, whole)
						      : (frame_vec){0};

	json_open(out, whole->kind == DATUM_STRUCT ? '{' : '[');
	for (size_t at = 0, length; whole->kind == DATUM_TEXT_LIST && at < whole->length;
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

		if (whole->kind == DATUM_STRUCT)
			json_key(out, part.shape->name);
		put_value(printer, &part, flaws);
	}
	put_char(out, whole->kind == DATUM_STRUCT ? '}' : ']');
}

static void put_value(struct printer *printer, const struct item *item, struct flaws *flaws)
{
	struct datum datum = read_datum(printer->decoder, item);
	struct buffer *out = &printer->out;

	flaws->has_cut |= datum.is_cut;
	flaws->has_unknown |= datum.kind == DATUM_UNKNOWN;
	switch (datum.kind) {
	case DATUM_TEXT_LIST:
	case DATUM_STACK:
	case DATUM_ARRAY:
	case DATUM_STRUCT:
		put_composite(printer, item, &datum, flaws);
		break;
	case DATUM_WORD:
	case DATUM_CHARACTER:
	case DATUM_TEXT:
		json_bytes(out, datum.text, datum.length);
		break;
	case DATUM_HEX:
		json_open(out, '"');
		put_hex(out, datum.number);
		put_char(out, '"');
		break;
	case DATUM_UNSIGNED:
		json_next(out);
		put_unsigned(out, datum.number);
		break;
	case DATUM_SIGNED:
		json_next(out);
		put_signed(out, (int64_t)datum.number);
		break;
	case DATUM_DIGITS:
	case DATUM_UNKNOWN:
		json_next(out);
		put_text(out, datum.kind == DATUM_DIGITS ? datum.text : "null");
		break;
	}
}

/* A part that could not be read is named by its path, as in "req.len" or "argv[2]". */
static void put_errors(struct printer *printer, const struct item *item, struct buffer *path)
{
	struct datum datum = read_datum(printer->decoder, item);
	size_t length = path->length;

	if (datum.kind == DATUM_UNKNOWN)
		json_text_member(&printer->out, buffer_text(path), datum.text);
	for (size_t index = 0; has_parts(datum.kind) && index < datum.number; index++) {
		struct item part = item_part(item, index);

		if (datum.kind == DATUM_STRUCT)
			put_format(path, ".%s", part.shape->name);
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
		json_text_member(out, "mark", record->site->recipe.mark->name);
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

static void put_event(struct printer *printer, const struct record *record)
{
	struct buffer *out = &printer->out;

	if (!keeps_heading(&printer->heading, header_of(record)))
		fill_heading(printer, record);
	put_buffer(out, &printer->heading.before_time);
	put_unsigned(out, header_of(record)->time);
	put_buffer(out, &printer->heading.after_time);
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

static void put_buckets(struct buffer *out, const struct tally *tally, const struct total *total)
{
	put_char(out, '[');
	vec_each(bucket, &total->buckets) {
		struct bucket_range range = range_of_bucket(tally, bucket->index);

		json_open(out, '{');
		put_bound(out, "min", range.min, range.has_min);
		put_bound(out, "max", range.max, range.has_max);
		json_number_member(out, "count", bucket->count);
		put_char(out, '}');
	}
	put_char(out, ']');
}

static void put_row(struct printer *printer, const struct summary *summary,
		    const struct summary_row *row)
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
	json_fields(printer, "keys", &row->key);
	json_open_member(out, "values", '{');
	vec_each(aggregate, &summary->aggregates) {
		struct figure figure = figure_of(summary, row, aggregate);

		json_key(out, aggregate->name);
		if (is_histogram(aggregate))
			put_buckets(out, &summary->tallies.items[aggregate->tally],
				    &row->totals[aggregate->tally]);
		else if (figure.is_known)
			put_figure(out, &figure);
		else
			put_text(out, "null");
	}
	put_char(out, '}');
	json_end_line(out);
}

static void put_rows(struct printer *printer, const struct row_set *sets, size_t count)
{
	for (const struct row_set *set = sets; set < sets + count; set++)
		for (size_t index = 0; index < rows_shown(printer, set); index++)
			put_row(printer, set->summary, set->rows.items[index]);
}

void json_account(struct buffer *out, const struct account *account)
{
	put_event_name(out, account->event);
	json_number_member(out, "sites", account->sites);
	json_number_member(out, "hits", account->hits);
	json_number_member(out, "filtered", account->filtered);
	json_number_member(out, "delivered", account->delivered);
	json_number_member(out, "unread", account->unread);
	json_number_member(out, "unknown", account->unknown);
	json_open_member(out, "lost", '{');
	json_number_member(out, "ring", account->lost_ring);
	json_number_member(out, "table", account->lost_table);
	put_bound(out, "missed", account->missed, account->knows_missed);
	put_char(out, '}');
	if (account->stop_reason)
		json_text_member(out, "stopped", account->stop_reason);
}

void json_accounts(struct buffer *out, const struct account *accounts, size_t count)
{
	json_open_member(out, "events", '[');
	for (const struct account *account = accounts; account < accounts + count; account++) {
		json_open(out, '{');
		json_account(out, account);
		put_char(out, '}');
	}
	put_char(out, ']');
}

static void put_summary(struct printer *printer, const struct account *accounts, size_t count)
{
	json_begin_line(&printer->out, "summary");
	json_accounts(&printer->out, accounts, count);
	json_end_line(&printer->out);
}

const struct format json_format = {.event = put_event, .rows = put_rows, .end = put_summary};
