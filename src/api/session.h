/* What is behind the library's handles. */
#pragma once

#include <bprobe/bprobe.h>

#include "decode/user_aggregation.h"
#include "output/printer.h"
#include "pinned/pinned.h"
#include "resolve/graph.h"

struct bprobe_session {
	struct arena arena;
	struct bprobe_options options;
	struct notices notices;
	struct script script;
	struct resolver resolver;
	uint32_t max_string;
	bool is_resolved, has_ring_size;
	bool expects_hits; /* it has armed probes of its own, and has not removed them */
	uint64_t armed_time, age_at_last_look; /* for watch_for_other_files */
	struct model model;
	struct compiled compiled;
	struct engine_options engine_options;
	struct features features;
	struct engine *engine;
	struct address_spaces spaces;
	struct decoder decoder;
	struct user_aggregation *user_aggregation; /* NULL unless some aggregates are made here */
	struct buffer field_text;
	VEC(int) waiting_files; /* of outputs that were opened before the attach */
	uint64_t *delivered;	/* by event, of those that went through the ring */
	/* By event, once an output has failed: the hits in the rows that it had written whole. */
	const uint64_t *written_in_rows;
	const char *pin_name; /* of the pinned set that it makes or has opened, or NULL */
	struct manifest manifest;
	struct graph_request graph; /* its root is NULL unless the session draws one */
};

struct bprobe_event {
	struct bprobe_session *session;
	struct record record;
};

/* Copies a caller's struct, which starts with its size and may be of another version. */
FALLIBLE copy_sized(void *ours, size_t size, const void *theirs);
bool needs_user_symbols(const struct model *model);
FALLIBLE require_running_kernel(const struct bprobe_session *session);
FALLIBLE read_stats(struct bprobe_session *session, struct event_stats *stats);
/* For a pinned set whose ring is taken: events stay in it until they are known to have arrived. */
size_t peek_events(struct bprobe_session *session, bprobe_event_handler *handler, void *context);
void take_events(struct bprobe_session *session, size_t count);
/* Empties the files that were to be written, which a run that fails to attach leaves alone. */
void start_outputs(struct bprobe_session *session);
/* One for each aggregation. */
struct row_set *new_row_sets(struct arena *arena, const struct model *model);
/* Adds what was aggregated since the last call, and sorts. */
FALLIBLE take_rows(struct bprobe_session *session, struct row_set *sets);
FALLIBLE write_buffer(int fd, struct buffer *buffer);
FALLIBLE require_text_or_json(enum bprobe_format format);
