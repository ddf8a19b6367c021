#include "api/output.h"

#include <sys/ioctl.h>
#include <sys/param.h>

#include "api/aggregates.h"
#include "api/common.h"
#include "api/delivery.h"
#include "api/destination.h"
#include "api/events.h"
#include "api/handles.h"
#include "base/suggest.h"
#include "decode/pending.h"
#include "engine/read/dump.h"
#include "engine/read/maps.h"
#include "output/graph.h"
#include "resolve/fields/pending.h"

#define MEASURED_EVENTS_MAX 256
#define CLOCK_JITTER 1000000
#define WRITE_SIZE 65536
#define FORGETTING_INTERVAL 5000000000
#define CLEAR_SCREEN "\033[H\033[J"

struct bprobe_output {
	struct bprobe_session *session;
	const struct format *format;
	struct printer printer;
	struct destination destination;
	struct delivery *delivery;
	bool refreshes, has_reached_limit;
	struct row_set *totals; /* for a cumulative format */
	pending_query_vec pending;
	const char *sort;
	bool is_pretty, hides_suffixes;
	uint64_t forgotten_until;
	struct bprobe_error *row_error; /* of a write between two rows */
};

static void release(void *output)
{
	printer_release(&((struct bprobe_output *)output)->printer);
}

static bool has_only_aggregates(const struct model *model)
{
	vec_each(event, &model->events)
		if (is_printed(*event))
			return false;
	return true;
}

void start_outputs(struct bprobe_session *session)
{
	/* ftruncate fails for a pipe or a device, which have nothing to empty. */
	vec_each(fd, &session->waiting_files)
		(void)!ftruncate(*fd, 0);
	session->waiting_files.count = 0;
}

static FALLIBLE prepare_pending(struct bprobe_output *output, const char *text)
{
	TRY(resolve_pending(&output->session->resolver, &output->session->model, text,
			    &output->pending));
	if (output->pending.items[0].action.aggregation)
		return output->format->rows ? NULL
					    : error_input("this format cannot show aggregates");
	return output->format->event ? NULL
				     : error_input("this format cannot show single marks; give "
						   "--pending an aggregate");
}

static bool offers_order(const struct action_ir *action, struct suggestion *suggestion)
{
	if (!action->aggregation)
		return false;
	vec_each(key, &action->fields)
		suggest_consider(suggestion, key->name);
	vec_each(aggregate, &action->aggregation->aggregates)
		suggest_consider(suggestion, aggregate->name);
	return can_sort_by(action->aggregation, &action->fields, suggestion->typed);
}

static FALLIBLE prepare_order(struct bprobe_output *output, const char *name)
{
	struct suggestion suggestion = {.typed = name};

	output->sort = arena_strdup(&output->session->arena, name);
	vec_each(event, &output->session->model.events)
		vec_each(action, &ir_of_event(*event)->actions)
			if (offers_order(action, &suggestion))
				return NULL;
	vec_each(query, &output->pending)
		if (offers_order(&query->action, &suggestion))
			return NULL;
	return error_suggest(
		error_hint(error_input("--sort: no spec has an aggregate or a plain key named '%s'",
				       name),
			   "give a name from the table's heading"),
		&suggestion);
}

static bool prints_user_returns(const struct model *model)
{
	vec_each(site, &model->sites)
		if ((*site)->is_return && is_user_site(*site) && is_printed((*site)->event))
			return true;
	return false;
}

static void prepare_pretty(struct bprobe_output *output)
{
	struct bprobe_session *session = output->session;

	output->is_pretty = output->hides_suffixes = true;
	if (output->format != &text_format)
		return;
	output->format = &pretty_format;
	session->engine_options.shows_null = true;
	if (session->engine_options.spaces || !prints_user_returns(&session->model))
		return;
	session->engine_options.can_lack_spaces = true;
	prepare_for_user_symbols(session);
	if (session->engine && session->pin_name)
		error_discard(pinned_refresh(session->engine));
}

struct bprobe_error *bprobe_output_open(struct bprobe_session *session,
					const struct bprobe_output_options *options,
					struct bprobe_output **output)
{
	static const struct format *const formats[] = {
		[BPROBE_FORMAT_TEXT] = &text_format,
		[BPROBE_FORMAT_JSON] = &json_format,
		[BPROBE_FORMAT_FOLDED] = &folded_format,
		[BPROBE_FORMAT_PERFETTO] = &perfetto_format,
		[BPROBE_FORMAT_PROMETHEUS] = &prometheus_format,
		[BPROBE_FORMAT_FLAMEGRAPH] = &flamegraph_format,
		[BPROBE_FORMAT_PPROF] = &pprof_format};
	struct bprobe_output *opened =
		NEW(&session->arena, struct bprobe_output, .session = session);
	struct bprobe_output_options own;
	struct forest *forest = NULL;
	bool is_terminal;

