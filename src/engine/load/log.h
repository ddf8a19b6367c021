/*
 * libbpf has one logger for the whole process, and the program that embeds bprobe may have set it.
 * While any thread loads for bprobe, a logger stands in that passes other threads' messages on.
 */
#pragma once

#include "engine/state.h"

/*
 * Until it is given back, libbpf's messages on this thread are hidden, or are notices if the user
 * asked for them.
 */
void take_loader_log(const struct engine_options *options);
void return_loader_log(void);
/* Takes the logger, calls `load`, and gives the logger back. */
FALLIBLE with_loader_log(struct engine *engine, struct bprobe_error *(*load)(struct engine *));
