#!/usr/bin/env bats
# Each way to attach gives the same output, and no program comes near the verifier's limit.
# shellcheck disable=SC2016,SC2154 # bprobe's variables; the helpers set the others
load ../helpers/common

FUNCTION=__x64_sys_sched_get_priority_max
# Of the 1,000,000 instructions that the verifier follows before it gives up.
VERIFIED_BUDGET=100000
# The same for a spec that fills every slot for marks and aggregations.
FULL_SLOTS_BUDGET=500000

# assert_same_via MECHANISMS ARG...: the text, without the task, the time and addresses.
assert_same_via() {
	local via
	for via in $1; do
		bprobe attach --via "$via" -o raw "${@:2}"
		assert_success
		sed -E 's/^.*[0-9]{6}: //; s/0x[0-9a-f]{12}\b/ADDRESS/g' raw >"$via"
		diff "${1%% *}" "$via"
	done
	mapfile -t lines <"$via"
}

# verified NAME: the most instructions that one of its programs took.
verified() {
	awk '$1 == "verified_insns:" && $2 > most { most = $2 } END { print most + 0 }' "/proc/${pid[$1]}"/fdinfo/*
}

# bats test_tags=new_kernel
@test "fentry, kprobe and kprobe_multi give the same events and aggregates" {
	local mechanisms='fentry kprobe'
	# Debian's 6.1 is built without it.
	[ "$BPROBE_VM" = 6.1 ] || mechanisms+=' kprobe_multi'
	assert_same_via "$mechanisms" 'p:do_sys_openat2 dfd how->flags' \
		'r:do_sys_openat2 dfd filename:string $retval:errno if $failed' \
		'r:opened do_sys_openat2 => count(), min($latency > 0) by dfd' -- sh -c 'true <missing || true'
	assert_line --regexp '^do_sys_openat2: \(do_sys_openat2\+0x0/0x[0-9a-f]+\) dfd=-100 '
	assert_line --regexp '^do_sys_openat2__return: \(__x64_sys_open.* <- do_sys_openat2\) dfd=-100 filename=".+" ret=-?E'
}

@test "fentry is taken unasked where it gives the same answer, and refused where it cannot" {
	bprobe explain --json 'p:vfs_read count' 'r:vfs_read => hist($latency) by count' \
		'p:do_sys_openat2 %di' 'r5:vfs_read => count()'
	assert_json 'map(.mechanism)' '["fentry", "fexit", "kprobe", "kretprobe"]'
	bprobe explain --json 'r:vfs_read => count()' 'p:rw_verify_area $kstack'
	assert_json 'map(.mechanism)' '["kretprobe", "kprobe"]'
	start_bprobe tracer --json "r:$FUNCTION"' => count(), max($latency)'
	run bpftool -j link
	assert_json '.[0] | map(.attach_type)' '["trace_fentry", "trace_fexit"]'
	"$PUPPET" syscall 10
	stop tracer
	assert_json 'rows[0].values | .count, .max > 0' '10, true' 'summary[0].lost.missed' 0
	bprobe attach --via fentry 'p:vfs_read $kstack'
	assert_failure 2
	assert_stderr_has 'fentry cannot probe vfs_read+0x0'
}

# bats test_tags=new_kernel
@test "uprobe and uprobe_multi give the same events, where the kernel has both" {
	local run=("p:$PUPPET:step"' $arg1 $arg2:string' "r:$PUPPET:step"' $arg1 $retval' -- "$PUPPET" step 3)
	if [ "$BPROBE_VM" = 6.1 ]; then
		bprobe attach --via uprobe_multi "${run[@]}"
		assert_failure 1
		assert_stderr_has 'no uprobe_multi'
		return
	fi
	assert_same_via 'uprobe uprobe_multi' "${run[@]}"
	assert_line --partial 'arg1=0x2 ret=0x4'
}

# bats test_tags=old_kernel
@test "the programs for the largest plans keep within the verifier's budget" {
	local driver most fields='text=$arg2:string list=$arg2:argv $ustack share=($arg1/$arg2)' step=$PUPPET:step
	local summary='=> count(), min($arg1), p99($arg1), hist($arg2), lhist($arg1, 0, 100, 5) by $comm, $arg2:string, $arg1:symbol'
	for driver in frozen table; do
		start_bprobe tracer --driver "$driver" -i 1h "p:$step $fields"' if ($arg2:string) ~ "a*b"' \
			"r:$step $fields"' $latency' "p:$step $summary" "p:$step $fields"' => mark m($tid)' \
			"p:$FUNCTION"' $kstack $ustack regs->di m.text since m($tid)' \
			"r:$FUNCTION"' => hist($latency) by $comm, $ustack' 't:task:task_rename newcomm'
		most=$(verified tracer)
		echo "# $driver: $most verified instructions" >&3
		assert [ "$most" -gt 0 ]
		assert [ "$most" -le "$VERIFIED_BUDGET" ]
		stop tracer
	done
}

# bats test_tags=new_kernel
@test "a signal ends an attach of hundreds of single probes long before the last" {
	start tracer "$BPROBE" attach --via kprobe --json 'p:tcp_* => count()'
	eventually test -e "/proc/${pid[tracer]}/fd/25"
	stop tracer TERM
	assert_success
	refute_stderr_has 'bprobe: attached'
	refute_regex "$stderr" 'removing [0-9]{3} probes'
}

# bats test_tags=old_kernel
@test "a spec with every clause and action that it can have passes the verifier with room to spare" {
	local driver most name clauses='' rows='' marks=() step=$PUPPET:step
	for name in a b c d; do
		marks+=("p:$step"' text=$arg2:string $ustack'" => push $name(\$tid)")
		clauses+=" with $name(\$tid)"
		rows+='; p99($arg1), hist($arg2), min($arg1), lhist($arg1, 0, 9, 1) by '"$name.text"
	done
	for driver in frozen table; do
		start_bprobe tracer --driver "$driver" -i 1h "${marks[@]}" \
			"r:$step"' text=$arg2:string $ustack'"${clauses/with/since}"' if ($arg1:fd) ~ "/*" ? $caller == "main" : a.text == b.text
				=> mark a($tid); push b($pid); unmark c($tid); unmark d($tid)'"$rows" \
			"p:$step$clauses"' => exit; print; hist($arg1) by $comm; hist($arg1) by $comm'
		most=$(verified tracer)
		echo "# $driver: $most verified instructions" >&3
		assert [ "$most" -gt 0 ]
		assert [ "$most" -le "$FULL_SLOTS_BUDGET" ]
		stop tracer
	done
}
