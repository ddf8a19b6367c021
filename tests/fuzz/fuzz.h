/* What the fuzzers share. Each runs from the project's root, with $BUILD naming the fixtures'
 * build. */
#pragma once

#include <sys/mman.h>
#include <sys/param.h>

#include "api/aggregates.h"
#include "api/handles.h"
#include "base/file.h"
#include "base/text.h"
#include "engine/read/maps.h"
#include "pinned/format/validation.h"

#define MUST(condition) ((condition) ? (void)0 : give_up(#condition))

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

__attribute__((noreturn)) static inline void give_up(const char *condition)
{
	fprintf(stderr, "not true: %s\n", condition);
	abort();
}

static inline const char *fixture_path(struct arena *arena, const char *name)
{
	return arena_printf(arena, "%s/fixtures/%s", getenv("BUILD") ?: "build", name);
}

/* Valid UTF-8 in which nothing but a newline moves a terminal's cursor. */
static inline bool is_harmless(const char *text, size_t length)
{
	for (size_t at = 0, size; at < length; at += size) {
		uint32_t code_point = (uint8_t)text[at];

		size = code_point < 0x80 ? 1
					 : utf8_sequence((const uint8_t *)text + at, length - at,
							 &code_point);
		if (!size || (code_point < ' ' && code_point != '\n') ||
		    (code_point >= 0x7f && code_point <= 0x9f))
			return false;
	}
	return true;
}

/* Returns whether there was none. */
static inline bool check_report(struct bprobe_error *error)
{
	AUTO_FREE char *report = error ? bprobe_error_report(error) : NULL;

	MUST(!error || (*report && is_harmless(report, strlen(report))));
	bprobe_error_free(error);
	return !report;
}

static inline bool can_be_pinned(const struct bprobe_session *session)
{
	vec_each(aggregation, &session->model.aggregations)
		if ((*aggregation)->can_spill)
			return false;
	return true;
}

/* Resolves and compiles a spec, and prints it in each way. Returns whether it resolved. */
static inline bool explain(const char *spec)
{
	static const enum bprobe_format formats[] = {BPROBE_FORMAT_TEXT, BPROBE_FORMAT_JSON,
						     BPROBE_FORMAT_KERNEL};
	AUTO_CLOSE int output = memfd_create("output", 0);
	AUTO_ARENA struct arena arena = {0};
	struct bprobe_session *session;
	const char *printed;
	size_t length;
	bool resolves;

	MUST(!bprobe_create(NULL, &session));
	resolves = check_report(bprobe_add_spec(session, spec) ?: bprobe_resolve(session));
	for (size_t index = 0; resolves && index < COUNT_OF(formats); index++)
		check_report(bprobe_explain(session, formats[index], output));
	MUST(!resolves || !can_be_pinned(session) ||
	     model_is_valid(&session->model, &session->compiled));
	bprobe_destroy(session);
	lseek(output, 0, SEEK_SET);
	printed = read_descriptor(&arena, output, &length);
	MUST(is_harmless(printed, length));
	return resolves;
}

/* The path of a copy of the fixture `blanks`, with these bytes wherever it has the marker. */
static inline const char *fill_blanks(struct arena *arena, const char *marker, const void *bytes,
				      size_t length)
{
	int copy = arena_own_descriptor(arena, memfd_create("blanks", 0));
	size_t size = 0;
	char *file = read_regular(arena, "", fixture_path(arena, "blanks"), &size), *at = file;

	MUST(file && memmem(file, size, marker, strlen(marker)));
	for (; (at = memmem(at, file + size - at, marker, strlen(marker))); at += length)
		memcpy(at, bytes, length);
	MUST(!write_fully(copy, file, size));
	return arena_printf(arena, "/proc/self/fd/%d", copy);
}

/* Prints a record in every format that takes it, as an event or as the key of a row. */
static inline void print_record(struct decoder *decoder, const struct record *record,
				const struct row_set *rows)
{
	static const struct format *const formats[] = {
		&text_format,	  &pretty_format,     &json_format,	  &folded_format,
		&perfetto_format, &prometheus_format, &flamegraph_format, &pprof_format};

	for (size_t index = 0; index < COUNT_OF(formats); index++) {
		struct printer printer = {.decoder = decoder};

		if (rows && formats[index]->rows)
			formats[index]->rows(&printer, rows, 1);
		if (!rows && formats[index]->event)
			formats[index]->event(&printer, record);
		if (rows && formats[index]->rows && formats[index]->is_document)
			formats[index]->end(&printer, &(struct event_stats){0}, 0);
		/* A flame graph's own script is indented with tabs. */
		if (formats[index] == &flamegraph_format && rows)
			printer.out.length =
				strstr(buffer_text(&printer.out), "<script>") - printer.out.bytes;
		MUST(formats[index] == &pprof_format ||
		     is_harmless(printer.out.bytes, printer.out.length));
		printer_release(&printer);
	}
}

/* Takes the bytes for what an action made: an event, or a key that has one value so far. */
static inline void decode_action(struct decoder *decoder, const struct site *site,
				 const struct action_ir *action, const uint8_t *data, size_t size)
{
	const struct aggregation *aggregation = action->aggregation;
	size_t fixed_size = layout_of(decoder->compiled, site, action)->fixed_size;
	AUTO_ARENA struct arena arena = {0};
	uint8_t *bytes = arena_alloc(&arena, MAX(size, fixed_size));
	struct row_set *sets = new_row_sets(&arena, decoder->model);
	struct row_set *rows = aggregation ? &sets[aggregation->index] : NULL;
	struct record record = {0};
	uint64_t value = 0;

	memcpy(bytes, data, size);
	memcpy(&value, data, MIN(size, sizeof(value)));
	size = MAX(size, fixed_size);
	if (aggregation) {
		((struct key_header *)bytes)->event = site->event->index;
		add_dump(&arena, decoder, rows,
			 &(struct aggregation_dump){
				 .rows = {.count = 1,
					  .key_size = size,
					  .value_size = sizeof(struct row),
					  .keys = bytes,
					  .values = arena_alloc(&arena, sizeof(struct row))}});
		for (size_t accumulator = 0; accumulator < aggregation->accumulators.count;
		     accumulator++)
			add_value(rows, rows->rows.items[0], accumulator, value);
	} else {
		((struct record_header *)bytes)->site =
			site->index | action->index << RECORD_ACTION_SHIFT;
		MUST(decode_record(decoder, bytes, size, &record));
	}
	if (aggregation && aggregation->can_spill) {
		struct user_aggregation *user_aggregation =
			user_aggregation_for(&arena, decoder->model, 1);
		struct spill *spill = arena_alloc(&arena, sizeof(*spill) + size);

		spill->header.site = site->index | action->index << RECORD_ACTION_SHIFT;
		memcpy(spill + 1, bytes, size);
		MUST(decode_record(decoder, (uint8_t *)spill, sizeof(*spill) + size, &record));
		aggregate_spill(user_aggregation, decoder, &record);
		take_user_aggregation(user_aggregation, decoder, sets);
	}
	if (aggregation)
		sort_rows(rows);
	print_record(decoder, &record, rows);
}

static inline void decode_at(struct decoder *decoder, const struct site *site, const uint8_t *data,
			     size_t size)
{
	vec_each(action, &site->ir.actions)
		decode_action(decoder, site, action, data, size);
}
