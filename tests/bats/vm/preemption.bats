#!/usr/bin/env bats
# Returns in the kernel while any task can be preempted inside a probe.
# shellcheck disable=SC2016,SC2154 # bprobe's variables; the helpers set the others
load ../helpers/common

PREEMPTED=$FIXTURES/harm/preempted
READS='r:vfs_read if count >= 1000 => count() by wrong=($retval != count)'

setup() {
	common_setup
	mkdir debugfs
	mount -t debugfs none debugfs
	model=$(grep -soP '\(\K\w+' debugfs/sched/preempt) || return 0 # PREEMPT_RT has no choice, nor has arm64's
	echo full >debugfs/sched/preempt
}

teardown() {
	[ -z "$model" ] || echo "$model" >debugfs/sched/preempt
	umount debugfs
	common_teardown
}

@test "under full preemption, 80,000 of 80,000 reads are paired with their own entries" {
	trace -f "$READS" -- "$PREEMPTED" reads
	assert_json 'rows | map([.keys.wrong, .values.count])' '[[0, 80000]]' 'summary[0].lost.table' 0
}

@test "bprobe reads no map by a system call while it only counts, which would cost hits" {
	start_bprobe tracer --json "$READS"
	trace -p "${pid[tracer]}" -d 2500ms 't:syscalls:sys_enter_bpf => count() by cmd'
	# BPF_MAP_GET_NEXT_KEY and BPF_OBJ_GET_INFO_BY_FD cost none.
	assert_json 'rows | map(.keys.cmd) | . - [4]' '[15]'
	stop tracer
}

@test "the calls that are skipped while an interval is read are counted, or said not to be" {
	trace -f -i 1ms "$READS" -- "$PREEMPTED" reads
	if [ "$BPROBE_VM" = 6.1 ] && [ -n "$model" ]; then
		assert_stderr_has 'the figures can be too low'
		assert_json 'summary[0].lost.missed != 0' true
	else
		refute_stderr_has 'too low'
		assert_json '(rows | map(.values.count) | add) + summary[0].lost.missed >= 80000' true
	fi
}

# bats test_tags=new_kernel
@test "fentry, when it is forced, loses calls there, but gives no wrong one and names the cause" {
	has_fentry || skip 'this kernel has no fentry'
	trace --via fentry -f "$READS" -- "$PREEMPTED" reads
	assert_json 'rows | map(.keys.wrong)' '[0]' 'summary[0].lost.table' 0 \
		'rows[0].values.count + summary[0].lost.missed >= 80000' true
	refute_stderr_has max-keys
	trace --via fentry -o events 'r:'"$SYS"'_lseek if $comm == "high" => max($latency)' -- "$PREEMPTED" seeks
	local longest=$output
	output=$(<events)
	assert_json "rows[0].values.max <= $longest" true
	# With only lazy preemption built in, nothing preempts a reader of RCU, as fentry is.
	[[ $(uname -v) != *PREEMPT_@(DYNAMIC|RT)* ]] || assert_json 'summary[0].lost.missed > 0' true
}

@test "a glob gets single kprobes there, since kprobe_multi loses as fentry does" {
	only_on 6.12 "Debian's 6.1 has no kprobe_multi"
	has_kprobe_multi || skip 'this kernel has no kprobe_multi'
	start_bprobe tracer 'p:'"$SYS"'_[s]et* => count()'
	run bpftool -j link
	assert_json '.[0] | length > 16, (map(.type) | unique)' 'true, ["perf_event"]'
	stop tracer
}

# bats test_tags=new_kernel
@test "the guard removes a kernel probe" {
	trace --max-overhead 1 'p:'"$SYS"'_lseek => count()' -- "$PREEMPTED" seeks
	assert_stderr_has 'removed its probes for their overhead'
}

# bats test_tags=new_kernel,newest_kernel
@test "a uprobe's hit keeps its own variables while it sleeps, and other tasks of its CPU run the same program" {
	[ "$BPROBE_VM" != 6.1 ] || skip "there a sleeping hit holds up the others of its CPU"
	start_puppet landlord taskset 1 "$SERVICES/landlord"
	start_bprobe tracer --json --driver table -p "${pid[landlord]}" \
		"p:stalled $SERVICES/landlord:pass first:string second:string" "p:other $SERVICES/landlord:pass => count()"
	ask landlord stall
	ask landlord call 3
	ask landlord release
	dismiss landlord
	finish tracer
	assert_json 'fields | map([.first, .second | length]) | sort' '[[57, 0], [57, 49], [57, 49], [57, 49]]' \
		'rows[0].values.count' 4 'summary | map(.hits)' '[4, 4]'
}

# bats test_tags=new_kernel,newest_kernel
@test "a tracepoint's hit that the kernel skips for a preempted one is counted as lost" {
	[ "$BPROBE_VM" != 6.1 ] || skip "it does not count a tracepoint's misses"
	trace -f 't:syscalls:sys_enter_read if count >= 1000 => count()' \
		"t:fields raw_syscalls:sys_enter if id == $NR_READ && args[2] >= 1000 => count()" -- "$PREEMPTED" reads
	assert_json 'summary[0] | .delivered <= 80000, .delivered + .lost.missed >= 80000' 'true, true' 'summary[1].delivered' 80000
}
