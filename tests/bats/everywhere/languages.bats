#!/usr/bin/env bats
# Return probes on programs that move, switch or unwind their stacks. All of them have to survive.
# shellcheck disable=SC2016,SC2154 # bprobe's variables; the helpers set the others
# bats file_tags=old_kernel
load ../helpers/common

# bats test_tags=host_kernel,slow
@test "a Go server is timed by goroutine, and a call that grows its stack counts once" {
	local goroutines=${BPROBE_VM:+10}
	goroutines=${goroutines:-100}
	# The guest has no address until its loopback device is up.
	[ -z "${BPROBE_VM:-}" ] || ip link set lo up
	start_puppet server "$SERVICES/server"
	start_bprobe tracer --json -p "${pid[server]}" \
		'r:serve server:main.(*Server).Serve => count(), min($latency) by path, s.name, $retval' \
		'p:down server:main.descend => count()' \
		'r:up server:main.descend if $retval == level => count(), min($latency)'
	ask server get 20
	ask server deep "$goroutines"
	dismiss server
	finish tracer
	assert_success
	assert_json 'rows | map(select(.event == "serve") | [.keys[], .values.count, .values.min >= 2e6]) | sort' \
		'[["/page/0", "front", 7, 10, true], ["/page/1", "front", 7, 10, true]]' \
		'rows[2:] | map(.values.count)' "[$((201 * goroutines)), $((201 * goroutines))]" \
		'rows[3].values.min >= 2e7' true 'summary | map(.lost[]) | unique' '[0]'
}

# bats test_tags=host_kernel
@test "a C++ program throws through a timed function, and through the C library" {
	trace "r:$SERVICES/classes:timed"' number $retval $latency' "p:$SERVICES/classes:timed" r:libc:qsort \
		-- "$SERVICES/classes"
	assert_json counts '{timed__return: 75, timed: 100, qsort__return: 0}' \
		'events | map(select(.event == "timed__return").fields | .number == .ret and .latency > 0) | all' true
}

@test "a Rust program panics through a timed function" {
	trace "r:$SERVICES/shapes:shapes::timed"' => count(), sum($retval), max($latency)' -- "$SERVICES/shapes"
	assert_json 'rows[0].values | [.count, .sum]' '[75, 3750]'
}

@test "a fibre that ends on another thread returns once, and an empty function does too" {
	trace "r:$SERVICES/fibres:pause_in"' number $retval' -- "$SERVICES/fibres"
	assert_json fields '[range(9; -1; -1) | {number: ., ret: (3 * .)}]'
	trace --via ret "r:$SERVICES/fibres:is_empty"' $arg1' -- "$SERVICES/fibres"
	assert_json 'summary[0].hits' 1
}
