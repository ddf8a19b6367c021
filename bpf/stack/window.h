/* Reads user memory through a window, since one long read costs less than many short ones. */
#pragma once

#include "bpf/vm/memory.h"

static __always_inline struct unwinder *unwinder_of(const struct run *run)
{
	return (void *)run->vm + settings.unwinder_offset;
}

/* Where the window has the bytes at the address, which must not cross a page; or NULL. */
static __always_inline const void *in_window(struct unwinder *unwinder, __u64 address)
{
	__u64 size = PAGE_SIZE - address % PAGE_SIZE;

	if (address - unwinder->window_start >= unwinder->window_size) {
		size = at_most(size, WINDOW_SIZE);
		unwinder->window_start = address;
		unwinder->window_size = 0;
		if (bpf_probe_read_user(unwinder->window, size, (void *)address))
			return NULL;
		unwinder->window_size = size;
	}
	return unwinder->window + at_most(address - unwinder->window_start, WINDOW_SIZE);
}
