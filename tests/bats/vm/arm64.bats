#!/usr/bin/env bats
# What is particular to arm64.
# shellcheck disable=SC2016,SC2154 # bprobe's variables; the helpers set the others
# bats file_tags=host_kernel
load ../helpers/common
load ../helpers/tracefs

on_arm64 || setup() { skip 'this is for arm64'; }

HARM=$FIXTURES/harm
PLACES=$FIXTURES/arm64/places

# bats test_tags=arm64
@test "arm64: results and arguments in memory, floats that skip the integer registers, and the stack" {
	trace "p:$PLACES:enlarge first given last a=%x0:s64 b=%w2:s32" "r:$PLACES:enlarge"' $retval' \
		"p:$PLACES:spread first mixed a b c on_stack:u8 next" -- "$PLACES"
	assert_json 'fields[] | [.[]]' '[1, {words: [10, 20, 30]}, 3, 1, 3], [{words: [1, 30, 3]}], [-4, {share: 0.5, count: 6}, 7, 8, 9, 10, -11]'
}

# bats test_tags=arm64
@test "arm64: a function that starts with nops for patching is one site, and has its parameters" {
	trace "p:$PLACES:patchable number" "r:$PLACES:patchable number"' $retval' -- "$PLACES"
	assert_json 'fields, (summary | map(.sites))' '[{number: 35}, {number: 35, ret: 42}], [1, 1]'
}

# bats test_tags=arm64
@test "arm64: each thread has its own variables and errno" {
	trace "p:$PLACES:shows_own own_number"' $errno' -- "$PLACES"
	assert_json 'fields | map([.[]])' '[[8, 9], [9, 9]]'
}

# bats test_tags=arm64
@test "arm64: so has the first thread before the kernel has saved its pointer, in a static program and in a late library" {
	trace "p:$FIXTURES/arm64/sleeper-static:visit depth"' $errno' -- "$FIXTURES/arm64/sleeper-static"
	assert_json 'fields | map([.[]])' '[[10, 1], [20, 2]]'
	local library=$FIXTURES/contents/locals.so room
	for room in 512 0; do
		GLIBC_TUNABLES=glibc.rtld.optional_static_tls=$room \
			trace "p:$library:library_visit library_depth"' $errno' -- "$FIXTURES/contents/locals" "$library"
		assert_json 'fields | map([.[]])' '[[10, 1], [20, 2], [30, 3]]'
	done
}

@test "arm64: with musl, the first thread has them once it has slept, and never wrong ones" {
	trace "p:$FIXTURES/arm64/sleeper-musl:visit depth"' $errno' -- "$FIXTURES/arm64/sleeper-musl"
	assert_json 'fields | map([.[]]) | IN(.[0]; [10, 1], [null, null]), .[1]' 'true, [20, 2]'
}

# bats test_tags=arm64
@test "arm64: a watchpoint that meets a loop of exclusives is removed, in scope or not, and the loop ends" {
	trace "watch:$PLACES:watched"' $value if $value' -- "$PLACES" exclusive
	assert_json 'fields, summary[0].stopped' '[{value: 5}], "exclusive"'
	assert_stderr_has 'watched: removed its watchpoint'
	trace --comm nobody "watch:$PLACES:watched:rw" -- "$PLACES" exclusive
	assert_json 'summary[0] | .hits, .stopped' '0, "exclusive"'
	refute_stderr_has 'no hits'
}

@test "arm64: a store that only overlaps a watched word shows no value, and neighbours get a warning" {
	trace "watch:$PLACES:pair[0]"' $value if $func == "overlaps"' -- "$PLACES"
	assert_json 'fields | map(.value)' '[1, null, null, null]'
	refute_stderr_has 'only one of them'
	trace "watch:$PLACES:pair[0]" "watch:$PLACES:pair[1]" -- "$PLACES"
	assert_stderr_has 'the kernel reports only one of them'
}

@test "arm64: a char has no sign, and a program for x86-64 is refused" {
	trace "p:$PLACES:spread"' below=((char)first < 0)' -- "$PLACES"
	assert_json fields '[{below: 0}]'
	bprobe explain "p:$BUILD/close_loops:main"
	assert_failure 2
	assert_stderr_has 'is not a 64-bit Arm program'
}

@test "arm64: a kernel function's caller is right beside its own return probe, and never the caller's caller" {
	trace --via kprobe 'p:vfs_write $kstack if count == 77' 'p:inside vfs_write+12 $caller if %x2 == 77' 'r:vfs_write => count()' \
		-- dd if=/dev/zero of=/dev/null bs=77 count=1 status=none
	assert_json 'fields[0].kstack | names[:3]' '["vfs_write", "ksys_write", "__arm64_sys_write"]' 'fields[1]' '{caller: null}'
}

@test "arm64: a variable that the kernel does not list is shown by its address" {
	local name='0xffff[0-9a-f]+'
	! lists_variables || name='zero_fops\+'
	bprobe attach 'p:vfs_read op=file->f_op:symbol if count == 77' -- dd if=/dev/zero of=/dev/null bs=77 count=1 status=none
	assert_output --regexp "op=$name"
}

