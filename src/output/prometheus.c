/* Prometheus's text format. Metrics are named bprobe_EVENT_AGGREGATE, and count from the start. */
#include "output/printer.h"

#include <ctype.h>
#include <sys/param.h>

#include "base/text.h"
#include "decode/styles.h"
#include "spec/names.h"

struct metric {
	struct printer *printer;
	const char *name;
	const struct aggregation *aggregation;
	const struct aggregate *aggregate;
	uint32_t first_bucket, bucket_end; /* of a histogram, for all of its rows */
};

static bool looks_escaped(const char *text, size_t length)
{
	return length >= 4 && !memcmp(text, "\\x", 2) && isxdigit((uint8_t)text[2]) &&
	       isxdigit((uint8_t)text[3]);
}

/*
 * The format has escapes only for the backslash, the quote and the newline, so other control bytes
 * become the text \xNN. Two values must never give one label: a collector would drop the file.
 */
static void put_label(struct buffer *labels, const char *name, const char *value, size_t length,
		      bool escapes_first)
{
	put_separator(labels, ",");
	put_format(labels, "%s=\"", name);
	for (size_t at = 0, size; at < length; at += size ?: 1) {
		uint32_t code_point = (uint8_t)value[at];
		bool is_plain = code_point >= ' ' && code_point <= '~';

		size = is_plain ? 1
				: utf8_sequence((const uint8_t *)value + at, length - at,
						&code_point);
		if (!is_plain && size && is_invisible_control(code_point))
			size = 0;
		if (code_point == '\n') {
			put_text(labels, "\\n");
		} else if (!size || (escapes_first && !at) ||
			   looks_escaped(value + at, length - at)) {
			put_text(labels, "\\\\x");
			put_hex_byte(labels, value[at]);
		} else {
			put_text(labels, code_point == '"' || code_point == '\\' ? "\\" : "");
			put_bytes(labels, value + at, size);
		}
	}
	put_char(labels, '"');
}

static void put_name_label(struct buffer *labels, const char *name, const char *value)
{
	put_label(labels, name, value, strlen(value), false);
}

static bool passes_for_unknown(struct decoder *decoder, const struct item *item, const char *text)
{
	return (same(text, "(fault)") || same(text, "(unavailable)")) &&
	       decode_value(decoder, item).kind != DECODED_UNKNOWN;
}

static const char *label_name(struct arena *arena, const char *name)
{
	const char *stem = name;
	bool is_reserved;

	/* Look past any "key_" prefixes, so that no key has the name that another is renamed to. */
	while (starts_with(stem, "key_"))
		stem += strlen("key_");
	is_reserved = same(stem, "le") || same(stem, "quantile") || same(stem, "event") ||
		      starts_with(stem, "__");
	return as_identifier(arena_printf(arena, "%s%s", is_reserved ? "key_" : "", name));
}

static void put_labels(struct printer *printer, struct buffer *labels,
		       const struct aggregation_row *row)
{
	AUTO_ARENA struct arena arena = {0};

	put_name_label(labels, "event", row->event->name);
	for (struct item item = {0}; next_field(&row->key, &item);) {
		printer->scratch.length = 0;
		put_plain_value(printer->decoder, &printer->scratch, &item);
		put_label(labels, label_name(&arena, item.field->name), printer->scratch.bytes,
			  printer->scratch.length,
			  passes_for_unknown(printer->decoder, &item,
					     buffer_text(&printer->scratch)));
	}
}

/* Prometheus counts time in seconds. */
static void put_amount(const struct metric *metric, struct aggregate_result result)
{
	if (metric->aggregate->is_time)
		result = (struct aggregate_result){.value = result.value / 1e9L};
	put_result(&metric->printer->out, &result);
}

static struct aggregate_result exactly(__int128 value)
{
	return (struct aggregate_result){
		.is_known = true, .is_whole = true, .whole = value, .value = (long double)value};
}

/*
 * `sum by (le)` is right only if all rows have the same buckets. Those of hist() reach from the
 * first to the last that any row uses, so no series disappears between scrapes.
 */
