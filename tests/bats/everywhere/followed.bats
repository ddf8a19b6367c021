#!/usr/bin/env bats
# -f: threads and descendants, and nobody else.
# shellcheck disable=SC2016,SC2154 # bprobe's variables; the helpers set the others
# bats file_tags=new_kernel
load ../helpers/common

FAMILY=$SERVICES/family

@test "a process has 400 calls, its family 600 and one thread 100; a bystander has no breakpoint" {
	start_puppet traced "$FAMILY"
	start_puppet bystander "$FAMILY"
	local threads=("/proc/${pid[traced]}"/task/*)
	start_bprobe process --json -p "${pid[traced]}" "p:$FAMILY:work"
	start_bprobe family --json -f -p "${pid[traced]}" "p:$FAMILY:work number" "r:$FAMILY:work"' $latency'
	start_bprobe thread --json --tid "${threads[-1]##*/}" "p:$FAMILY:work"
	assert_answer traced code patched
	assert_answer bystander code intact
	ask bystander all 100
	ask traced all 100
	ask traced elder 7
	file_has "/proc/${pid[bystander]}/maps" '[uprobes]' && fail "the bystander trapped"
	dismiss traced
	finish process
	assert_json counts '{work: 400}'
	finish thread
	assert_json counts '{work: 100}'
	finish family
	assert_success
	assert_json counts '{work: 607, work__return: 607}' 'events | map(.pid) | unique | length' 4 \
		'fields | map(select(.number == 0)) | length' 7 'summary | map(.lost.table)' '[0, 0]'
}

# bats test_tags=slow
@test "a family is followed to its last orphan, and past the exit of a first thread" {
	trace -o events -f "p:$FAMILY:work" -- "$FAMILY" <<<'orphan 5'
	output=$(<events)
	assert_json counts '{work: 5}'
	trace -o events -f "p:$FAMILY:work" -- "$FAMILY" <<<'leave 50'
	output=$(<events)
	assert_json counts '{work: 50}' 'summary[0].lost.missed' 0
}

@test "a child keeps its probes when its own children end" {
	trace -o events -f "p:$FAMILY:work" -- "$FAMILY" <<<'chain 20'
	output=$(<events)
	if [ "${BPROBE_VM:-}" = 6.1 ]; then
		# There, a child that ends before bprobe has woken takes the probes along for a moment.
		assert_json 'summary[0] | .hits >= 38, .hits == 40 or .lost.missed == null' 'true, true'
	else
		assert_json counts '{work: 40}' 'summary[0].lost.missed' 0
	fi
}

# outlive JOB: the workload's other thread makes 50 calls once the probes are back.
outlive() {
	local gate workload=$FIXTURES/workload
	mkfifo gate
	exec {gate}<>gate
	start tracer sh -c 'exec "$@" <gate' - "$BPROBE" attach --json "p:$workload:keyed" -- "$workload" "$1" 50
	eventually file_has tracer.err 'armed again, but hits in between were lost'
	echo >&"$gate"
	finish tracer
	assert_json 'summary[0] | .hits, .lost.missed' '50, null'
}

@test "without -f, the exit of a first thread is reported, and the probes are armed again" {
	outlive orphan
}

@test "the probes do not go back to a first thread that is still exiting" {
	only_on native 'its gigabyte of page tables is slow to emulate'
	outlive slow_orphan
}
