#!/usr/bin/env bats
# Clauses and actions on a running program. tests/unit/bpf/marks.c has their corner cases.
# shellcheck disable=SC2016,SC2154 # bprobe's and jq's variables; the helpers set the others
load ../helpers/common
load ../helpers/pinned

NESTS=$FIXTURES/nests

# bats test_tags=old_kernel,slow
@test "push nests, with reads the newest and since takes it, under both drivers" {
	for driver in frozen table; do
		trace --driver "$driver" "p:$NESTS:open_span"' id => push span($tid)' \
			"p:$NESTS:work"' id inside=(has(span) ? span.id : -1) aged=(has(span) && age(span) > 0) with span($tid)' \
			"p:$NESTS:close_span"' id span.id $latency since span($tid) => print; count()' -- "$NESTS" deep 3
		assert_json 'fields[:4] | map([.[]])' '[[0, -1, 0], [1, 1, 1], [2, 2, 1], [3, 3, 1]]' \
			'fields[4:] | map([.[]][:2]), (map(.latency) | . == sort)' '[[3, 3], [2, 2], [1, 1]], true' \
			'rows[0].values.count' 3 'summary | map(.unknown) | add' 0
	done
}

# bats test_tags=new_kernel,full_preemption,slow
@test "of racing pushes under one key, each is taken once and whole" {
	local each=$((${BPROBE_VM:+1} + 0 ? 1000 : 200000))
	trace "p:$NESTS:open_span"' id twice => push span(1)' \
		"p:$NESTS:close_span"' since span(1) => count(), sum(span.id) by torn=(span.twice != 2 * span.id)' -- "$NESTS" race "$each"
	assert_json 'rows | map(.keys.torn)' '[0]' 'summary | map(.lost[]) | add' 0 \
		'rows[0].values | .count, .sum' "4 * $each, 2 * $each * (4 * $each + 1)"
}

# bats test_tags=new_kernel
@test "a push that finds no room is counted, and its end takes no outer span" {
	trace --max-keys 4 "p:$NESTS:open_span"' id => push span($tid)' \
		"p:$NESTS:close_span"' id outer=span.id since span($tid)' -- "$NESTS" deep 9
	assert_json 'fields | all(.id == .outer), last.id' 'true, 1' \
		'(events | length) + summary[0].lost.table' 9 'summary[0].lost.table > 0' true
}

# bats test_tags=old_kernel
@test "a pinned set nests, reads and removes marks, and has several actions" {
	pin_relay s 'p:./relay:first round => push lap($tid); count()' \
		'p:./relay:second with lap($tid) if lap.round % 2 => unmark lap($tid)' \
		'p:./relay:third kind=(round < 1 ? "early" : "late") lap.round since lap($tid) => print; sum(lap.round)'
	ask relay run 5
	drain s
	assert_json 'fields | map([.[]])' '[["early", 0], ["late", 2], ["late", 4]]' 'rows | map(.values[])' '[5, 6]'
	must filter s/third 'lap.round > 6'
	must append s 'p:seen ./relay:wait_here has(lap) with lap(ticket)'
	ask relay run 4
	ask relay hold 1
	drain s
	assert_json 'events | map([.event, .fields[]])' '[["third", "late", 8], ["seen", 0]]'
	refused 2 exit append s 'p:./relay:wait_here => exit'
}

# bats test_tags=old_kernel
@test "a spec can store a small mark and remove a large one" {
	trace --driver table --pending "p:$NESTS:open_span"' words=+0($stack):u64[1024] => mark large($tid)' \
		"p:$NESTS:close_span"' id => mark small($tid); unmark large($tid)' -- "$NESTS" deep 3
	assert_json 'map(select(.type == "pending") | .fields | keys)' '[["id"]]'
}