	TRY(copy_sized(&own, sizeof(own), options));
	if (own.format >= COUNT_OF(formats) || !formats[own.format])
		return error_input("only `explain` prints the kernel's format");
	opened->format = formats[own.format];
	if (session->graph.root)
		opened->format =
			graph_format(&session->arena, opened->format, &session->graph, &forest);
	if (!opened->format)
		return error_input("a graph is printed as text, json or perfetto");
	/* A pinned set's events stay in its ring, for a reader that can show them. */
	if (opened->format->check && !(session->engine && session->pin_name &&
				       session->model.aggregations.count && opened->format->rows))
		TRY(opened->format->check(&session->model));
	if (own.pending)
		TRY(prepare_pending(opened, own.pending));
	if (own.sort)
		TRY(prepare_order(opened, own.sort));
	opened->destination.is_stopping = &session->engine_options.is_cancelled;
	TRY(open_destination(&session->arena, own.path, opened->format->is_cumulative,
			     &opened->destination));
	if (own.format == BPROBE_FORMAT_PPROF && isatty(opened->destination.fd))
		return error_hint(error_input("pprof is not text, and the output is a terminal"),
				  "give -o FILE");
	session->decoder.shows_only_functions = opened->format->shows_only_functions;
	opened->hides_suffixes =
		opened->format->is_document ||
		(own.format == BPROBE_FORMAT_FOLDED && own.look == BPROBE_LOOK_PRETTY);
	if (own.path && !opened->destination.replaced_path)
		vec_push(&session->arena, &session->waiting_files, opened->destination.fd);
	if (session->engine)
		start_outputs(session);
	is_terminal = own.may_use_terminal && own.format == BPROBE_FORMAT_TEXT &&
		      isatty(opened->destination.fd);
	if (own.format == BPROBE_FORMAT_TEXT &&
	    (own.look == BPROBE_LOOK_PRETTY ||
	     (own.look == BPROBE_LOOK_PRETTY_ON_TERMINAL && isatty(opened->destination.fd))))
		prepare_pretty(opened);
	opened->printer =
		(struct printer){.decoder = &session->decoder,
				 .time_style = own.time == BPROBE_TIME_WALL	 ? TIME_WALL
					       : own.time == BPROBE_TIME_ELAPSED ? TIME_ELAPSED
										 : TIME_SINCE_BOOT,
				 .has_colour = is_terminal && !own.has_no_colour,
				 .forest = forest,
				 .top = own.top};
	opened->refreshes = is_terminal && has_only_aggregates(&session->model);
	opened->totals = opened->format->is_cumulative && !session->pin_name
				 ? new_row_sets(&session->arena, &session->model)
				 : NULL;
	opened->delivery = new_delivery(session);
	arena_defer(&session->arena, release, opened);
	if (opened->format->begin)
		opened->format->begin(&opened->printer);
	*output = opened;
	return NULL;
}

static void end_printing(struct bprobe_output **output)
{
	(*output)->session->decoder.is_pretty = false;
	(*output)->session->decoder.symbolizer.hides_suffixes = false;
}

/* The decoder is the session's, and the wall clock can be set at any time. */
static struct bprobe_output *begin_printing(struct bprobe_output *output)
{
	struct timespec wall;

	output->session->decoder.is_pretty = output->is_pretty;
	output->session->decoder.symbolizer.hides_suffixes = output->hides_suffixes;
	output->printer.start_time =
		output->session->engine ? output->session->engine->start_time : 0;
	if (output->printer.time_style == TIME_WALL && !clock_gettime(CLOCK_REALTIME, &wall)) {
		int64_t offset =
			wall.tv_sec * 1000000000 + wall.tv_nsec - (int64_t)monotonic_time();

		/* The jitter of two readings must not put events out of order. */
		if (llabs(offset - output->printer.wall_offset) > CLOCK_JITTER)
			output->printer.wall_offset = offset;
	}
	return output;
}

#define WHILE_PRINTING(output)                                                                     \
	GUARD(end_printing)                                                                        \
	__attribute__((unused)) struct bprobe_output *printing_ = begin_printing(output)

