#!/usr/bin/env bats
# User stacks of code without frame pointers.
# shellcheck disable=SC2016,SC2154 # bprobe's variables; the helpers set the others
load ../helpers/common

FRAMES=$SERVICES/frames

@test "a stack has every frame, inlined ones too, and no trampoline" {
	trace 'p:libc:malloc if $arg1 == 777 => count(), sum($arg1) by $ustack' "r:$FRAMES:a => count()" -- "$FRAMES" malloc 200
	assert_json 'rows[0] | [.values[], (.keys.ustack | names | .[1:5], last), .truncated]' \
		'[200, 155400, ["folded_in", "b", "a", "main"], "_start", null]' \
		'summary[0].delivered, accounted[1]' '200, 200'
}

@test "a stack that is longer than its copy says so" {
	trace "p:$FRAMES:leaf"' $ustack' -- "$FRAMES" large
	assert_json 'events[0] | [(.fields.ustack | names), .truncated]' '[["leaf", "under_large_frame"], ["ustack"]]'
}