@test "arm64: the stacks under nested return probes have their real callers" {
	local frames=$SERVICES/frames
	trace --via uretprobe "r:$frames:"{main,a,b}' => count()' 'p:libc:malloc $ustack if $arg1 == 777' -- "$frames" malloc 200
	assert_json 'fields | length, (map(.ustack | names | [.[1:5], last]) | unique)' '200, [[["folded_in", "b", "a", "main"], "_start"]]'
	trace --via kprobe 'r:'{ksys_write,vfs_write}' $kstack if $arg3 == 77' 'p:write_null $kstack if count == 77' \
		-- dd if=/dev/zero of=/dev/null bs=77 count=1 status=none
	assert_json 'fields | map(.kstack | names | .[:index("__arm64_sys_write")])' '[["write_null", "vfs_write", "ksys_write"], ["ksys_write"], []]'
}

# bats test_tags=arm64
@test "arm64: where tracefs takes a uprobe and never fires it, bprobe refuses" {
	local name
	for name in by_{literal,exclusive,msr,yield} shows_own; do
		echo "p:silent/$name $PLACES:$(file_offset "$PLACES" "$name")" >>"$TRACEFS/uprobe_events"
	done
	echo 1 >"$TRACEFS/events/silent/enable"
	"$PLACES"
	echo 0 >"$TRACEFS/events/silent/enable"
	assert_equal "$(grep -oE '(by_|shows_)[a-z]+:' "$TRACEFS/trace" | sort -u)" shows_own:
	for name in by_{literal,exclusive,msr,yield}; do
		bprobe explain "p:$PLACES:$name"
		assert_failure 2
		assert_stderr_has 'cannot probe this kind of instruction'
	done
}

# bats test_tags=arm64
@test "arm64: a probe inside a loop of exclusives is refused, since it would never end" {
	local place
	for place in by_exclusive+4 rotated+16; do
		bprobe explain "p:$PLACES:$place"
		assert_failure 2
		assert_stderr_has 'exclusive load and its store'
	done
}

# bats test_tags=arm64
@test "arm64: a function that reads the link register gets no uretprobe, and one that only saves it does" {
	bprobe explain --json "r:$HARM/plain:"{tick,calls_leaf,sees_caller} -- "$HARM/plain"
	assert_json 'map(.mechanism)' '["uretprobe", "uretprobe", "ret"]'
	bprobe explain --json "r:$PLACES:sees_caller" -- "$PLACES"
	assert_json '.[0].reason | test("return address")' true
}

# bats test_tags=arm64
@test "arm64: a graph pairs each return with its call" {
	bprobe graph --json "$PLACES:main" --calls factorial -- "$PLACES"
	assert_success
	assert_equal "$(grep -o '"function":"factorial"' <<<"$output" | wc -l)" 35
	assert_output --partial '"cut_short":false'
}

# bats test_tags=arm64
@test "arm64: entries give the same calls, registers and callers, moved or not" {
	local way specs=("p:$PLACES:"{factorial,main} 'p:libc:__*printf*' 'p:libc:pthread_[cj][ro]*')
	specs=("${specs[@]/%/ %x0 %x1 %sp %pc \$stack0 \$ustack}")
	bprobe explain --json --no-inlines "${specs[@]}"
	assert_json 'map(select(.moved_to)) | length > 5' true
	for way in moved exact; do
		# shellcheck disable=SC2046 # no word, or one
		trace --no-inlines $([ $way = moved ] || echo --exact) "${specs[@]}" -- "$PLACES"
		json 'events[] | [.event, .site, .fields]' >"$way"
	done
	assert [ "$(grep -c '"factorial+0x0"' moved)" = 35 ]
	diff moved exact
}

# bats test_tags=arm64
@test "arm64: a moved probe has the true link register, though a uretprobe at the entry has replaced it" {
	local spec="p:$PLACES:by_branch %x30:symbol"
	bprobe explain --json "$spec"
	assert_json 'map(has("moved_to"))' '[true]'
	start_bprobe other --json --exact --via uretprobe "r:$PLACES:by_branch"' $retval:s64'
	trace "$spec" -- "$PLACES"
	assert_json 'fields | map(.[] | startswith("main+"))' '[true]'
	stop other
	assert_json 'fields' '[{ret: 1}]'
}

# Clang's own descriptions of lines and inlined copies are wrong more often than so few seeds allow.
@test "arm64: random programs have no wrong argument or result, and under gcc no wrong value that gdb gets right" {
	local random
	random=$(realpath "$FIXTURES/arm64/random")
	run xargs -d '\n' "$PYTHON" -B "$ROOT/tests/fixtures/source/generated_values.py" "$BPROBE" "$random" <"$random/builds"
	echo "# ${lines[-1]}" >&3
	assert_line --regexp '^all: .* entry [0-9]{4}/0/.* result [0-9]{3}/0/'
	refute_line --regexp '^random.*gcc.*: Error'
}
