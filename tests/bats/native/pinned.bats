#!/usr/bin/env bats
# What can go wrong around a pinned set.
# shellcheck disable=SC2016,SC2154 # bprobe's variables; the helpers set the others

load ../helpers/common
load ../helpers/pinned

@test "a change that fails leaves the old state" {
	pin_relay s 'p:step ./relay:first round if round == 1'
	refused 2 'rond' filter s/step 'rond > 1'
	refused 2 'expected' filter s/step 'round >'
	refused 2 "did you mean 'step'" disable s/stop
	refused 2 'must agree' append s 'p:step ./relay:second word'
	refused 2 'this very probe' append s 'p:step ./relay:first round if round == 1'
	refused 2 'already' attach --pin s -p "${pid[relay]}" 'p:./relay:third'
	refused 2 'cannot be the name' attach --pin ../s -p "${pid[relay]}" 'p:./relay:third'
	refused 2 'no pinned set' read t
	ask relay run 3
	drain s
	assert_json fields '[{round: 1}]' 'summary | map(.sites)' '[1]'
}

@test "specs that differ only inside quotes are appended, and a detached event leaves no second series" {
	pin_relay s 'p:step ./relay:first if $comm != "a b#1" => count()' p:./relay:third
	must append s 'p:step ./relay:first if $comm != "ab#1" => count()'
	must append s 'p:step ./relay:first if $comm != "a b#2" => count()'
	refused 2 'this very probe' append s 'p:step ./relay:first if $comm!="a b#2"  =>count() # again'
	must detach s/third
	must append s 'p:./relay:third'
	ask relay run 1
	must read --format prometheus s
	assert_output --partial 'bprobe_step_count_total{event="step"} 3'
	assert_equal "$(grep -c '^bprobe_lost_total{event="third",cause="ring"}' <<<"$output")" 1
}

@test "a filter is resolved from any directory, and an empty one passes all" {
	pin_relay s 'p:step ./relay:first round if round < 0'
	"${INSIDE[@]}" env -C / "$BPROBE" filter s/step 'colour == BLUE'
	ask relay run 3
	must filter s/step ''
	ask relay run 1
	drain s
	assert_json 'fields | map(.round)' '[2, 3]'
}

@test "one event is detached, and its name is free again" {
	pin_relay s 'p:a ./relay:first => count()' 'p:b ./relay:second => count()'
	ask relay run 2
	must detach s/a
	links=("$SETS"/s/link_*)
	assert_equal "${#links[@]}" 1
	must append s 'p:a ./relay:third => sum(round)'
	ask relay run 2
	must read --json s
	assert_json 'rows | map([.event, .values])' '[["b", {count: 4}], ["a", {sum: 5}]]'
}

@test "an appended spec takes the marks that the set places" {
	pin_relay s 'p:./relay:first word:string => mark lap($tid)'
	must append s 'p:./relay:third lap.word since lap($tid)'
	ask relay run 2
	drain s
	assert_json 'fields | map(.[])' '["even", "odd"]'
}

@test "an unknown version is refused, and can be detached" {
	pin_relay s 'p:./relay:first'
	bpftool map update pinned "$SETS/s/version" key 0 0 0 0 value 99 0 0 0
	refused 1 'format version 99' read s
	refused 1 'format version 99' disable s
	refused 0 'format version 99' status
	must detach s
	[ ! -e "$SETS" ]
}

@test "commands at once all take effect" {
	pin_relay s 'p:step ./relay:first => count()'
	for name in second third; do
		start "$name" "${INSIDE[@]}" "$BPROBE" append s "p:step ./relay:$name => count()"
		start "$name-filter" "${INSIDE[@]}" "$BPROBE" filter s/step 'round < 5'
	done
	for name in {second,third}{,-filter}; do
		finish "$name"
		assert_success
	done
	ask relay run 9
	must read --json s
	assert_json 'rows[0].values.count' 15 'summary[0] | [.sites, .hits]' '[3, 27]'
}

# bats test_tags=slow
@test "whenever a command is killed, the set stays whole or can be removed" {
	pin_relay s 'p:step ./relay:first => count()'
	for delay in 0.005 0.02 0.05 0.1 0.2; do
		"${INSIDE[@]}" timeout -s KILL "$delay" "$BPROBE" append s 'p:step ./relay:second => count()' || true
		"${INSIDE[@]}" timeout -s KILL "$delay" "$BPROBE" attach --pin t -p "${pid[relay]}" 'p:./relay:third' || true
		on_set detach t
		[ ! -e "$SETS/t" ]
	done
	on_set append s 'p:step ./relay:second => count()'
	ask relay run 5
	must read --json s
	assert_json 'rows[0].values.count' 10
}

@test "a set that was left half made says so, and is removed" {
	pin_relay s 'p:./relay:first'
	rm "$SETS"/s/description_*
	refused 1 'incomplete' read s
	must detach s
	[ ! -e "$SETS" ]
}

