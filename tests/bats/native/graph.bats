#!/usr/bin/env bats
# Call graphs of a program.
# shellcheck disable=SC2016 # bprobe's variables

load ../helpers/common

CALLS=$FIXTURES/calls
TREES='def shape: [.function, .ret, (.calls[] | shape)]; map(select(.type == "graph"))'

# bats test_tags=arm64
@test "each call of the root gives a tree, and one with a lost return says so" {
	bprobe graph --json "$CALLS:trunk" --calls 'lea*' --calls branch -- "$CALLS"
	assert_success
	assert_json "$TREES | .[0] | shape" '["trunk", 1, ["branch", null, ["leaf", 10]], ["leaf", 0]]' \
		"$TREES | map(.cut_short)" '[false, false, true]' \
		"$TREES | .[2].calls | map([.function, .return_lost])" '[["branch", true], ["leaf", null]]' \
		"$TREES | .[0] | .duration_ns > (.calls | map(.duration_ns) | add)" true
}

# bats test_tags=slow,arm64
@test "if keeps the failing tree, which has the direct callees by default" {
	bprobe graph "$CALLS:trunk if \$retval < 0" -- "$CALLS"
	assert_success
	assert_equal "$(sed -n 's/.* us  //p' <<<"$output")" \
		$'trunk() = -2\n  branch()\n    leaf() = 20\n  leaf() = 0'
}

@test "the direct callees include those on a path that the compiler moved out" {
	nm "$CALLS" | grep -q 'careful\.cold' || skip 'this compiler keeps the function whole'
	bprobe graph --json "$CALLS:careful" -- "$CALLS"
	assert_success
	assert_json "$TREES | .[0] | shape" '["careful", -14, ["complain", -7]]'
}

@test "-n counts trees, and perfetto gets a slice for each call" {
	bprobe graph -n 1 --format perfetto "$CALLS:trunk" -- "$CALLS"
	assert_success
	assert_json '.[0].traceEvents | map(.name + .ph)' '["trunkX", "branchX", "leafX", "leafX"]'
}
