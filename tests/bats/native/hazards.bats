#!/usr/bin/env bats
# shellcheck disable=SC2016 # specs are full of dollars
load ../helpers/common

AWKWARD=$FIXTURES/awkward_calls

line_of() {
	local found
	found=$(grep -n "$1" "$ROOT/tests/fixtures/questions/awkward_calls.c")
	echo "$AWKWARD:awkward_calls.c:${found%%:*}"
}

# bats test_tags=arm64
@test "a function that uses its return address gets no return probe, and the program is unharmed" {
	bprobe attach r:libc:_setjmp -- "$AWKWARD"
	assert_failure 2
	assert_stderr_has 'uses its own return address'
	bprobe attach -o events 'r:libc:_se[t]*' 'r:libc:dl[se]*' -- "$AWKWARD"
	assert_success
	assert_output '4 1'
	assert_stderr_has '_setjmp uses its own return address'
	assert grep -q dlsym__return events
}

@test "a loop that starts at the first instruction is announced" {
	bprobe explain "p:$AWKWARD:spin"
	assert_stderr_has 'spin jumps back to the first instruction'
	bprobe explain "p:$AWKWARD:leaf"
	refute_stderr_has 'jumps back'
}

# bats test_tags=arm64
@test "a stack has the direct caller where the function has no frame" {
	local second_instruction=1
	! on_arm64 || second_instruction=4
	trace -o events "p:$(line_of 'in the leaf')"' $ustack' "p:$AWKWARD:middle+$second_instruction"' $ustack' -- "$AWKWARD"
	output=$(<events)
	assert_json 'fields | map(.ustack | map(split("+")[0]) | .[:index("main") + 1])' '[["middle", "main"], ["leaf", "middle", "main"]]'
}

# bats test_tags=arm64
@test "values that the debug information misplaces are right or unavailable" {
	trace -o events "p:$AWKWARD:wide before value after" "p:$(line_of 'in the block') number" 'p:libc:printf n=@optind:s32' -- "$AWKWARD"
	output=$(<events)
	assert_json 'fields[0]' '{before: 5, value: 6, after: 8}' 'fields[1].number // 77' 77 'fields[2].n' 1000
}

@test "a function that the program imports is looked for in the C library" {
	bprobe explain "p:$AWKWARD:printf"
	assert_failure 2
	assert_stderr_has "did you mean 'libc:printf'?"
}

# bats test_tags=slow
@test "a function that is inlined into aligned or unrolled loops counts once a call" {
	local build
	for build in 'gcc -O2' 'gcc -O3' 'clang -O1' 'clang -O2'; do
		$build -g -o unrolled "$ROOT/tests/fixtures/questions/unrolled.c"
		trace 'p:./unrolled:add => count() by second' -- ./unrolled
		assert_json 'rows | map([.keys.second, .values.count]) | sort' '[[100, 10], [200, 10], [300, 10]]'
	done
}

# bats test_tags=arm64
@test "a struct whose address comes on the stack is not taken for that slot" {
	local program=$FIXTURES/source/indirect line
	line=$(grep -n 'in the body' "$ROOT/tests/fixtures/source/indirect.c")
	trace "p:$program:past_registers large" "p:$program:indirect.c:${line%%:*} large" -- "$program"
	assert_json 'fields | map(.large | map(.))' '[[11, 12, 13], [11, 12, 13]]'
	trace -o events "p:$program-rust:indirect::past_registers first=large.first" -- "$program-rust"
	output=$(<events)
	assert_json 'fields | map(.first // 11)' '[11]'
	! on_arm64 || assert_json 'fields[0].first' 11
}

# bats test_tags=arm64
@test "a parameter is right after a struct that only looks like floats, and after a complex integer" {
	trace "p:$FIXTURES/source/indirect:with_* first last" -- "$FIXTURES/source/indirect"
	assert_json 'fields[0, 2]' '{first: 1, last: 2}, {first: 1, last: 2}' 'fields[1] | .first // 1, .last // 2' '1, 2'
}

# bats test_tags=arm64
@test "a Go stack names the function that faulted, and says so if that one's caller is missing" {
	local program=$FIXTURES/source/faulty
	trace "p:$program:runtime.gopanic"' $ustack' "p:$program:runtime.sigpanic"' $caller' -- "$program"
	assert_json 'fields | map(.caller | values)' '["main.frameless", "main.framed"]' \
		'events | map(select(.fields.ustack) | [(.fields.ustack | names | .[index("runtime.sigpanic") + 1]), .truncated])' \
		'[["main.frameless", ["ustack"]], ["main.framed", null]]'
}
