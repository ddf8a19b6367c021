#!/usr/bin/env bats
# The tools of `bprobe run` that probe programs. Each test starts with its tool's name.
# shellcheck disable=SC2016,SC2154 # jq's variables; the helpers set the others
# bats file_tags=host_kernel
load ../helpers/common
load ../helpers/toolbox

LEAKS='rows | map({(.keys.ustack | names[0]): .values.sum}) | add | with_entries(select(.key | test("^(by_|before_|f)")))'
LEAKED='{by_malloc: 101, by_calloc: 202, by_realloc: 300003, by_shrinking: 404, by_aligned_alloc: 512,
	by_memalign: 606, by_posix_memalign: 707, by_new: 808, by_nothrow_new: 909, by_aligned_new: 640,
	before_failed_realloc: 111}'

# bats test_tags=slow
@test "memleak: only the function that leaks, and not the one whose block realloc moved" {
	tool memleak -i 1000s -- "$TOOLBOX/leak"
	assert_json 'rows | map([(.keys.ustack | names[:2]), .values])' '[[["really_leak", "first"], {sum: 10000, count: 100}]]'
}

# bats test_tags=slow
@test "memleak: every way to allocate, and none that failed or was freed" {
	tool memleak -i 1000s --top 99 -- "$TOOLBOX/allocations"
	assert_json "$LEAKS" "$LEAKED"
}

# bats test_tags=slow
@test "memleak: the allocator that a running process really uses, and a report while it runs" {
	start_puppet service env LD_PRELOAD=libjemalloc.so.2 "$TOOLBOX/allocations" serve
	start tracer "$BPROBE" run memleak --json -i 200ms --top 99 -p "${pid[service]}"
	await_attached tracer
	assert_answer service go 'done'
	eventually file_has tracer.out before_failed_realloc
	stop tracer
	assert_json "$LEAKS" "$LEAKED"
	bprobe explain -p "${pid[service]}" 'p:*:malloc'
	assert_output --partial libjemalloc
	refute_output --partial libc.so
}

# bats test_tags=slow
@test "memleak: a library that is loaded later, whose calloc ends by jumping to memset" {
	tool memleak -i 1000s --top 99 -- "$TOOLBOX/plugs" "$TOOLBOX/leak.so"
	assert_json 'rows | map(select(.keys.ustack | names[:2] == ["really_leak", "first"]).values)' '[{sum: 10000, count: 100}]'
	refute_stderr_has calloc
}

# bats test_tags=slow
@test "memleak: blocks that are younger than AGE do not count" {
	tool memleak 1000s -- "$TOOLBOX/leak"
	assert_json rows '[]' 'counts.calloc__return' 100
}

@test "funclatency: ten calls, of which one sleeps" {
	tool funclatency "$ERRANDS:step" -- "$ERRANDS" steps
	assert_json 'rows[0].values | .count, .p99 >= 2e7, (.hist | map(.count) | add)' '10, true, 10'
}

@test "funccount: a list of functions" {
	tool funccount "$ERRANDS:{step,await_byte}" -- "$ERRANDS" steps
	assert_json counts '{step: 10, await_byte: 0}'
}

@test "stackcount: the user stack of a function in a program" {
	tool stackcount "$ERRANDS:step" -- "$ERRANDS" steps
	assert_json 'rows | map([.values.count, (.keys.ustack | names[:3])])' '[[10, ["step", "do_steps", "main"]]]'
}

@test "argdist: calls by their result" {
	tool argdist "$ERRANDS:step" -- "$ERRANDS" steps
	assert_json 'rows | map([.keys.ret, .values.count]) | sort' '[[0, 4], [1, 3], [2, 3]]'
}

@test "trace: a spec with or without its kind" {
	tool trace "$ERRANDS:step number if number > 7" -- "$ERRANDS" steps
	assert_json fields '[{number: 8}, {number: 9}]'
	tool trace "r:$ERRANDS:step \$retval if number == 5" -- "$ERRANDS" steps
	assert_json fields '[{ret: 2}]'
}

@test "threadsnoop: the function that a thread starts in" {
	tool threadsnoop -- "$ERRANDS" contend
	assert_json 'fields | map(.func | split("+")[0])' '["wants_ledger"]'
	peer_says 1 ' errands '
}

@test "gethostlatency: the name that was looked up" {
	tool gethostlatency -- "$ERRANDS" resolve
	assert_json 'fields | map([.host, .latency > 0])' '[["127.0.0.77", true]]'
	peer_says 1 'errands .* 127.0.0.77$'
}

@test "bashreadline: what is typed, and not the end of the input" {
	printf '%s\n' ': one' ': "two words"' >typed
	HISTFILE=history tool bashreadline -- bash --norc -i <typed
	assert_json 'fields | map(.line)' '[": one", ": \"two words\""]'
	peer_says 2 ' : (one|"two words")$'
}

@test "throwsnoop: the program's own type, and one that the library throws" {
	tool throwsnoop -- "$TOOLBOX/throws"
	assert_json 'fields | map([.type, (.typeinfo | split("+")[0])])' \
		'[["9Overdrawn", "typeinfo for Overdrawn"], ["St12out_of_range", "typeinfo for std::out_of_range"]]' \
		'fields[0].ustack | names[1:3]' '["withdraw", "main"]'
	assert_stderr_has $'overdrawn\nout of range'
}

# fetch TOOL: curl gets a page over TLS.
fetch() {
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=localhost -keyout key -out cert 2>/dev/null
	echo 'a secret page' >page
	start server openssl s_server -unix socket -key key -cert cert -WWW
	eventually test -S socket
	tool "$1" -- curl -sS --noproxy '*' --cacert cert --unix-socket socket -o fetched -w '%{size_request}' https://localhost/page
	assert cmp page fetched
}

# bats test_tags=slow
@test "sslsniff: curl's request and the server's answer" {
	fetch sslsniff
	assert_json 'events | map(select(.event == "SSL_write").fields | (.data | split("\r")[0]), .bytes == (.data | length))' '["GET /page HTTP/1.1", true]' \
		'events | map(select(.event == "SSL_read__return").fields.data) | add | endswith("\r\n\r\na secret page\n")' true
}

# bats test_tags=slow
@test "sslsnoop: one handshake that succeeds, and one write" {
	fetch sslsnoop
	assert_json 'events | map(select(.fields.ret > 0).event) | .[:3]' '["SSL_do_handshake__return", "SSL_write__return", "SSL_read__return"]'
	# bpftrace's names no function of a process that has ended.
	peer_says "$(json 'events | length')" ' curl '
	peer_says 1 " curl +[0-9]+ +$(json 'events[] | select(.event == "SSL_write__return").fields.ret') "
}

# bats test_tags=slow
@test "ssllatency: one handshake that succeeds" {
	fetch ssllatency
	assert_json 'rows | map(select(.keys.ok == 1).values | .count, .avg > 0)' '[1, true]'
	# A handshake, a write and a read.
	peer_says 3 '^@stat\[.*count 1,'
}
