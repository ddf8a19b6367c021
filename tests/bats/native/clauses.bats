#!/usr/bin/env bats
# What surrounds the clauses: exit, --pending, lists of places, alternatives, and released sets.
# shellcheck disable=SC2016,SC2154 # bprobe's and jq's variables; the helpers set the others
load ../helpers/common
load ../helpers/pinned

NESTS=$FIXTURES/nests
RELEASED=$FIXTURES/released/build/bprobe

@test "an if before since leaves the mark, and one after it has taken the mark" {
	local place="p:$NESTS:open_span"' id if id == 1 => mark m($tid)'
	trace "$place" "p:$NESTS:close_span"' id if id == 1 since m($tid)' -- "$NESTS" deep 3
	assert_json fields '[{id: 1}]'
	trace "$place" "p:$NESTS:close_span"' id since m($tid) if id == 1' -- "$NESTS" deep 3
	assert_json fields '[]'
}

@test "with several since, the latency is the first one's" {
	trace "p:$NESTS:open_span"' if id == 1 => mark outer($tid)' "p:$NESTS:open_span"' if id == 2 => mark inner($tid)' \
		"p:$NESTS:close_span"' $latency outer=age(outer) inner=age(inner) since inner($tid) since outer($tid)' -- "$NESTS" deep 2
	assert_json 'fields | map([.latency == .inner, .outer > .inner])' '[[true, true]]'
}

@test "exit ends the run, and the traced process goes on" {
	start_puppet relay "$FIXTURES/relay"
	start_bprobe tracer --json -p "${pid[relay]}" "p:$FIXTURES/relay:first"' round if round == 2 => print; exit'
	assert_answer relay 'run 5' 5
	finish tracer
	assert_success
	assert_json fields '[{round: 2}]'
	assert_answer relay 'run 1' 6
}

# bats test_tags=slow
@test "--pending prints at each interval, and its if sees the age of a mark" {
	start_puppet relay "$FIXTURES/relay"
	start_bprobe tracer --json -i 100ms -p "${pid[relay]}" --pending 'count() by ticket if $latency > 300ms' \
		"p:$FIXTURES/relay:wait_here"' ticket => mark held($tid)' "r:$FIXTURES/relay:wait_here"' => unmark held($tid)'
	ask relay hold 7
	ask relay free
	ask relay hold 8
	eventually file_has tracer.out '"pending":true'
	ask relay free
	stop tracer
	assert_json 'rows | map([.keys.ticket, .values.count]) | unique' '[[8, 1]]'
}

@test "--pending takes the length of a mark's text" {
	trace --pending 'sum(len(text)) if len(text) > 3' "p:$PUPPET:step"' text=$arg2:string => mark m($arg1)' -- "$PUPPET" step 2
	assert_json 'rows[0].values.sum' '2 * ("a string of some length" | length)'
}

@test "a list acts as a glob does, and names a member that is not there" {
	trace "p:$NESTS:{open,close}_span => count()" "p:both $NESTS:{wor?,open_span} => count()" -- "$NESTS" deep 3
	assert_json counts '{open_span: 3, close_span: 3, both: 7}'
	bprobe explain "p:$NESTS:{work,wrok}"
	assert_success
	assert_stderr_has "has no function 'wrok'"
}

@test "two specs that use one mark at one site get a warning, unless both only read it" {
	local place="p:$NESTS:open_span"' => mark m($tid)' read="p:$NESTS:work"' with m($tid)'
	bprobe explain "$place" "$read" "p:$NESTS:work"' since m( $tid )'
	assert_stderr_has 'in no set order'
	bprobe explain "$place" "$read" "$read" "r:$NESTS:work"' since m($tid)' "p:$NESTS:work"' since m(id)'
	assert_success
	refute_stderr_has 'in no set order'
}

@test "the time between hits takes with, and since says so" {
	trace "p:$NESTS:work"' with last($tid) => count(), hist(age(last)); mark last($tid)' -- "$NESTS" deep 3
	assert_json 'rows[0].values.hist | map(.count) | add' 3
	bprobe explain "p:$NESTS:work"' since last($tid) => mark last($tid)'
	assert_stderr_has 'use `with`'
}

