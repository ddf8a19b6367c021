/* What users of bpftrace type, and the bprobe form for it. These only ever make hints. */
#pragma once

#include "spec/cursor.h"

/* "$arg1" for "arg0", and "$pid" for "pid"; or NULL. */
const char *fetch_for_habit(struct arena *arena, const char *name);
/* The hints below return the error that they were given. `text` starts with the kind, as in
 * kprobe:f. */
FALLIBLE hint_at_kind(struct arena *arena, const char *text, struct bprobe_error *error);
/* For a call such as str(arg0), with the cursor at its parenthesis. */
FALLIBLE hint_at_call(const struct cursor *cursor, const char *function,
		      struct bprobe_error *error);
/* For a spec that starts with places a,b. */
FALLIBLE hint_at_commas(struct arena *arena, const char *text, struct bprobe_error *error);
