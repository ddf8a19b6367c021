#include "engine/load/preallocation.h"

#include <linux/bpf.h>

#include "base/limits.h"
#include "base/text.h"
#include "engine/state.h"

/* The size of the kernel's struct htab_elem. */
#define ENTRY_OVERHEAD 48

static bool is_in_allocator(const struct site *site)
{
	static const char *const functions[] = {"*kmalloc*", "*kfree*",	     "*kmem_cache*",
						"*slab*",    "*alloc*page*", "*memcg*",
						"bpf_mem_*", "alloc_bulk*",  NULL};

	if (site->target.tracepoint)
		return same(site->target.tracepoint->system, "kmem");
	return is_kernel_code(site) && site->target.symbol &&
	       is_symbol_among(site->target.symbol, functions);
}

/* A sample can allocate only a few entries, and a pinned set has no reader to spill to. */
static bool cannot_grow(const struct engine *engine)
{
	vec_each(site, &engine->model->sites)
		if (is_in_allocator(*site) || (is_sampled(*site) && engine->mode.outlives_process))
			return true;
	return false;
}

uint32_t map_flags_for(struct engine *engine, size_t entry_size, size_t entries)
{
	if (!cannot_grow(engine))
		return BPF_F_NO_PREALLOC;
	if ((entry_size + ENTRY_OVERHEAD) * entries <= PREALLOCATED_SIZE_MAX)
		return 0;
	if (!engine->shows_own_allocations)
		notify(engine->options->notices,
		       "a table is too large to allocate up front, so the probes on the allocator "
		       "also see it grow, under bpf_mem_refill; a smaller --max-keys may avoid "
		       "that");
	engine->shows_own_allocations = true;
	return BPF_F_NO_PREALLOC;
}
