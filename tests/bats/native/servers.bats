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

start_postgres() {
	programs=$(readlink -f "$SERVICES/postgres")
	"${AS_USER[@]}" "$programs/initdb" --no-sync -U tester -D data >/dev/null
	start server "${AS_USER[@]}" "$programs/postgres" -D data -k "$PWD" -c listen_addresses= -c fsync=off
	export PGHOST=$PWD PGUSER=tester PGDATABASE=postgres
	eventually "$programs/pg_isready" -q
}

@test "PostgreSQL's slow queries are reported exactly, from backends forked before and after" {
	start_postgres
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

is_waiting() { [ "$("$programs/psql" -XAtc 'select count(*) from pg_locks where not granted')" = 1 ]; }

@test "one run gives PostgreSQL's slow query, and the lock wait with its query" {
	start_postgres
	"$programs/psql" -Xqc 'create table stock (n int)'
	start_puppet holder sh -c "{ echo \"begin; lock stock; select 'ready';\"; cat; } | $programs/psql -XAtq"
	start_bprobe tracer --json -f -p "${pid[server]}" \
		'usdt:postgresql:query__start sql=$arg1:string => mark q($tid)' \
		'usdt:postgresql:lock__wait__start => mark l($tid)' \
		'usdt:postgresql:lock__wait__done q.sql $latency with q($tid) since l($tid)' \
		'usdt:postgresql:query__done q.sql $latency since q($tid) if $latency > 100ms && q.sql ~ "*stock*"'
	start waiter "$programs/psql" -Xqc 'insert into stock values (1)'
	eventually is_waiting
	pause 0.2
	ask holder "commit; select 'done';"
	finish waiter
	stop tracer
	assert_json 'events | map([.event, .fields.sql, .fields.latency >= 2e8])' \
		'[["lock__wait__done", "insert into stock values (1)", true], ["query__done", "insert into stock values (1)", true]]' \
		'fields | .[0].latency < .[1].latency' true
}

@test "dbslower: plain, extended and prepared statements, and one that fails, but no idle time" {
	start_postgres
	start tracer "$BPROBE" run dbslower 200 --json -p "${pid[server]}"
	await_attached tracer
	printf '%s\n' '\set n 7' 'select :n;' '\sleep 300 ms' 'select pg_sleep(0.25), :n;' >slow.sql
	for mode in simple extended prepared; do
		"$programs/pgbench" -n -M "$mode" -t 2 -f slow.sql >/dev/null
	done
	run ! "$programs/psql" -Xq -c 'set statement_timeout = 250' -c 'select pg_sleep(9)'
	stop tracer
	assert_json 'events | tally(.fields.query)' '{"select pg_sleep(0.25), 7;": 2, "select pg_sleep(0.25), $1;": 4, "select pg_sleep(9)": 1}' \
		'fields | all(.latency >= 24e7)' true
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
