/* Leads from a short key straight to its row's lane, through a cache in the scratch area. */
#pragma once

#include "bpf/action/lanes.h"

#define HAS_SHORTCUTS (IS_LEAN && settings.shortcuts_offset)

static __always_inline __u64 key_word(const struct run *run, __u32 index)
{
	return index * 8 < run->plan->fixed_size ? ((__u64 *)(run->vm + 1))[index] : 0;
}

/* Keys that count up, and pointers to neighbours, each get a place of their own. */
static __always_inline struct shortcut *shortcut_for(const struct run *run)
{
	struct shortcuts *all = (void *)run->vm + settings.shortcuts_offset;
	__u64 hash = 0;

#pragma unroll
	for (__u32 index = 0; index < SHORTCUT_KEY_WORDS; index++)
		hash += key_word(run, index);
	hash ^= hash >> 4 * SHORTCUT_BITS;
	hash ^= hash >> 2 * SHORTCUT_BITS;
	hash ^= hash >> SHORTCUT_BITS;
	return &all->entries[hash % (1 << SHORTCUT_BITS)];
}

static __always_inline __u64 epoch_of(const struct lanes *lanes, __u64 table)
{
	return lanes->words[EPOCH_WORD] << 1 | BUFFER_OF(table);
}

/* A spare area is a copy, made while its owner may have been writing a shortcut. */
static __always_inline void *take_shortcut(const struct run *run, __u64 table)
{
	const struct shortcut *shortcut = shortcut_for(run);
	struct lanes *lanes = own_lanes(run, table);
	__u64 differs = run->vm->is_spare;

	if (!lanes || !shortcut->lane)
		return NULL;
#pragma unroll
	for (__u32 index = 0; index < SHORTCUT_KEY_WORDS; index++)
		differs |= shortcut->key[index] ^ key_word(run, index);
	return differs || shortcut->epoch != epoch_of(lanes, table)
		       ? NULL
		       : &lanes->words[at_most(shortcut->lane, LANE_START_MAX)];
}

static __always_inline void note_shortcut(const struct run *run, __u64 table,
					  const struct heat *heat)
{
	__u64 lane = heat->lane;
	struct lanes *lanes = lane ? own_lanes(run, table) : NULL;
	struct shortcut *shortcut;

	if (!lanes)
		return;
	shortcut = shortcut_for(run);
#pragma unroll
	for (__u32 index = 0; index < SHORTCUT_KEY_WORDS; index++)
		shortcut->key[index] = key_word(run, index);
	shortcut->epoch = epoch_of(lanes, table);
	shortcut->lane = lane;
}