static void choose_buckets(struct metric *metric, const struct row_set *set)
{
	const struct accumulator *accumulator =
		&metric->aggregation->accumulators.items[metric->aggregate->accumulator];
	uint32_t first = UINT32_MAX, end = 0;

	if (accumulator->kind == ACCUMULATOR_LINEAR) {
		metric->bucket_end = accumulator->step_count + 2;
		return;
	}
	vec_each(row, &set->rows) {
		vec_each(bucket, &(*row)->merged[metric->aggregate->accumulator].buckets) {
			first = MIN(first, bucket->index);
			end = MAX(end, bucket->index + 1);
		}
	}
	/* histogram_quantile() starts the lowest bucket at 0, so an empty one goes first. */
	metric->first_bucket = first - (first > BUCKET_ZERO);
	metric->bucket_end = end;
}

static void put_histogram(const struct metric *metric, const char *labels,
			  const struct aggregation_row *row)
{
	const struct merged_accumulator *merged = &row->merged[metric->aggregate->accumulator];
	const struct bucket *next = merged->buckets.items, *end = vec_end(&merged->buckets);
	struct buffer *out = &metric->printer->out;
	unsigned long long seen = 0;

	for (uint32_t index = metric->first_bucket; index < metric->bucket_end; index++) {
		struct bucket_range range = range_of_bucket(
			&metric->aggregation->accumulators.items[metric->aggregate->accumulator],
			index);

		seen += next != end && next->index == index ? next++->count : 0;
		if (!range.has_max)
			continue;
		put_format(out, "%s_bucket{%s,le=\"", metric->name, labels);
		put_amount(metric, exactly(range.max));
		put_format(out, "\"} %llu\n", seen);
	}
	put_format(out, "%s_bucket{%s,le=\"+Inf\"} %llu\n%s_sum{%s} ", metric->name, labels, seen,
		   metric->name, labels);
	put_amount(metric, exactly((__int128)merged->sum));
	put_format(out, "\n%s_count{%s} %llu\n", metric->name, labels, seen);
}

static void put_sample(const struct metric *metric, const struct aggregation_row *row)
{
	struct aggregate_result result =
		aggregate_result(metric->aggregation, row, metric->aggregate);
	AUTO_BUFFER struct buffer labels = {0};

	put_labels(metric->printer, &labels, row);
	if (is_histogram(metric->aggregate)) {
		put_histogram(metric, buffer_text(&labels), row);
	} else if (result.is_known) {
		put_format(&metric->printer->out, "%s{%s} ", metric->name, buffer_text(&labels));
		put_amount(metric, result);
		put_char(&metric->printer->out, '\n');
	}
}

/* A sum can fall, so only a count is a counter. _sum, _count and _bucket belong to histograms. */
static const char *metric_name(struct arena *arena, const struct aggregation *aggregation,
			       const struct aggregate *aggregate, struct table *taken)
{
	const struct event *event = aggregation->events.items[0];
	char *stem = as_identifier(arena_printf(
		arena, "bprobe_%s_%s", aggregation->events.count > 1 ? "matches" : event->name,
		aggregate->name));
	const char *unit = aggregate->kind == AGGREGATE_COUNT_HITS ? "_total"
			   : aggregate->is_time			   ? "_seconds"
			   : ends_with(stem, "_sum") || ends_with(stem, "_count") ||
					   ends_with(stem, "_bucket") || ends_with(stem, "_total")
				   ? "_value"
				   : "";
	const char *name = arena_printf(arena, "%s%s", stem, unit);

	for (unsigned number = 1; table_get_name(taken, name); number++)
		name = arena_printf(arena, "%s_%u%s", stem, number, unit);
	return *table_name_slot(arena, taken, name) = (void *)name;
}

static void put_help(struct buffer *out, const char *text)
{
	for (; *text; text++)
		put_char(out, (char)(*text < ' ' || *text > '~' || *text == '\\' ? ' ' : *text));
}

