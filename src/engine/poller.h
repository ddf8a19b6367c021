/* The one descriptor that becomes readable whenever the engine has something to do. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

struct poller {
	struct arena *arena;
	int fd;
	int timer; /* 0 until poller_start_timer */
	size_t live_targets;
};

struct poller poller_new(struct arena *arena);
/* Wakes whenever the descriptor has news. */
FALLIBLE poller_add(struct poller *poller, int fd);
/* Wakes once, when the process ends. Until then it counts in `live_targets`. */
FALLIBLE poller_add_target(struct poller *poller, int pidfd);
/* Wakes at this interval too. A second call changes nothing. */
FALLIBLE poller_start_timer(struct poller *poller, int milliseconds);
/* Takes what has woken it, so that `fd` is not readable until there is more. */
void poller_wait(struct poller *poller, int milliseconds);
