/* What the floor's BPF programs send to their loader. */
#pragma once

#include <linux/types.h>

#define RING_SIZE (8 << 20)

struct event {
	__u64 time;
	__u32 pid, tid;
	char comm[16];
	__s64 numbers[5];
	char text[64];
};
