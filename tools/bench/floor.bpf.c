// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* The least that a hand-written program has to do for each job of the benchmark. */
#include <asm/ptrace.h>
#include <linux/bpf.h>
#include <stddef.h>

#include <bpf/bpf_helpers.h>

#include "floor.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_HASH);
	__uint(max_entries, 1024);
	__type(key, __u64);
	__type(value, __u64);
} counts SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, RING_SIZE);
} ring SEC(".maps");

SEC("uprobe")
int count(struct pt_regs *registers)
{
	__u64 key = registers->rdi, one = 1, *value = bpf_map_lookup_elem(&counts, &key);

	if (value)
		++*value;
	else
		bpf_map_update_elem(&counts, &key, &one, BPF_NOEXIST);
	return 0;
}

static __always_inline struct event *start_event(const struct pt_regs *registers)
{
	struct event *event = bpf_ringbuf_reserve(&ring, sizeof(*event), 0);
	__u64 ids = bpf_get_current_pid_tgid();

	if (!event)
		return NULL;
	event->time = bpf_ktime_get_ns();
	event->pid = ids >> 32;
	event->tid = ids;
	bpf_get_current_comm(event->comm, sizeof(event->comm));
	event->numbers[0] = (__s64)registers->rdi;
	event->numbers[1] = (__s64)registers->rsi;
	return event;
}

SEC("uprobe")
int stream(struct pt_regs *registers)
{
	struct event *event = start_event(registers);

	if (!event)
		return 0;
	bpf_probe_read_user_str(event->text, sizeof(event->text), (void *)registers->rdx);
	bpf_ringbuf_submit(event, BPF_RB_NO_WAKEUP);
	return 0;
}

SEC("uprobe")
int plan(struct pt_regs *registers)
{
	struct event *event = (__s64)registers->rsi >= 0 ? start_event(registers) : NULL;

	if (!event)
		return 0;
	event->numbers[2] = (__s64)registers->rdx;
	event->numbers[3] = (__s64)registers->rdi + (__s64)registers->rsi;
	bpf_probe_read_user(&event->numbers[4], 8, (char *)registers->rdx + 8);
	event->text[0] = 0;
	bpf_ringbuf_submit(event, BPF_RB_NO_WAKEUP);
	return 0;
}
