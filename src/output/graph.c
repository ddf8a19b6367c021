#include "output/graph.h"

#include "base/text.h"
#include "output/json.h"

#define DURATION_WIDTH 9

static uint64_t duration_of(const struct call *call)
{
	return call->returned.time - call->start;
}

static bool find_result(const struct call *call, struct item *item)
{
	return call->returned.bytes && find_item(&call->returned, "ret", item);
}

static void put_microseconds(struct buffer *out, uint64_t nanoseconds, size_t width)
{
	put_padded(out, nanoseconds / 1000, width, ' ');
	put_char(out, '.');
	put_padded(out, nanoseconds % 1000, 3, '0');
}

static void put_text_call(struct printer *printer, const struct call *call)
{
	struct buffer *out = &printer->out;
	struct item result;

	if (call->returned.bytes)
		put_microseconds(out, duration_of(call), DURATION_WIDTH);
	else
		put_format(out, "%*s", DURATION_WIDTH + 4, "?");
	put_text(out, " us  ");
	put_repeated(out, ' ', 2 * call->depth);
	put_escaped(out, call->site->function, strlen(call->site->function), 0);
	put_text(out, "()");
	if (find_result(call, &result)) {
		put_text(out, " = ");
		put_text_value(printer->decoder, out, &result);
	}
	put_text(out, call->interrupt_level ? " [interrupt]" : "");
	put_text(out, call->returned.bytes ? "\n" : " (return not seen)\n");
}

static void put_text_tree(void *context, const struct tree *tree)
{
	struct printer *printer = context;
	const struct record_header *header = &tree->header;

	put_escaped(&printer->out, header->comm, strnlen(header->comm, COMM_SIZE), 0);
	put_format(&printer->out, "-%u [%03u] %llu.%06llu:%s\n", header->tid, header->cpu,
		   header->time / 1000000000, header->time / 1000 % 1000000,
		   tree->has_lost ? " (cut short: calls were lost)"
		   : tree->is_cut ? " (cut short: not every call was seen to return)"
				  : "");
	vec_each(call, &tree->calls)
		put_text_call(printer, call);
	put_char(&printer->out, '\n');
}

static void json_result(struct printer *printer, const struct call *call)
{
	struct buffer *out = &printer->out, *text = &printer->scratch;
	enum decoded_kind kind;
	struct item result;

	if (!call->returned.bytes)
		json_bool_member(out, "return_lost", true);
	if (!find_result(call, &result))
		return;
	kind = decode_value(printer->decoder, &result).kind;
	text->length = 0;
	put_plain_value(printer->decoder, text, &result);
	json_key(out, "ret");
	if (kind == DECODED_UNSIGNED || kind == DECODED_SIGNED)
		put_text(out, buffer_text(text));
	else
		json_text(out, kind == DECODED_UNKNOWN ? NULL : buffer_text(text));
}

/* Leaves the list of its calls open. */
static void json_call(struct printer *printer, const struct call *call)
{
	struct buffer *out = &printer->out;

	json_text_member(out, "function", call->site->function);
	json_number_member(out, "time_ns", call->start);
	if (call->returned.bytes)
		json_number_member(out, "duration_ns", duration_of(call));
	if (call->interrupt_level)
		json_bool_member(out, "interrupt", true);
	json_result(printer, call);
	json_open_member(out, "calls", '[');
}

static void put_json_tree(void *context, const struct tree *tree)
{
	struct printer *printer = context;
	struct buffer *out = &printer->out;
	size_t depth = 0;

	json_begin_line(out, "graph");
	json_number_member(out, "cpu", tree->header.cpu);
	json_number_member(out, "pid", tree->header.pid);
	json_number_member(out, "tid", tree->header.tid);
	json_key(out, "comm");
	json_bytes(out, tree->header.comm, strnlen(tree->header.comm, COMM_SIZE));
	json_bool_member(out, "cut_short", tree->is_cut);
	vec_each(call, &tree->calls) {
		for (; call->depth && depth >= call->depth; depth--)
			put_text(out, "]}");
		if (call->depth)
			json_open(out, '{');
		depth = call->depth;
		json_call(printer, call);
	}
	for (; depth; depth--)
		put_text(out, "]}");
	put_char(out, ']');
	json_end_line(out);
}

static void begin_slice(struct printer *printer, const struct tree *tree, const struct call *call,
			const char *phase, uint64_t time)
{
	struct buffer *out = &printer->out;

	put_text(out, printer->forest->printed || call->depth || *phase == 'e' ? ",\n{" : "\n{");
	json_text_member(out, "name", call->site->function);
	json_text_member(out, "ph", phase);
	json_number_member(out, "pid", tree->header.pid);
	json_number_member(out, "tid", tree->header.tid);
	json_key(out, "ts");
	put_microseconds(out, time, 0);
	if (strchr("ben", *phase)) {
		json_text_member(out, "cat", "bprobe");
		json_hex_member(out, "id", printer->forest->printed + 1);
	}
}

/*
 * A call without a return has no length, so it is an instant. The idle tasks of all CPUs are thread
 * 0, so their trees overlap, and are async events.
 */
static void put_perfetto_tree(void *context, const struct tree *tree)
{
	struct printer *printer = context;
	struct buffer *out = &printer->out;
	bool is_async = !tree->header.tid;

	vec_each(call, &tree->calls) {
		if (call->returned.bytes)
			begin_slice(printer, tree, call, is_async ? "b" : "X", call->start);
		else
			begin_slice(printer, tree, call, is_async ? "n" : "i", call->start);
		if (call->returned.bytes && !is_async) {
			json_key(out, "dur");
			put_microseconds(out, duration_of(call), 0);
		}
		json_open_member(out, "args", '{');
		json_result(printer, call);
		if (!call->depth && tree->is_cut)
			json_bool_member(out, "cut_short", true);
		put_text(out, "}}");
	}
	/* Viewers sort by time, and of two calls that end together the inner must come first. */
	for (size_t index = tree->calls.count; is_async && index--;) {
		const struct call *call = &tree->calls.items[index];

		if (call->returned.bytes) {
			begin_slice(printer, tree, call, "e", call->returned.time);
			put_char(out, '}');
		}
	}
}

static void take_record(struct printer *printer, const struct record *record)
{
	printer->forest->context = printer;
	forest_add(printer->forest, printer->decoder, record);
}

const struct format *graph_format(struct arena *arena, const struct format *plain,
				  const struct graph_request *request, struct forest **forest)
{
	*forest = NEW(arena, struct forest, .arena = arena, .request = request,
		      .print = plain == &text_format   ? put_text_tree
			       : plain == &json_format ? put_json_tree
						       : put_perfetto_tree);
	return plain->event ? NEW(arena, struct format, .begin = plain->begin, .event = take_record,
				  .end = plain->end)
			    : NULL;
}