static void put_rows(struct printer *printer, const struct row_set *sets, size_t count)
{
	AUTO_ARENA struct arena arena = {0};
	struct table taken = {0};

	for (const struct row_set *set = sets; set < sets + count; set++) {
		const char *spec = set->aggregation->events.items[0]->sites.items[0]->spec->text;

		vec_each(aggregate, &set->aggregation->aggregates) {
			struct metric metric = {
				.printer = printer,
				.name = metric_name(&arena, set->aggregation, aggregate, &taken),
				.aggregation = set->aggregation,
				.aggregate = aggregate};

			put_format(&printer->out, "# HELP %s ", metric.name);
			put_help(&printer->out,
				 arena_printf(&arena, "%s of %s", aggregate->name, spec));
			put_format(&printer->out, "\n# TYPE %s %s\n", metric.name,
				   is_histogram(aggregate)		     ? "histogram"
				   : aggregate->kind == AGGREGATE_COUNT_HITS ? "counter"
									     : "gauge");
			if (is_histogram(aggregate))
				choose_buckets(&metric, set);
			for (size_t index = 0; index < rows_shown(printer, set); index++)
				put_sample(&metric, set->rows.items[index]);
		}
	}
}

static void put_stats_sample(struct buffer *out, const char *name,
			     const struct event_stats *event_stats, const char *cause,
			     uint64_t value)
{
	AUTO_BUFFER struct buffer labels = {0};

	put_name_label(&labels, "event", event_stats->event->name);
	if (event_stats->event->group)
		put_name_label(&labels, "group", event_stats->event->group);
	if (cause)
		put_name_label(&labels, "cause", cause);
	put_format(out, "%s{%s} %llu\n", name, buffer_text(&labels), (unsigned long long)value);
}

static void put_unknown(struct buffer *out, const char *name, const struct event_stats *event_stats)
{
	put_stats_sample(out, name, event_stats, NULL, event_stats->unknown);
}

static void put_uncounted(struct buffer *out, const char *name,
			  const struct event_stats *event_stats)
{
	const char *reason = event_stats->stop_reason;

	put_stats_sample(out, name, event_stats, "overhead", reason && same(reason, "overhead"));
	if (reason && !same(reason, "overhead"))
		put_stats_sample(out, name, event_stats, reason, true);
	put_stats_sample(out, name, event_stats, "missed", !event_stats->knows_missed);
}

static void put_lost(struct buffer *out, const char *name, const struct event_stats *event_stats)
{
	put_stats_sample(out, name, event_stats, "ring", event_stats->lost_ring);
	put_stats_sample(out, name, event_stats, "table", event_stats->lost_table);
	if (event_stats->knows_missed)
		put_stats_sample(out, name, event_stats, "missed", event_stats->missed);
}

/* An aggregate's metric has two words before its unit, so none can have these names. */
static const struct {
	const char *name, *type, *help;
	void (*put)(struct buffer *out, const char *name, const struct event_stats *event_stats);
} stats_metrics[] = {
	{.name = "bprobe_unknown_total",
	 .type = "counter",
	 .help = "Hits with a value that could not be read.",
	 .put = put_unknown},
	{.name = "bprobe_uncounted",
	 .type = "gauge",
	 .help = "Whether hits can be lost without a count, by cause.",
	 .put = put_uncounted},
	{.name = "bprobe_lost_total",
	 .type = "counter",
	 .help = "Hits that are in no aggregate, by cause.",
	 .put = put_lost},
};

/* A pinned set can have a detached event of the same name, whose series would be a duplicate. */
static void put_stats(struct printer *printer, const struct event_stats *stats, size_t count)
{
	for (size_t index = 0; index < COUNT_OF(stats_metrics); index++) {
		const char *name = stats_metrics[index].name;

		put_format(&printer->out, "# HELP %s %s\n# TYPE %s %s\n", name,
			   stats_metrics[index].help, name, stats_metrics[index].type);
		for (const struct event_stats *each = stats; each < stats + count; each++)
			if (!each->event->is_detached)
				stats_metrics[index].put(&printer->out, name, each);
	}
}

const struct format prometheus_format = {
	.check = require_aggregates, .rows = put_rows, .end = put_stats, .is_cumulative = true};