@test "only root can read a set" {
	pin_relay s 'p:./relay:first'
	run -1 "${INSIDE[@]}" setpriv --reuid 65534 --clear-groups /proc/self/fd/9 read s 9<"$BPROBE"
	assert_output --partial 'no permission'
	assert_equal "$(stat -c %a "$SETS" "$SETS/s")" $'700\n700'
}

@test "a read whose output fails leaves the events in the set" {
	pin_relay s 'p:./relay:first round'
	ask relay run 3000
	refused 1 'No space left' read -d 1ms -o /dev/full s
	refute_stderr_has lost
	drain s
	assert_json 'fields | map(.round)' '[range(3000)]' 'summary[0] | .hits, .delivered, .unread' '3000, 3000, 0'
}

start_padded_relay() {
	cp "$FIXTURES/relay-padded" relay
	start_puppet relay ./relay
}

address_in_relay() { nm relay | awk -v name="$1" '$3 == name { print "0x" $1 }'; }

# breakpoint_in FUNCTION: how far into the running relay's function it is.
breakpoint_in() {
	local address bytes
	address=$(address_in_relay "$1")
	bytes=$(dd "if=/proc/${pid[relay]}/mem" bs=1 skip=$((address)) count=5 status=none | od -An -tx1)
	bytes=${bytes%%cc*}
	echo $((${#bytes} / 3))
}

@test "a probe that only aggregates moves past a landing pad, and a later filter sees the entry's registers" {
	local entry
	start_padded_relay
	entry=$(address_in_relay first)
	must attach --pin s -p "${pid[relay]}" 'p:./relay:first => sum($arg1)' 'p:./relay:second $arg1' \
		'p:./relay:third with lap($tid) => count()' 'p:./relay:wait_here => mark lap($tid)'
	assert_equal "$(for name in first second third wait_here; do breakpoint_in "$name"; done | xargs)" '4 0 0 0'
	ask relay run 3
	must filter s/first "%ip == $entry && %di > 3 && %sp % 16 == 8"
	ask relay run 3
	drain s
	assert_json 'rows[0].values.sum' '0 + 1 + 2 + 4 + 5'
}

@test "a moved probe is still known as moved after other specs have joined it, at its place or on its way" {
	local entry
	start_padded_relay
	entry=$(address_in_relay first)
	must attach --pin s -p "${pid[relay]}" 'p:./relay:first => count()'
	for spec in 'p:beside ./relay:first $arg1' 'p:within ./relay:first+4' 'p:./relay:second'; do
		must append s "$spec"
	done
	must filter s/first "%ip == $entry"
	ask relay run 3
	drain s
	assert_json 'rows[0].values.count' 3
}

@test "a set's --exact holds for what is appended" {
	start_padded_relay
	must attach --pin s -p "${pid[relay]}" --exact 'p:./relay:first => count()'
	must append s 'p:./relay:second => count()'
	assert_equal "$(breakpoint_in first) $(breakpoint_in second)" '0 0'
}

@test "nothing moves in a set of the first release, which did not store --exact" {
	local released=$FIXTURES/released/build/bprobe
	[ -x "$released" ] || skip 'the first release is built from the history, which this tree lacks'
	start_padded_relay
	"${INSIDE[@]}" "$released" attach --pin s -p "${pid[relay]}" --exact 'p:./relay:first => count()'
	must append s 'p:./relay:second => count()'
	assert_equal "$(breakpoint_in first) $(breakpoint_in second)" '0 0'
}

@test "a filter that reads across the return address warns at a moved probe, and keeps a later site in place" {
	start_padded_relay
	must attach --pin s -p "${pid[relay]}" 'p:step ./relay:first => count()'
	must filter s/step '$stack0 != 0'
	assert_equal "$stderr" ''
	must filter s/step '(+4(%sp):u64) != 0'
	assert_stderr_has 'across the return address'
	must append s 'p:step ./relay:second => count()' 'p:./relay:third => count()'
	assert_equal "$(for name in first second third; do breakpoint_in "$name"; done | xargs)" '4 0 4'
}

@test "a moved probe has the true return address, though a uretprobe at the entry has replaced it" {
	local caller
	start_padded_relay
	must attach --pin s -p "${pid[relay]}" 'p:./relay:first => count() by all=$stack0:u64, part=+2(%sp):u16'
	ask relay run 1
	drain s
	caller=$(jq 'select(.keys).keys.all' <<<"$output")
	start_bprobe other -p "${pid[relay]}" --exact --via uretprobe 'r:./relay:first $retval'
	ask relay run 2
	must filter s/first "\$stack0 == $caller"
	ask relay run 4
	drain s
	assert_json 'rows | map([.keys.all, .keys.part, .values.count])' "[[$caller, $((caller >> 16)), 7]]"
	stop other
	assert_equal "${#lines[@]}" 6
}
