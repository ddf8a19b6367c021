/* The output formats, behind one interface. They append to a buffer, and never write. */
#pragma once

#include "decode/rows.h"
#include "output/nesting.h"
#include "output/plain_fields.h"

#define DRAINED_SIZE (1 << 20)

/* What became of one event's hits. */
struct event_stats {
	const struct event *event;
	size_t sites;
	uint64_t hits, filtered, delivered, unread, unknown, lost_ring, lost_table, missed;
	bool knows_missed;
	const char *stop_reason; /* NULL unless its probes were removed early */
};

/* Text that comes from an event's header, kept for the next event with the same. */
struct heading {
	struct record_header of;
	struct buffer before_time, after_time;
};

enum time_style {
	TIME_SINCE_BOOT,
	TIME_ELAPSED,
	TIME_WALL,
};

struct printer {
	struct decoder *decoder;
	struct buffer out;
	struct buffer scratch;
	struct heading heading;
	struct plain_cache plain;
	/* If set, it takes `out` away between two rows, so that a large table is never there whole.
	 */
	void (*drain)(void *context);
	void *drain_context;
	struct forest *forest; /* for a call graph; else NULL */
	bool has_colour;
	bool has_printed;
	enum time_style time_style;
	uint64_t start_time; /* for TIME_ELAPSED */
	int64_t wall_offset; /* what turns a monotonic time into TIME_WALL */
	struct arena arena;
	struct table widths; /* of the columns of --pretty */
	size_t top;	     /* 0 for all rows */
	uint64_t interval;   /* which one is being printed, from 1; 0 without intervals */
	uint64_t time;	     /* when its rows were taken */
	bool are_pending;    /* the records are marks that nothing took */
	struct named_thread {
		uint32_t tid;
		char comm[COMM_SIZE];
	} named[256];
	struct nesting nesting; /* of the spans that are drawn on a thread's own track */
	void *document;		/* what a format has gathered, to write it as a whole */
	uint64_t async_count;	/* of the others */
};

static inline void printer_release(struct printer *printer)
{
	buffer_release(&printer->out);
	buffer_release(&printer->scratch);
	buffer_release(&printer->heading.before_time);
	buffer_release(&printer->heading.after_time);
	nesting_release(&printer->nesting);
	arena_release(&printer->plain.arena);
	arena_release(&printer->arena);
}

/* A format leaves out what it cannot show; `check` refuses such specs beforehand. */
struct format {
	struct bprobe_error *(*check)(const struct model *model);
	void (*begin)(struct printer *printer);
	/* Gets the first waiting events before `event` does, for the widths of columns. */
	void (*measure)(struct printer *printer, const struct record *record);
	void (*event)(struct printer *printer, const struct record *record);
	void (*rows)(struct printer *printer, const struct row_set *sets, size_t count);
	void (*end)(struct printer *printer, const struct event_stats *stats, size_t count);
	bool is_cumulative;	   /* each interval repeats everything so far, with the stats */
	bool is_document;	   /* and a stream can take only one */
	bool shows_only_functions; /* and not their offsets and lines */
};

extern const struct format text_format, pretty_format, json_format, folded_format, perfetto_format,
	prometheus_format, flamegraph_format, pprof_format;

static inline size_t rows_shown(const struct printer *printer, const struct row_set *set)
{
	return printer->top && printer->top < set->rows.count ? printer->top : set->rows.count;
}

static inline void end_row(struct printer *printer)
{
	if (printer->drain && printer->out.length >= DRAINED_SIZE)
		printer->drain(printer->drain_context);
}

/* Pending marks have other fields than their site's events. */
static inline bool put_fields_if_plain(struct printer *printer, const struct plain_syntax *syntax,
				       const struct record *record)
{
	return !printer->are_pending && !printer->decoder->is_pretty &&
	       put_plain_fields(&printer->plain, syntax, printer, &printer->out, record);
}

/* Whether the cached heading fits this header. If not, it is emptied for the caller to fill. */
static inline bool keeps_heading(struct heading *heading, const struct record_header *header)
{
	heading->of.time = header->time;
	if (heading->before_time.length && !memcmp(&heading->of, header, sizeof(*header)))
		return true;
	heading->of = *header;
	heading->before_time.length = heading->after_time.length = 0;
	return false;
}

static inline void put_buffer(struct buffer *out, const struct buffer *text)
{
	put_bytes(out, text->bytes, text->length);
}

/* As text has it: seconds, or the time of day. `digits` follow the point. */
void put_time(struct printer *printer, struct buffer *out, uint64_t time, int digits);
/* What --time adds beside "time_ns". */
void json_time(struct printer *printer, struct buffer *out, uint64_t time);
void put_task(struct printer *printer, struct buffer *out, const struct record_header *header);
/* The stacks that follow an event's line. */
void put_stacks(struct printer *printer, const struct record *record);
void put_name(struct printer *printer, struct buffer *out, const char *name, const char *colour);
/* A value as text output has it. A stack comes out on one line. */
void put_text_value(struct decoder *decoder, struct buffer *out, const struct item *item);
/* The same, but text stands bare and unescaped, for a format with quoting of its own. */
void put_plain_value(struct decoder *decoder, struct buffer *out, const struct item *item);
/* One frame a line. */
void put_stack_lines(struct printer *printer, const struct item *item, const char *indent);
void put_text_rows(struct printer *printer, const struct row_set *sets, size_t count);
/* `"key":{...}`, and then "errors" and "truncated" where there are any. */
void json_fields(struct printer *printer, const char *key, const struct record *record);
void json_event_stats(struct buffer *out, const struct event_stats *event_stats);
void json_stats(struct buffer *out, const struct event_stats *stats, size_t count);
/* For a format that has no way to show events. */
FALLIBLE require_aggregates(const struct model *model);
/* Under --pretty, a size_t gets a unit, unless it is short enough as it is, or more likely a hash.
 */
static inline bool looks_like_bytes(long double value)
{
	return value >= 1024 && value < (long double)(1ull << 50);
}

/* Prints a result exactly, and a mean with the digits of a double. */
void put_result(struct buffer *out, const struct aggregate_result *result);

#define COLOUR_BOLD "\033[1m"
#define COLOUR_NAME "\033[36m"
#define COLOUR_BAR "\033[32m"
#define COLOUR_OFF "\033[0m"
