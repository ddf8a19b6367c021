#!/usr/bin/env bats
# User stacks of code without frame pointers.
# shellcheck disable=SC2016,SC2154 # bprobe's variables; the helpers set the others
load ../helpers/common

FRAMES=$SERVICES/frames

@test "malloc's stacks in a Debian program reach its entry point" {
	local entry
	entry=$(readelf -h /usr/bin/jq | awk '/Entry point/ { print $4 }')
	trace -o events 'p:libc:malloc => sum($arg1) by $ustack' -- /usr/bin/jq -n '[range(100)] | tojson | fromjson | length'
	assert_output 100
	output=$(<events)
	# The program is stripped, so its frames are offsets, and the call in _start is its 13th instruction or so.
	assert_json 'rows | length > 20' true 'rows | map(select(.truncated)) | length' 0 \
		'rows | map(.keys.ustack | last | select(test("^(_dl_start_user|ld-linux)") | not)) | unique' "[\"jq+$(printf '%#x' $((entry + 0x21)))\"]" \
		'rows | any(.keys.ustack | names | any(startswith("jv_parse_sized")))' true 'summary[0].lost.ring' 0
}

# bats test_tags=slow,arm64
@test "stacks cross the C library, signal handlers and the start of a thread" {
	local kind
	for kind in callback signal; do
		trace "p:$FRAMES:leaf"' $ustack' -- "$FRAMES" "$kind"
		assert_json 'events[0] | [(.fields.ustack | names | index("main") > 2, last), .truncated]' '[true, "_start", null]'
	done
	trace "p:$FRAMES:leaf"' $ustack' -- "$FRAMES" thread
	assert_json 'events[0] | [(.fields.ustack | names | .[:2], length), .truncated]' '[["leaf", "in_thread"], 4, null]'
}

# bats test_tags=slow,arm64
@test "a wildcard and a return probe of either kind give the same callers" {
	local via
	for via in uretprobe ret; do
		trace --via "$via" "r:$FRAMES:[ab]"' $ustack before=$entry($ustack)' -- "$FRAMES" malloc
		assert_json 'fields | map(map(names | .[:index("main")]))' '[[["a"], ["b", "a"]], [[], ["a"]]]'
	done
}

@test "short processes are named after they have gone, and merge into one row" {
	trace -f "p:$FRAMES:b"' => count() by $ustack' -- sh -c "for turn in $(seq -s ' ' 50); do $FRAMES malloc; done"
	assert_json 'rows | map([.values.count, (.keys.ustack | names[:3])])' '[[50, ["b", "a", "main"]]]'
}

# bats test_tags=slow
@test "unwound stacks add up over intervals, fill a table, and wait in marks" {
	trace -i 20ms "p:$FRAMES:b"' => count(), hist(size) by $ustack' -- "$FRAMES" malloc 50000
	assert_json 'rows | length > 1, (map(.values.count) | add), (map(.values.hist[0].count) | add)' 'true, 50000, 50000'
	trace --max-keys 1 "p:$FRAMES:[ab]"' => count() by $ustack' -- "$FRAMES" malloc 3
	assert_json 'summary | map([.delivered, .lost.table]) | sort' '[[0, 3], [3, 0]]'
	trace --pending 'count() by ustack' "r:$FRAMES:b"' $ustack => mark m($tid)' -- "$FRAMES" malloc
	assert_json 'rows[0].keys.ustack | names | [.[:2], last]' '[["a", "main"], "_start"]'
}

@test "explain says where a stack is unwound" {
	bprobe explain "p:$FRAMES:b"' => count() by $ustack'
	assert_output --partial 'unwound in the kernel'
	bprobe explain --unwind fp "p:$FRAMES:b"' => count() by $ustack'
	assert_output --partial 'frame pointers'
}

@test "a program that is started after its file was deleted has named frames" {
	cp "$SERVICES/frames" gone
	trace 'p:./gone:b $ustack' -- sh -c 'exec 9<gone && rm gone && exec /proc/self/fd/9 malloc'
	assert_json 'fields[0].ustack | names | last' '"_start"'
}
