/* Prints a session's events, aggregates and stats. */
#pragma once

#include "api/handles.h"

/* Empties the files that were to be written, which a run that fails to attach leaves alone. */
void start_outputs(struct bprobe_session *session);
