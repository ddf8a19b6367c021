/*
 * BPF cannot read TPIDR_EL0, and the kernel saves it only at a clone and at a switch of tasks. So
 * in the thread that did an exec, the saved word can be 0 or the last program's. There the C
 * library's own structures have to show where the thread pointer is.
 */
#pragma once

#include "bpf/vm/run.h"

#define PF_RANDOMIZE 0x400000
/* glibc's struct for a thread ends at the thread pointer, and is smaller than this. */
#define GLIBC_THREAD_SIZE_MAX 4096
#define TLS_HEADER_SIZE 16
#define TLS_ALIGNMENT_MAX 4096
/* musl's has this size from 1.2.2 on. It starts with its own address. */
#define MUSL_THREAD_SIZE 200
#define MUSL_TID_OFFSET 32

/* Right in all threads but that one. */
static __always_inline __u64 saved_thread_pointer(const struct task_struct *task)
{
	return task->thread.uw.tp_value;
}

/* The header there leads to the table of blocks, and the first block lies just above the header. */
static __always_inline bool is_glibc_thread_pointer(__u64 place)
{
	__u64 header[2], block;

	if (bpf_probe_read_user(header, sizeof(header), (void *)place) || !header[0] || header[1])
		return false;
	bpf_probe_read_user(&block, sizeof(block), (__u64 *)header[0] + 2);
	return block - place - TLS_HEADER_SIZE < TLS_ALIGNMENT_MAX;
}

/* At fixed addresses, the last program's pointer could be that of another thread of this one. */
static __always_inline bool is_musl_thread_pointer(const struct task_struct *task, __u64 place)
{
	__u64 start = place - MUSL_THREAD_SIZE, self;
	__u32 tid;

	bpf_probe_read_user(&self, sizeof(self), (void *)start);
	bpf_probe_read_user(&tid, sizeof(tid), (void *)start + MUSL_TID_OFFSET);
	return self && self == start && (task->flags & PF_RANDOMIZE || tid == (__u32)task->pid);
}

/* The address of the thread's own data, or 0. */
GLOBAL_FUNCTION __u64 thread_pointer(void)
{
	const struct task_struct *task;
	__u64 saved, tid_address;

	if (!HAS_BTF || !IN_SET(settings.builtins, BUILTIN_THREAD_POINTER))
		return 0;
	task = bpf_get_current_task_btf();
	saved = saved_thread_pointer(task);
	if (task->flags & PF_FORKNOEXEC)
		return saved;
	/* glibc tells the kernel to clear a word of its struct at the thread's end. */
	bpf_core_read(&tid_address, sizeof(tid_address), &task->clear_child_tid);
	if ((saved - tid_address < GLIBC_THREAD_SIZE_MAX && is_glibc_thread_pointer(saved)) ||
	    is_musl_thread_pointer(task, saved))
		return saved;
	tid_address &= -TLS_HEADER_SIZE;
#pragma nounroll
	for (__u64 above = 0; tid_address && above < GLIBC_THREAD_SIZE_MAX;
	     above += TLS_HEADER_SIZE)
		if (is_glibc_thread_pointer(tid_address + above))
			return tid_address + above;
	return 0;
}

/* Whether `id` is what pthread_self() gives that task. */
static __always_inline bool is_thread_of(__u64 id, const struct task_struct *task)
{
	return id && ((__u64)task->clear_child_tid - id < GLIBC_THREAD_SIZE_MAX ||
		      saved_thread_pointer(task) - id == MUSL_THREAD_SIZE);
}