@test "or takes the first spec that resolves, and maybe lets one go" {
	trace "p:$NESTS:absent" "or p:$NESTS:work => count()" "or p:$NESTS:open_span" "maybe p:$NESTS:missing" -- "$NESTS" deep 3
	assert_json counts '{work: 4}'
	bprobe explain "p:$NESTS:absent" "or p:$NESTS:missing"
	assert_failure 2
}

start_relay_for_release() {
	[ -x "$RELEASED" ] || skip 'the first release is built from the history, which this tree lacks'
	cp "$FIXTURES/relay" .
	start_puppet relay ./relay
}

@test "the first release's set goes on with its marks, and takes specs with the later clauses" {
	start_relay_for_release
	"${INSIDE[@]}" "$RELEASED" attach --pin s -p "${pid[relay]}" 'p:./relay:first round => mark lap($tid)' \
		'p:./relay:third since lap($tid) => sum(lap.round)'
	ask relay run 3
	must append s 'p:./relay:second lap.round with lap($tid) => print; count()'
	ask relay run 2
	drain s
	assert_json fields '[{round: 3}, {round: 4}]' 'rows | map({(.event): .values[]}) | add' '{third: 10, second: 2}'
	must detach s
}

@test "a filter is refused where the first release shared an accumulator that it should not have" {
	start_relay_for_release
	"${INSIDE[@]}" "$RELEASED" attach --pin s -p "${pid[relay]}" 'p:./relay:first => sum(round), u=sum(round:u64), max(colour)'
	refused 2 'signed and unsigned' filter s/first 'round > 1'
	must detach s/first
	must append s 'p:./relay:first => sum(round), u=sum(round:u64), max(colour)'
	must filter s/first 'round > 1'
	ask relay run 4
	drain s
	assert_json 'rows | map(.values | [.sum, .u])' '[[5, 5]]'
	must detach s
}

@test "a set that an earlier release made has no room to keep emptied keys of pushed marks, and keeps none" {
	local maker kept=()
	start_relay_for_release
	for maker in "$BPROBE" "$RELEASED"; do
		"${INSIDE[@]}" "$maker" attach --pin s -p "${pid[relay]}" --max-keys 2 'p:./relay:third => count()'
		must append s 'p:./relay:first => push lap(round)' 'p:./relay:second since lap(round) => count()'
		ask relay run 5
		drain s
		assert_json 'rows | map(.values.count)' '[5, 5]'
		kept+=("$(bpftool -j map dump pinned "$SETS/s/tops_0" | jq length)")
		must detach s
	done
	assert_equal "${kept[*]}" '5 0'
}

@test "a signed sum goes on through zero, also in a set that the first release made" {
	local maker total='total=sum(round % 7 - 3)'
	start_relay_for_release
	for maker in "$BPROBE" "$RELEASED"; do
		"${INSIDE[@]}" "$maker" attach --pin s -p "${pid[relay]}" "p:step ./relay:first => $total"
		ask relay run 2
		must append s "p:step ./relay:second => $total"
		drain s
		assert_json 'rows[0].values.total' -5
		ask relay run 1
		drain s
		assert_json 'rows[0].values.total' -7
		ask relay run 4
		drain s
		assert_json 'rows[0].values.total' 5 'summary[0].hits' 12
		must detach s
	done
}

# bats test_tags=slow
@test "a pinned set's hot rows add up at each read, also where the first release made its maps" {
	local maker earlier=0 spec='p:laps ./relay:first => count(), max(round), hist(round)'
	start_relay_for_release
	for maker in "$BPROBE" "$RELEASED"; do
		"${INSIDE[@]}" "$maker" attach --pin s -p "${pid[relay]}" "$spec"
		ask relay run 3000
		must append s "${spec/first/second}" 'p:./relay:third => count()'
		for total in 3000 6000; do
			ask relay run 3000
			drain s
			assert_json 'rows | map([.event, .values.count])' "[[\"laps\", 3000 + 2 * $total], [\"third\", $total]]" \
				'rows[0].values | [.max, (.hist | map(.count) | add)]' "[$earlier + 2999 + $total, 3000 + 2 * $total]"
		done
		run -1 "${INSIDE[@]}" "$RELEASED" read s
		assert_output --partial 'format version'
		must detach s
		earlier=9000
	done
}