static void await_trees(struct bprobe_output *output)
{
	vec_each(event, &output->printer.forest->printed_events)
		delivery_await_event(output->delivery, *event, output->printer.out.length, true);
	output->printer.forest->printed_events.count = 0;
}

static void finish_trees(struct bprobe_output *output)
{
	if (!output->printer.forest || output->has_reached_limit)
		return;
	forest_finish(output->printer.forest);
	await_trees(output);
}

static FALLIBLE flush(struct bprobe_output *output)
{
	size_t written;
	struct bprobe_error *error =
		write_destination(&output->destination, &output->printer.out, &written);

	if (!error) {
		delivery_confirm(output->delivery);
		return NULL;
	}
	delivery_fail(output->delivery, written);
	/* The call trees that are still open are lost too. */
	finish_trees(output);
	delivery_fail(output->delivery, 0);
	output->printer.out.length = 0;
	return error;
}

struct printing {
	struct bprobe_output *output;
	uint64_t limit;
	struct bprobe_error *error;
};

static bool print_event(void *context, const struct bprobe_event *event)
{
	struct printing *printing = context;
	struct bprobe_output *output = printing->output;
	const struct forest *forest = output->printer.forest;
	uint64_t trees = forest ? forest->printed : 0;

	if (!printing->limit || printing->error || output->printer.out.length >= WRITE_SIZE)
		return false;
	output->format->event(&output->printer, &event->record);
	printing->limit -= forest ? forest->printed - trees : 1;
	output->printer.has_printed = true;
	if (forest)
		await_trees(output);
	else
		delivery_await_event(output->delivery, event->record.site->event->index,
				     output->printer.out.length, stands_for_hit(&event->record));
	if (output->printer.out.length >= WRITE_SIZE && !output->session->pin_name)
		printing->error = flush(output);
	return true;
}

static bool measure_event(void *context, const struct bprobe_event *event)
{
	struct printing *printing = context;

	printing->output->format->measure(&printing->output->printer, &event->record);
	return --printing->limit;
}

static void measure_events(struct bprobe_output *output)
{
	if (output->format->measure && output->session->engine)
		peek_events(output->session, measure_event,
			    &(struct printing){.output = output, .limit = MEASURED_EVENTS_MAX});
}

static bool accept_any(void *context, const struct bprobe_event *event)
{
	(void)context;
	(void)event;
	return true;
}

/* Prints only the events that wait now, or the reader of a busy set would never return. */
static void print_pinned_events(struct printing *printing)
{
	struct bprobe_session *session = printing->output->session;
	size_t waiting, batch = 1;

	if (!pinned_take_ring(session->engine))
		return;
	measure_events(printing->output);
	for (waiting = peek_events(session, accept_any, NULL); waiting && batch && !printing->error;
	     waiting -= MIN(waiting, batch)) {
		batch = peek_events(session, print_event, printing);
		printing->error = flush(printing->output);
	}
	pinned_yield_ring(session->engine);
}

/* What exited processes had mapped is kept only while some record can still refer to it. */
static void forget_processes(struct bprobe_output *output, uint64_t printed_until)
{
	struct bprobe_session *session = output->session;

	if (output->totals || session->pin_name || session->model.marks.count ||
	    printed_until - output->forgotten_until < FORGETTING_INTERVAL)
		return;
	spaces_forget(&session->spaces, output->forgotten_until);
	output->forgotten_until = printed_until;
}

struct bprobe_error *bprobe_output_events(struct bprobe_output *output, uint64_t *limit)
{
	struct printing printing = {.output = output, .limit = *limit};
	uint64_t start = monotonic_time();
	size_t taken = 0;
	WHILE_PRINTING(output);

	if (output->format->event && output->session->pin_name && output->session->engine) {
		print_pinned_events(&printing);
	} else if (output->format->event || output->session->user_aggregation) {
		measure_events(output);
		taken = bprobe_read_events(output->session, print_event, &printing);
	}
	*limit = printing.limit;
	output->has_reached_limit = !*limit;
	if (!output->session->model.aggregations.count && *limit)
		forget_processes(output, start);
	return printing.error ?: taken && output->format->event ? flush(output) : NULL;
}

static void drain_rows(void *context)
{
	struct bprobe_output *output = context;

	output->row_error = output->row_error
				    ?: write_destination(&output->destination, &output->printer.out,
							 &(size_t){0});
	output->printer.out.length = 0;
}

