/* Compares text that has been appended to the record, and gives its room back. */
#pragma once

#include "bpf/vm/run.h"

struct match_loop {
	const struct run *run;
	const struct pattern *pattern;
	__u64 offset;
};

static long match_byte(__u32 index, const struct match_loop *loop)
{
	__u8 byte = *record_at(loop->run, loop->offset + index);
	const __u64 *advances = loop->pattern->advances[byte];
	__u64 *live = loop->run->vm->loop.live_tokens;
	__u64 carry = 0, any = 0;

#pragma unroll
	for (int word = 0; word < PATTERN_WORDS; word++) {
		__u64 moving = live[word] & advances[word];

		live[word] = moving << 1 | carry | (live[word] & loop->pattern->stays[word]);
		carry = moving >> 63;
		any |= live[word];
	}
	return !any;
}

static __noinline int match(const struct run *run, insn_ref insn)
{
	struct vm_state *vm = run->vm;
	__u64 vreg = vreg_of(insn, 0), span = vm->vreg[vreg];
	__u32 index = insn->operand;
	struct match_loop loop = {.run = run,
				  .pattern = bpf_map_lookup_elem(&bprobe_patterns, &index),
				  .offset = (__u32)span};
	__u64 *live = vm->loop.live_tokens;
	__u64 any = 0, accepted = 0, for_good = 0;

	if (!loop.pattern || is_unknown(vm->state[vreg]))
		return 0;
	__builtin_memset(live, 0, PATTERN_WORDS * sizeof(*live));
	live[0] = 1;
	bpf_loop(span >> 32, match_byte, &loop, 0);
#pragma unroll
	for (int word = 0; word < PATTERN_WORDS; word++) {
		any |= live[word];
		accepted |= live[word] & loop.pattern->accepts[word];
		for_good |= live[word] & loop.pattern->accepts[word] & loop.pattern->stays[word];
	}
	vm->used = (__u32)span;
	/* If the text was cut, the missing part could change the result: it is unknown. */
	set_vreg(vm, vreg, accepted != 0,
		 vm->state[vreg] == STATE_CUT && any && !for_good ? STATE_UNAVAILABLE : STATE_OK);
	return 0;
}

struct compare_loop {
	const struct run *run;
	__u64 left, right;
};

static long compare_byte(__u32 index, const struct compare_loop *loop)
{
	bool differs = *record_at(loop->run, loop->left + index) !=
		       *record_at(loop->run, loop->right + index);

	loop->run->vm->loop.text_differs = differs;
	return differs;
}

static __noinline int compare_text(const struct run *run, insn_ref insn)
{
	struct vm_state *vm = run->vm;
	__u64 vreg = vreg_of(insn, 0), next = vreg_of(insn, 1);
	__u64 left = vm->vreg[vreg], right = vm->vreg[next];
	struct compare_loop loop = {.run = run, .left = (__u32)left, .right = (__u32)right};
	__u8 state = worse_state(vm->state[vreg], vm->state[next]);

	if (!is_unknown(vm->state[next]))
		vm->used = (__u32)right;
	if (!is_unknown(vm->state[vreg]))
		vm->used = (__u32)left;
	vm->loop.text_differs = left >> 32 != right >> 32;
	if (!is_unknown(state) && left >> 32 == right >> 32)
		bpf_loop(left >> 32, compare_byte, &loop, 0);
	if (state == STATE_CUT)
		state = vm->loop.text_differs ? STATE_OK : STATE_UNAVAILABLE;
	set_vreg(vm, vreg, !vm->loop.text_differs, state);
	return 0;
}
