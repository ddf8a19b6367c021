/*
 * Moves the probe of a function's entry to a later instruction that runs exactly once a call. The
 * site keeps the entry's address, and its expressions still see the registers as they were there.
 */
#pragma once

#include "resolve/resolver.h"

/* Moves the probe if the first instruction cannot take one, or can run twice in a call. */
void place_safely(struct site *site);
/* Moves it to an instruction that the kernel emulates, if all that it reads is still there. */
void place_cheaply(struct resolver *resolver, struct site *site);
/* Whether a filter that came after such a move reads what the move can have changed. */
bool is_moved_too_far(const struct site *site);
void take_back_move(struct site *site);
/* Takes back each such move that would let another site fire first. */
void keep_sites_in_order(struct model *model);

/* The key of an instruction in a table. */
struct spot {
	const struct binary *binary;
	uint64_t address;
};