static FALLIBLE print_rows(struct bprobe_output *output, const struct row_set *sets, size_t count)
{
	struct printer *printer = &output->printer;

	printer->drain = output->refreshes || output->destination.replaced_path ? NULL : drain_rows;
	printer->drain_context = output;
	if (output->format->rows)
		output->format->rows(printer, sets, count);
	printer->drain = NULL;
	delivery_await_rows(output->delivery, sets, output->totals);
	if (output->row_error) {
		delivery_fail(output->delivery, 0);
		printer->out.length = 0;
	}
	return take_error(&output->row_error);
}

static FALLIBLE print_aggregates(struct bprobe_output *output)
{
	struct bprobe_session *session = output->session;
	size_t count = session->model.aggregations.count;
	AUTO_ARENA struct arena arena = {0};
	struct row_set *sets = output->totals ?: new_row_sets(&arena, &session->model);

	output->printer.time = monotonic_time();
	TRY(take_rows(session, sets, output->totals));
	output->printer.interval += session->engine_options.has_intervals;
	if (!count)
		return NULL;
	for (size_t index = 0; output->sort && index < count; index++)
		sort_rows_by(&session->decoder, &sets[index], output->sort);
	TRY(print_rows(output, sets, count));
	forget_processes(output, output->printer.time);
	return NULL;
}

static FALLIBLE print_stats(struct bprobe_output *output)
{
	size_t count = output->session->model.events.count;
	AUTO_FREE struct event_stats *stats = checked_realloc(NULL, count * sizeof(*stats));

	TRY(read_stats(output->session, stats));
	if (output->format->end)
		output->format->end(&output->printer, stats, count);
	return NULL;
}

/* Cuts the text to the screen's height, or the largest rows would scroll out of sight. */
static void fit_to_screen(struct bprobe_output *output)
{
	struct buffer *out = &output->printer.out;
	struct winsize screen = {0};
	size_t lines = 0;

	ioctl(output->destination.fd, TIOCGWINSZ, &screen);
	for (size_t at = 0; screen.ws_row > 2 && at + 1 < out->length; at++) {
		if (out->bytes[at] == '\n' && ++lines == screen.ws_row - 2u) {
			out->length = at + 1;
			put_text(out, "  (more than fits; --top chooses, and a pipe gets all)\n");
			return;
		}
	}
}

static FALLIBLE print_pending(struct bprobe_output *output, const struct pending_query *query)
{
	AUTO_ARENA struct arena arena = {0};
	struct pending_marks marks = {
		.decoder = &output->session->decoder,
		.query = query,
		.rows = {.arena = &arena, .aggregation = query->action.aggregation}};

	TRY(engine_read_marks(output->session->engine, query->mark, add_pending, &marks));
	sort_pending(&marks);
	output->printer.are_pending = true;
	output->printer.heading.before_time.length = 0;
	for (size_t index = 0;
	     output->format->measure && index < MIN(marks.records.count, MEASURED_EVENTS_MAX);
	     index++)
		output->format->measure(&output->printer, &marks.records.items[index]);
	vec_each(record, &marks.records)
		output->format->event(&output->printer, record);
	if (query->action.aggregation) {
		sort_rows(&marks.rows);
		if (output->sort)
			sort_rows_by(marks.decoder, &marks.rows, output->sort);
		output->format->rows(&output->printer, &marks.rows, 1);
	}
	output->printer.are_pending = false;
	output->printer.heading.before_time.length = 0;
	return NULL;
}

struct bprobe_error *bprobe_output_interval(struct bprobe_output *output)
{
	WHILE_PRINTING(output);

	if (output->format->is_document && !output->destination.replaced_path)
		return output->totals ? take_rows(output->session, output->totals, true) : NULL;
	if (output->refreshes) {
		put_text(&output->printer.out, CLEAR_SCREEN);
		output->printer.has_printed = false;
	}
	TRY(print_aggregates(output));
	vec_each(query, &output->pending)
		TRY(print_pending(output, query));
	if (output->refreshes)
		fit_to_screen(output);
	if (output->format->is_cumulative)
		TRY(print_stats(output));
	return flush(output);
}

struct bprobe_error *bprobe_output_finish(struct bprobe_output *output)
{
	WHILE_PRINTING(output);

	TRY(print_aggregates(output));
	finish_trees(output);
	output->printer.interval = 0;
	vec_each(query, &output->pending)
		TRY(print_pending(output, query));
	TRY(print_stats(output));
	return flush(output);
}
