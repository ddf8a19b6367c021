/* Where a thread's own data is. */
#pragma once

#include "bpf/vm/run.h"

/* What the kernel knows of the thread pointer. A thread's stack ends just below it. */
static __always_inline __u64 saved_thread_pointer(const struct task_struct *task)
{
	return task->thread.fsbase;
}

static __always_inline __u64 thread_pointer(void)
{
	return saved_thread_pointer(bpf_get_current_task_btf());
}

/* Whether `id` is what pthread_self() gives that task. */
static __always_inline bool is_thread_of(__u64 id, const struct task_struct *task)
{
	return id == saved_thread_pointer(task);
}
