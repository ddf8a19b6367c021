#!/usr/bin/env bats
# Debian's own PostgreSQL and Python, attached to while they run.
# shellcheck disable=SC2016,SC2154 # bprobe's variables; the helpers set the others
load ../helpers/common

teardown() {
	[ -z "${pid[server]:-}" ] || stop server QUIT
	common_teardown
}

# The server will not run as root, so it sees itself as another user.
AS_USER=(unshare --map-user=1000 --map-group=1000)

# semaphore PID NAME: its value in the memory of a PostgreSQL process.
semaphore() {
	local address base
	address=$(readelf -n "$programs/postgres" | grep -A1 "Name: $2\$" | grep -m1 -oP 'Semaphore: \K\w+')
	base=$(grep -m1 -oP '^\w+(?=-.*/postgres$)' "/proc/$1/maps")
	dd if="/proc/$1/mem" bs=1 skip=$((0x$base + address)) count=2 status=none | od -An -tu2 | tr -d ' '
}

@test "PostgreSQL's slow queries are reported exactly, from backends forked before and after" {
	programs=$(readlink -f "$SERVICES/postgres")
	"${AS_USER[@]}" "$programs/initdb" --no-sync -U tester -D data >/dev/null
	start server "${AS_USER[@]}" "$programs/postgres" -D data -k "$PWD" -c listen_addresses= -c fsync=off
	export PGHOST=$PWD PGUSER=tester PGDATABASE=postgres
	eventually "$programs/pg_isready" -q
	start_puppet early sh -c "{ echo \"select 'ready';\"; cat; } | $programs/psql -XAtq"
	start_bprobe tracer --json -f -p "${pid[server]}" \
		'usdt:postgresql:query__start sql=$arg1:string => mark q($tid)' \
		'usdt:postgresql:query__done q.sql $latency since q($tid) if $latency > 10ms'
	assert_equal "$(semaphore "${pid[server]}" query__start)" 1
	ask early 'select pg_backend_pid() from pg_sleep(0.05);'
	local backend=$reply
	echo 'select pg_sleep(0.02);' >slow.sql
	"$programs/pgbench" -n -c 4 -t 10 -f slow.sql >/dev/null
	stop tracer
	assert_success
	assert_json 'events | tally(.fields.sql)' '{"select pg_backend_pid() from pg_sleep(0.05);": 1, "select pg_sleep(0.02);": 40}' \
		'events | .[0].pid, (map(.pid) | unique | length)' "$backend, 5" \
		'fields | .[0].latency >= 5e7, all(.latency >= 2e7 and .latency < 2e10)' 'true, true' \
		counts '{query__start: 41, query__done: 41}'
	assert_equal "$(semaphore "${pid[server]}" query__start) $(semaphore "$backend" query__done)" '0 0'
}

@test "a running Python's functions are seen as they start and end" {
	cat >service.py <<-'SCRIPT'
		import sys
		def answer(line):
		    return line.upper()
		print("ready", flush=True)
		for line in sys.stdin:
		    print(answer(line), end="", flush=True)
	SCRIPT
	start_puppet python "$PYTHON" "$PWD/service.py"
	# Python 3.11 reaches function__entry only while the semaphore of `line` is raised.
	start_bprobe tracer --json -p "${pid[python]}" 'usdt:python:line if 0' \
		usdt:python:function__{entry,return}' file=$arg1:string name=$arg2:string if file ~ "*service.py"'
	assert_answer python hello HELLO
	stop tracer
	assert_json 'events | map([.event, .fields[]])' "[[\"function__entry\", \"$PWD/service.py\", \"answer\"], [\"function__return\", \"$PWD/service.py\", \"answer\"]]"
}
