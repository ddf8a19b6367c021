/*
 * Keeps the mappings that one hit has found for the next. From Linux 6.4, mm_lock_seq changes
 * before any thread can run code in a changed mapping. Without it, nothing is kept.
 */
#pragma once

#include "bpf/stack/mappings.h"

/* Linux 6.14 made the number a seqcount_t. */
struct mm_struct___int {
	int mm_lock_seq;
} __attribute__((preserve_access_index));

struct seqcount___any {
	unsigned int sequence;
} __attribute__((preserve_access_index));

struct mm_struct___seqcount {
	struct seqcount___any mm_lock_seq;
} __attribute__((preserve_access_index));

#define HAS_INT_SEQUENCE bpf_core_field_exists(((struct mm_struct___int *)0)->mm_lock_seq)
#define HAS_SEQCOUNT bpf_core_field_exists(((struct mm_struct___seqcount *)0)->mm_lock_seq.sequence)

static __always_inline __u32 lock_sequence(const struct mm_struct *mm)
{
	if (HAS_INT_SEQUENCE)
		return ((const struct mm_struct___int *)mm)->mm_lock_seq;
	return HAS_SEQCOUNT ? ((const struct mm_struct___seqcount *)mm)->mm_lock_seq.sequence : 0;
}

/* Empties the cache, unless it is of the current task's mappings as they are now. */
static __always_inline void validate_mapping_cache(struct mapping_cache *cache)
{
	const struct task_struct *task = bpf_get_current_task_btf();
	volatile struct mappings_version *now = &cache->now, *kept = &cache->kept;

	/* A spare scratch area starts as a copy of one that is in use, and so can be torn. */
	now->cache = (__u64)cache;
	now->mm = (__u64)task->mm;
	now->start_time = task->group_leader->start_time;
	now->changes = task->self_exec_id << 32 | lock_sequence(task->mm);
	if ((HAS_INT_SEQUENCE || HAS_SEQCOUNT) &&
	    !((now->cache ^ kept->cache) | (now->mm ^ kept->mm) |
	      (now->start_time ^ kept->start_time) | (now->changes ^ kept->changes)))
		return;
	cache->kept = cache->now;
	cache->count = 0;
}

/*
 * As search_mapping. `cp` rewrites a file under its mapping, so the time is read each time. It is
 * inline since calls can be only eight deep, and 6.1 counts those in dead code too.
 */
static __always_inline bool find_mapping(struct mapping_cache *cache, __u64 address)
{
#pragma nounroll
	for (__u32 index = 0; index < MAPPINGS_KEPT && index < cache->count; index++) {
		const struct found_mapping *found = &cache->entries[index];

		if (address - found->mapping.start >= found->mapping.end - found->mapping.start ||
		    (found->inode &&
		     read_nanoseconds((void *)found->inode) != found->key.nanoseconds))
			continue;
		cache->search.found = *found;
		return true;
	}
	if (!search_mapping(&cache->search, address))
		return false;
	cache->entries[cache->count++ % MAPPINGS_KEPT] = cache->search.found;
	return true;
}
