#!/usr/bin/env bats
# Output for people: the types that name things, --pretty, --time, --depth and --sort.
# shellcheck disable=SC2016,SC2154 # bprobe's and jq's variables; the helpers set the others
load ../helpers/common

NESTS=$FIXTURES/nests
SHOW=p:$NESTS:show
ORDERS=$FIXTURES/orders

@test "descriptors, socket addresses, signals and flags are shown by name" {
	trace "$SHOW descriptor:fd address:sockaddr signal=number:signal flags=number:flags(O_) \$uid:user \$caller" -- "$NESTS" values
	assert_json 'fields | map(.descriptor)' "[\"/dev/null\", \"$(pwd -P)\", null]" \
		'fields | map(.address)' '["10.0.0.1:80", "[::1]:443", "/run/shop"]' \
		'fields | .[0].signal, .[1].flags, .[2].flags, .[0].uid' '"SIGTERM", "O_WRONLY|O_CREAT", "O_RDONLY", "root"'
}

@test "constants and floats in filters, and only the chosen arm of ?: is read" {
	trace "$SHOW number if number == SIGTERM || number & O_CREAT && (*address:u16) == AF_INET6" \
		"p:safe $NESTS:show first=(text ? text[0] : 0):u8" -- "$NESTS" values
	assert_json 'events | map(select(.event == "show").fields.number), map(select(.event == "safe").fields.first)' '[15, 65], [112, 230, 0]' \
		'summary | map(.unknown)' '[0, 0]'
	trace "p:$ORDERS:place_order quantity if order->weight > 0.3 && order->weight <= 0.75" -- "$ORDERS" 5
	assert_json 'fields | map(.quantity)' '[2, 3]'
}

@test "\$caller is a field, a key and a filter, and symbol names data" {
	trace "p:$ORDERS:place_order data=(&order_count):symbol \$caller if \$caller == \"main\" => print; count() by \$caller" \
		"p:never $ORDERS:place_order if \$caller == \"place_hold\"" -- "$ORDERS" 2
	assert_json 'fields | map([.data, .caller] | names)' '[["order_count", "main"], ["order_count", "main"]]' \
		'rows | map([.keys.caller, .values.count])' '[["main", 2]]'
}

@test "--pretty gives units, callers and NULL, and --raw does not" {
	local spec="r:$NESTS:show text:string \$latency bytes=(number * 1024):size"
	bprobe attach --pretty "$spec" -- "$NESTS" values
	assert_line --index 0 --regexp '\((main|show_values)\+0x[0-9a-f]+ <- show\) text="plain" +latency=[0-9.]+ (ns|µs|ms) +bytes=15.0 KiB$'
	assert_line --index 2 --regexp ' text=NULL '
	bprobe attach "$spec" -- "$NESTS" values
	assert_line --index 2 --regexp '\(0x[0-9a-f]+ <- 0x[0-9a-f]+\) text=\(fault\) latency=[0-9]+ '
	trace --pretty "$spec" -- "$NESTS" values
	assert_json 'fields[0] | (.latency | type), .bytes' '"number", 15360'
}

@test "a terminal gets --pretty unless --raw is given" {
	local command=("$BPROBE" attach "$SHOW text:string if !number" -- "$NESTS" values)
	run script -qec "${command[*]@Q}" /dev/null </dev/null
	assert_output --partial NULL
	command=("$BPROBE" attach --raw "${command[@]:2}")
	run script -qec "${command[*]@Q}" /dev/null </dev/null
	assert_output --partial '(fault)'
}

@test "columns line up after wide characters" {
	bprobe attach --pretty "$SHOW if text => count() by text:string, number" -- "$NESTS" values
	assert_equal "$(for line in "${lines[@]:1}"; do LC_ALL=C.UTF-8 wc -L <<<"$line"; done | uniq | wc -l)" 1
	assert_output --partial '"日本語"'
}

@test "--time gives the time of day, or the time since the start" {
	local before after wall
	before=$(date +%s%N)
	TZ=Asia/Kolkata trace --time wall -n 1 "$SHOW" -- "$NESTS" values
	after=$(date +%s%N)
	wall=$(date -d "$(json 'events[0].time' | tr -d '"')" +%s%N)
	assert [ "$before" -lt "$wall" -a "$wall" -lt "$after" ]
	bprobe attach --time wall -n 1 "$SHOW" -- "$NESTS" values
	assert_output --regexp ' [0-9]{2}:[0-9]{2}:[0-9]{2}\.[0-9]{6}: show'
	bprobe attach --time elapsed -n 1 "$SHOW" -- "$NESTS" values
	assert_output --regexp ' [0-9]\.[0-9]{6}: show'
	trace -n 1 "$SHOW" -- "$NESTS" values
	assert_json 'events[0] | has("time")' false
}

@test "--depth keeps the innermost frames, and merges the rows that differ further out" {
	trace "p:$NESTS:work => count() by \$ustack" -- "$NESTS" deep 3
	assert_json 'rows | map(.values.count)' '[3, 1]'
	trace --depth 1 "p:$NESTS:work \$ustack => print; count() by \$ustack" -- "$NESTS" deep 3
	assert_json 'rows | map([(.keys.ustack | names), .values.count])' '[[["work"], 4]]' 'fields | map(.ustack | length) | unique' '[1]'
}

@test "--sort orders by an aggregate, largest first, or by a key, and before --top" {
	local spec="p:$ORDERS:place_order => sum(quantity), owed=sum(order->cents) by quantity"
	trace --top 2 "$spec" -- "$ORDERS" 4
	assert_json 'rows | map(.keys.quantity)' '[4, 3]'
	for name in owed quantity; do
		trace --top 2 --sort "$name" "$spec" -- "$ORDERS" 4
		assert_json 'rows | map(.keys.quantity)' '[1, 2]'
	done
	bprobe attach --sort nope "$spec" -- "$ORDERS" 4
	assert_failure 2
}
