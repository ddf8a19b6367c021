/* The software and hardware events that perf has names for. */
#pragma once

#include <stdint.h>

#include "base/arena.h"
#include "base/suggest.h"

struct counter {
	uint32_t type; /* these two as in struct perf_event_attr */
	uint64_t config;
	uint64_t period; /* that suits it */
};

/* Offers each name to the suggestion, and says whether one is the name that was typed. */
bool find_counter(struct arena *arena, struct suggestion *suggestion, struct counter *found);
