#!/usr/bin/env bats
# Probes that move to a cheaper instruction.
# shellcheck disable=SC2016,SC2154 # bprobe's variables; the helpers set the others
# bats file_tags=slow
load ../helpers/common

ENTRIES=$FIXTURES/entries

# same_when_exact MINIMUM SPEC COMMAND...: without randomised addresses, a run repeats exactly.
same_when_exact() {
	local way
	for way in moved exact; do
		# shellcheck disable=SC2046 # no word, or one
		setarch -R "$BPROBE" attach --json --no-inlines --buffer 64M -o events $([ $way = moved ] || echo --exact) \
			"$2" -- "${@:3}" >"$way.out" </dev/null
		jq -c 'if .type == "event" then [.event, .site, .fields] else .events | map(select(.hits > 0)) end' \
			events >"$way"
	done
	assert [ "$(wc -l <moved)" -gt "$1" ]
	diff moved exact | head
	cmp moved exact
	cmp moved.out exact.out
}

# bats test_tags=sanitized
@test "every function of the C library gives the same calls and arguments, moved or not" {
	local spec='p:libc:* %di %si %sp %ip $stack0'
	bprobe explain --json "$spec"
	assert_json 'map(select(.moved_to)) | length > 500' true
	same_when_exact 2000 "$spec" "$ENTRIES"
	same_when_exact 1000 "$spec" sed -n 's/\(a*\)/\1/p' "$ROOT/LICENSE"
}

@test "every function of a build with landing pads does too, with its stack" {
	local spec="p:$ENTRIES:*"' $params $ustack'
	bprobe explain --json "$spec"
	assert_json 'map(select(.moved_to).site) | index("factorial+0x0") >= 0' true
	same_when_exact 300 "$spec" "$ENTRIES"
}

@test "--exact, an offset, a register that changes and a loop each keep a probe where it is" {
	bprobe explain --json "p:$ENTRIES:"{factorial,'clears %di',halvings}
	assert_json 'map(has("moved_to"))' '[true, true, false]'
	for spec in factorial+0 'clears %si' 'clears %flags'; do
		bprobe explain --json "p:$ENTRIES:$spec"
		assert_json 'map(has("moved_to"))' '[false]'
	done
	bprobe explain --json --exact "p:$ENTRIES:factorial"
	assert_json 'map(has("moved_to"))' '[false]'
}

@test "so does a read that has the return address as a part, which a uretprobe could replace on the way" {
	local field
	for field in '+0(%sp):x64[2]' '-8($stack):x64[2]' '+4(%sp):u64' '+0(%sp):string' 'x=*(long *)(%sp + %di)'; do
		bprobe explain --json "p:$ENTRIES:factorial $field"
		assert_json 'map(has("moved_to"))' '[false]'
	done
	bprobe explain --json "p:$ENTRIES:factorial"' $stack0 +4(%sp):u32 +8(%sp):x64[2] +0($stack0):x8[2]'
	assert_json 'map(has("moved_to"))' '[true]'
}

@test "a USDT site's long nop is used only where the kernel spares the red zone" {
	local is_safe
	is_safe=$("$PYTHON" -c 'import ctypes, errno
ctypes.CDLL(None, use_errno=True).syscall(336)
print(str(ctypes.get_errno() == errno.EPROTO).lower())')
	bprobe explain --json "usdt:$ENTRIES:entries:marked"
	assert_json 'map(has("moved_to"))' "[$is_safe]"
	trace -o events "usdt:$ENTRIES:entries:marked"' n=$arg1' -- "$ENTRIES"
	output=$(<events)
	assert_json 'fields | map(.n)' '[range(40)]'
}

@test "many single probes show their progress on a terminal, and nowhere else" {
	local command=("$BPROBE" attach --via uprobe 'p:libc:sig[a-r]*' 'p:libc:sigs*' 'p:libc:sigw*' -- true)
	run script -qec "${command[*]@Q}" /dev/null
	assert_output --partial 'removing probes, '
	run "${command[@]}"
	refute_output --partial 'removing probes, '
}

@test "a probe stays if its new place can be reached another way, or its stack could not be unwound" {
	bprobe explain --json "p:$ENTRIES:"{by_symbol,by_address,by_jump,without_rules}
	assert_json 'map(has("moved_to"))' '[range(4) | false]'
}

@test "a probe does not move past another site of the run" {
	bprobe explain --json "p:$ENTRIES:outer"
	assert_json 'map(has("moved_to"))' '[true]'
	bprobe explain --json "p:$ENTRIES:"{outer,inner} "p:$ENTRIES:clears" "r:$ENTRIES:clears"' $arg2'
	assert_json 'map(has("moved_to"))' '[range(4) | false]'
}

GUARDED=$FIXTURES/exits/guarded
ALL_GUARDED='{kept,nested,inverted,narrowed,computed,bypassed,looping,smashed}'

# assert_moved_exits FUNCTIONS ARG...
assert_moved_exits() {
	bprobe explain --json --no-inlines --via ret "${@:2}"
	assert_json 'map(select(.moved_exits).function) | sort | join(" ")' "\"$1\""
}

# bats test_tags=sanitized
@test "a return that is probed at its stack check has the result that the program got, and its caller" {
	for program in "$GUARDED"{,-Os,-clang}; do
		assert_moved_exits 'inverted kept narrowed nested smashed' "r:$program:$ALL_GUARDED"' $retval'
		"$BPROBE" attach --json --no-inlines --via ret -o events "r:$program:$ALL_GUARDED"' $retval:s64' -- "$program" >printed
		jq -r 'select(.type == "event") | "\(.event | rtrimstr("__return")) \(.fields.ret)"' events | diff printed -
		same_when_exact 30 "r:$program:$ALL_GUARDED"' $arg1 $retval $caller %sp %ip $stack0' "$program"
	done
}

@test "a call whose stack check fails gives no event" {
	bprobe attach --json --via ret "r:$GUARDED:smashed"' $retval:s64' -o events -- "$GUARDED" smash
	assert_stderr_has 'stack smashing detected'
	assert_equal "$(jq -sc 'map(.fields.ret // empty)' events)" '[0]'
}

@test "a return stays where it is for --exact, a stack, a register that changes, or a probe on the way" {
	assert_moved_exits 'computed narrowed' "r:$GUARDED:"{computed,narrowed}' $latency'
	assert_moved_exits '' --exact "r:$GUARDED:narrowed"
	assert_moved_exits '' "r:$GUARDED:narrowed"' $ustack'
	assert_moved_exits '' "r:$GUARDED:narrowed %bx"
	assert_moved_exits '' "r:$GUARDED:narrowed" "p:$GUARDED:narrowed+12"
	assert_moved_exits '' "r:$GUARDED:computed"{,' $retval'}
}

@test "every function of the C library gives the same returns, moved or not" {
	local spec='r:libc:* %ax %sp %ip'
	bprobe explain --json --no-inlines "$spec"
	assert_json 'map(select(.moved_exits)) | length > 300' true
	same_when_exact 1000 "$spec" sed -n 's/\(a*\)/\1/p' "$ROOT/LICENSE"
}
