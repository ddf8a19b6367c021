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
	bool is_resolved, has_ring_size, has_max_keys;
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
	uint64_t *spills_taken; /* by event */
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
