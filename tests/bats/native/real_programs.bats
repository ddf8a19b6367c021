#!/usr/bin/env bats
# Debian's own programs work the same with a return probe on every function of theirs that has a name.
# shellcheck disable=SC2016,SC2154 # bprobe's variables; the helpers set the others
# bats file_tags=slow
load ../helpers/common

# same_when_traced LEAST FILE COMMAND...
same_when_traced() {
	"${@:3}" >alone
	trace -o events --no-inlines "r:$2:*"' => count(), max($latency)' -- "${@:3}"
	assert_output "$(<alone)"
	assert_many_returns "$1"
}

assert_many_returns() {
	output=$(<events)
	assert_json "summary | map(.hits) | add > $1" true 'summary | map(.lost[]) | add' 0
}

@test "SQLite runs a workload" {
	same_when_traced 20000 libsqlite3 sqlite3 :memory: 'create table t as with recursive n(i) as
		(select 1 union all select i + 1 from n where i < 200) select i, hex(i * i) h from n;
		create index by_h on t(h); select count(*), max(a.h), sum(b.i) from t a join t b on a.h < b.h and b.i < 9'
}

@test "Python raises, yields and takes a signal" {
	same_when_traced 20000 "$PYTHON" "$PYTHON" -IS -c 'import _signal
def numbers():
    yield from range(50)
    raise KeyError("end")
_signal.signal(10, lambda *_: print("signal"))
try:
    for number in numbers():
        print(sorted([number, 25], key=str))
except KeyError as error:
    _signal.raise_signal(10)
    print(error)'
}

@test "curl fetches over TLS, and the handshake has its result and its time" {
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=localhost -keyout key -out cert 2>/dev/null
	echo 'a page' >page
	start server openssl s_server -unix socket -key key -cert cert -WWW
	eventually test -S socket
	local fetch=(curl -sS --noproxy '*' --cacert cert --unix-socket socket https://localhost/page)
	same_when_traced 100 libssl "${fetch[@]}"
	trace -o events 'r:libssl:SSL_do_handshake $retval:s32 $latency' -- "${fetch[@]}"
	output=$(<events)
	assert_json 'fields | last.ret, all(.latency > 0)' '1, true' 'summary[0].unknown' 0
}

@test "Redis serves commands and a script that fails" {
	local redis=$FIXTURES/harm/redis
	start server "$redis/redis-server" --port 0 --unixsocket "$PWD/socket" --save '' --enable-debug-command yes
	eventually test -S socket
	printf '%s\n' flushall 'set a 1' 'incr a' 'rpush l x y' 'lrange l 0 -1' 'debug sleep 0' 'eval "error()" 0' 'get a' >commands
	"$redis/redis-cli" -s socket <commands >alone
	start_bprobe tracer --json -o events -p "${pid[server]}" --no-inlines 'r:redis-check-rdb:* => count(), max($latency)'
	"$redis/redis-cli" -s socket <commands >traced
	stop tracer
	diff alone traced
	assert_many_returns 500
	assert_json 'counts | .debugCommand__return, .incrCommand__return' '1, 1'
}
