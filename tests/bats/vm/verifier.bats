#!/usr/bin/env bats
# No program comes near the verifier's limits. `make matrix` runs this for each clang on each kernel.
# shellcheck disable=SC2016,SC2154 # bprobe's variables; the helpers set the others
# bats file_tags=old_kernel,newest_kernel
load ../helpers/common

FUNCTION=${SYS}_sched_get_priority_max
# Of the 1,000,000 instructions that the verifier follows before it gives up.
VERIFIED_BUDGET=100000
# The same for a spec that fills every slot for marks and aggregations.
FULL_SLOTS_BUDGET=500000

# verified NAME: the most instructions that one of its programs took.
verified() {
	# A descriptor can close meanwhile.
	grep -hs verified_insns: "/proc/${pid[$1]}"/fdinfo/* | awk '$2 > most { most = $2 } END { print most + 0 }'
}

# bats test_tags=arm64
@test "the programs for the largest plans keep within the verifier's budget" {
	local driver most fields='text=$arg2:string list=$arg2:argv $ustack share=($arg1/$arg2)' step=$PUPPET:step
	local summary='=> count(), min($arg1), p99($arg1), hist($arg2), lhist($arg1, 0, 100, 5) by $comm, $arg2:string, $arg1:symbol'
	for driver in frozen table; do
		start_bprobe tracer --driver "$driver" -i 1h "p:$step $fields"' if ($arg2:string) ~ "a*b"' \
			"r:$step $fields"' $latency' "p:$step $summary" "p:$step $fields"' => mark m($tid)' \
			"p:$FUNCTION"' $kstack $ustack regs->sp m.text since m($tid)' \
			"r:$FUNCTION"' => hist($latency) by $comm, $ustack' 't:task:task_rename newcomm'
		most=$(verified tracer)
		echo "# $driver: $most verified instructions" >&3
		assert [ "$most" -gt 0 ]
		assert [ "$most" -le "$VERIFIED_BUDGET" ]
		stop tracer
	done
}

@test "a spec with every clause and action that it can have passes the verifier with room to spare" {
	local most name clauses='' rows='' marks=() step=$PUPPET:step
	for name in a b c d; do
		marks+=("p:$step"' text=$arg2:string $ustack'" => push $name(\$tid)")
		clauses+=" with $name(\$tid)"
		rows+='; p99($arg1), hist($arg2), min($arg1), lhist($arg1, 0, 9, 1) by '"$name.text"
	done
	start_bprobe tracer --driver frozen -i 1h "${marks[@]}" \
		"r:$step"' text=$arg2:string $ustack'"${clauses/with/since}"' if ($arg1:fd) ~ "/*" ? $caller == "main" : a.text == b.text
			=> mark a($tid); push b($pid); unmark c($tid); unmark d($tid)'"$rows" \
		"p:$step$clauses"' => exit; print; hist($arg1) by $comm; hist($arg1) by $comm'
	most=$(verified tracer)
	echo "# $most verified instructions" >&3
	assert [ "$most" -gt 0 ]
	assert [ "$most" -le "$FULL_SLOTS_BUDGET" ]
	stop tracer
}

# bats test_tags=arm64
@test "the lean and direct builds, the other kinds of program and a pinned set's pass it too" {
	local step=$PUPPET:step via=fentry
	trace "p:$step"' $arg1 => count() by $arg2:string' -- "$PUPPET" step 3
	assert_json 'rows | map(.values.count) | add' 3
	trace "p:direct $step"' => count() by $arg1' "p:lean $step"' => count(), sum($arg1 * 2)' -- "$PUPPET" step 3
	assert_json 'rows | map(.values.count) | add' 6
	has_fentry || via=kprobe
	start_bprobe tracer -f -p $$ --via "$via" "r:$FUNCTION"' => p99($latency)' 't:sched:sched_process_exec bprm->argc $kstack' 't:task:task_rename $kstack $ustack' \
		'profile:1 => count() by $kstack, $ustack'
	assert [ "$(verified tracer)" -le "$VERIFIED_BUDGET" ]
	stop tracer
	assert_success
	mountpoint -q /sys/fs/bpf || mount -t bpf none /sys/fs/bpf
	bprobe attach --pin verified "r:$step"' => hist($latency) by $ustack'
	assert_success
	bprobe detach verified
	assert_success
}

@test "the deepest calls have room on the stack: a chain of returns, with stacks and extremes" {
	local program=$FIXTURES/harm/endings-clang
	start_bprobe tracer --driver table --via ret "r:$program:even"' $ustack => print; min($retval), hist($retval) by $comm'
	assert [ "$(verified tracer)" -le "$VERIFIED_BUDGET" ]
	stop tracer
	assert_success
}
