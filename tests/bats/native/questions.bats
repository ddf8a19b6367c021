#!/usr/bin/env bats
# shellcheck disable=SC2016 # specs are full of dollars
# bats file_tags=slow
load ../helpers/common

WORKLOAD=$FIXTURES/workload
KEYED=p:$WORKLOAD:keyed

@test "no update is lost when 64 threads preempt each other on one row" {
	trace "$KEYED"' => count(), max(value), min(value), p50(value) by name:string' -- "$WORKLOAD" crowd 10000
	assert_json 'rows | map(.values | [.count, .min, .max]) | sort' '[[320000, 0, 9998], [320000, 1, 9999]]' \
		'summary[0] | [.hits, .lost.table]' '[640000, 0]'
}

@test "a full table is counted, and the message names --max-keys" {
	trace --max-keys 1000 "$KEYED"' => count() by key' -- "$WORKLOAD" keys 100000
	assert_json 'rows | length' 1000 'summary[0] | [.hits, .delivered, .lost.table]' '[100000, 1000, 99000]'
	assert_stderr_has 'lost 99000 of 100000'
	assert_stderr_has --max-keys
}

@test "100,000 keys fit when asked for, and --top keeps the largest" {
	trace --max-keys 200K --top 2 "$KEYED"' => sum(value) by key' -- "$WORKLOAD" keys 100000
	assert_json 'rows | map(.keys.key)' '[99999, 99998]' 'summary[0] | [.delivered, .lost.table]' '[100000, 0]'
}

@test "an unreadable value fails a test, is skipped by a sum, shows as a key, and is counted" {
	trace "p:test $WORKLOAD:keyed"' if name != "other" => count()' \
		"p:sum $WORKLOAD:keyed"' => count(), sum(name[0])' \
		"p:key $WORKLOAD:keyed"' => count() by name:string' -- "$WORKLOAD" keys 70
	assert_json 'rows | map(.values)' '[{count: 60}, {count: 70, sum: (60 * 102)}, {count: 60}, {count: 10}]' \
		'rows[3] | [.keys, .errors]' '[{name: null}, {name: "fault"}]' \
		'summary | map([.filtered, .unknown])' '[[10, 10], [0, 10], [0, 10]]'
}

@test "a negative int result needs no cast, in a filter or as a key" {
	trace "r:$WORKLOAD:alternate"' $retval e=$retval:errno $failed if $retval < 0' \
		"r:keys $WORKLOAD:alternate"' => count() by $retval' -- "$WORKLOAD" results 10
	assert_json fields '[range(5) | {ret: -11, e: "-EAGAIN", failed: 1}]' \
		'rows | map([.keys.ret, .values.count]) | sort' '[[-11, 5], [5, 5]]'
}

@test "enum constants work in tests and name the keys" {
	trace "p:$WORKLOAD:mixed"' if colour != RED => count() by colour, n=%r9:enum(colour)' -- "$WORKLOAD" random 8
	assert_json 'rows | map([.keys.colour, .keys.n, .values.count])' '[["GREEN", "GREEN", 3], ["BLUE", "BLUE", 2]]'
}

@test "long text comes whole on request and flagged otherwise; a length gives just those bytes" {
	local spec="p:$WORKLOAD:buffer"' text=$arg1:string($arg2) raw=$arg1:bytes[$arg2]'
	trace --max-string 8K "$spec" -- "$WORKLOAD" buffers
	assert_json 'fields[0].text' '"q" * 6000' 'fields[1:]' '[{text: "xxxxx", raw: "7878787878"}, {text: "", raw: ""}]' \
		'events | map(.truncated)' '[null, null, null]'
	trace "$spec" -- "$WORKLOAD" buffers
	assert_json 'events[0] | [(.fields.text | length), .truncated]' '[4096, ["text", "raw"]]'
}

