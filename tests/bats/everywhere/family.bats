#!/usr/bin/env bats
# -f: threads and descendants, and nobody else.
# shellcheck disable=SC2016,SC2154 # bprobe's variables; the helpers set the others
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

@test "a family is followed to its last orphan, and past the exit of a first thread" {
	trace -o events -f "p:$FAMILY:work" -- "$FAMILY" <<<'orphan 5'
	output=$(<events)
	assert_json counts '{work: 5}'
	trace -o events -f "p:$FAMILY:work" -- "$FAMILY" <<<'leave 50'
	output=$(<events)
	assert_json counts '{work: 50}' 'summary[0].lost.missed' 0
}

@test "a child keeps its probes when its own children end, or the gap is reported" {
	trace -o events -f "p:$FAMILY:work" -- "$FAMILY" <<<'chain 20'
	output=$(<events)
	if [[ $stderr == *'a few hits may be missing'* ]]; then
		assert_equal "$BPROBE_VM" 6.1
		assert_json 'summary[0] | .hits >= 38, .lost.missed' 'true, null'
	else
		assert_json counts '{work: 40}'
	fi
}

@test "without -f, the exit of a first thread is reported" {
	trace -o events "p:$FAMILY:work" -- "$FAMILY" <<<'leave 50'
	output=$(<events)
	assert_json 'summary[0] | .hits == 50 or .lost.missed == null' true
}