@test "addresses, devices, system calls and argument lists print as what they are" {
	trace "p:$WORKLOAD:shapes"' a=$arg1:ip4 b=$arg2:ip6 c=$arg3:dev d=$arg4:argv e=$arg5:syscall f=$arg6:be16 if a == "127.0.0.1" && f == 80' \
		-- "$WORKLOAD" buffers
	assert_json fields '[{a: "127.0.0.1", b: "::1", c: "8:3", d: ["ls", "-l", ""], e: "openat", f: 80}]'
}

@test "a stack has 512 frames, or by frame pointers the kernel's limit, and says when it goes on" {
	local limit
	limit=$(</proc/sys/kernel/perf_event_max_stack)
	trace "$KEYED"' $ustack' -- "$WORKLOAD" stack 600
	assert_json 'events[0] | [(.fields.ustack | length), .truncated]' '[512, ["ustack"]]'
	trace --unwind fp "$KEYED"' $ustack' -- "$WORKLOAD" stack 600
	assert_json 'events[0] | [(.fields.ustack | length), .truncated]' "[$limit, [\"ustack\"]]"
}

@test "frames have their file and line" {
	local line
	line=$(grep -n '^	inner();' "$ROOT/tests/fixtures/questions/workload.c")
	trace "$KEYED"' $ustack' -- "$WORKLOAD" stack 0
	assert_json 'fields[0].ustack[2] | sub("\\+0x[0-9a-f]+"; "")' "\"outer (workload.c:${line%%:*})\""
}

@test "with a glob, each function has its own rows, and \$func names it" {
	trace "p:$WORKLOAD:*er"' if $func != "buffer" => count() by $func' -- "$WORKLOAD" stack 0
	assert_json 'rows | map([.event, .keys.func, .values.count]) | sort' '[["inner", "inner", 1], ["outer", "outer", 1]]'
}

@test "--comm and --uid narrow the scope, and hits outside it are not counted" {
	trace --comm 'ren*' "$KEYED key" -- "$WORKLOAD" identities
	assert_json 'fields | map(.key)' '[1, 2]' 'summary[0].hits' 2
	trace --uid nobody "$KEYED key" -- "$WORKLOAD" identities
	assert_json 'fields | map(.key)' '[2]' 'summary[0].hits' 1
}

@test "a type error or a spec past a limit gets a caret, and never reaches the verifier" {
	local tail deep
	printf -v deep '%40s' ''
	for tail in 'if %di < 0' 'e=%ax:errno if e < 0' 'if name:string == "x"' 'if (name:string) > 3' 'if key ~ "x"' '=> sum((name:string))' \
		'=> count(), count()' '=> lhist(key, 0, 100000, 1)' '=> p101(key)' '$latency' '$kstack' 'since nothing($tid)' \
		'=> mark m(1,2,3,4,5,6,7,8,9)' "if ${deep// /key + (}key${deep// /)}" "if name == \"$(printf '%300s' '')\""; do
		bprobe attach "$KEYED $tail" -- touch started
		assert_failure 2
		assert_stderr_has '^'
		refute_stderr_has 'BPF'
	done
	[ ! -e started ]
}

@test "a word without a type is unsigned, and a test or a sum that depends on that says so once" {
	local tail
	gcc -xc -O2 -o app - <<<'__attribute__((noipa)) int receive(int n) { return n; } int main(void) { return receive(-1) + 1; }'
	for tail in 'if $retval > 0' 'if 1 <= $retval && $retval < 4K' 'r=$retval if r > 0' 'if $arg1 <= 9' '=> sum($retval), hist($retval)'; do
		trace "r:./app:[rm][ea][ci][en]* $tail" -- ./app
		assert_json 'summary | length' 2
		assert_equal "$tail: $(grep -c 'has no type.*:s32' <<<"$stderr")" "$tail: 1"
	done
	for tail in 'if ($retval:s32) > 0' 'if $retval == 0' 'if ($retval & 7) > 3' '=> sum($retval:u64)'; do
		trace "r:./app:receive $tail" -- ./app
		refute_stderr_has 'no type'
	done
}
