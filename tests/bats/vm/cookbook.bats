#!/usr/bin/env bats
# The cookbook's recipes, beside a service that does chores. Those for PostgreSQL, Go, Python and TLS
# are in native/servers.bats.
# shellcheck disable=SC2034,SC2154 # the recipes use $PID; the helpers set the others
load ../helpers/common
load ../helpers/cookbook

setup_file() {
	modprobe null_blk nr_devices=1 gb=1
}

teardown_file() {
	rmmod null_blk
}

start_chores() {
	start_puppet chores "$FIXTURES/chores" /dev/nullb0
	PID=${pid[chores]}
}

workload() {
	assert_answer chores go 'done'
	pause 0.2
}

# bats test_tags=old_kernel
@test "cookbook: what is slow, and what is it waiting for" {
	start_chores
	cook 'A function' 'count=[0-9]+ avg=[0-9.]+ (ns|µs|ms)'
	cook 'Only the slow calls, with their arguments' 'chores-.* file="pipe:.[0-9]+." count=1 ret=1 latency=[0-9]{9}'
	cook 'The disks' 'disk="nullb0".*s\) +1 \|#'
	cook 'The system calls of one process' 'read +[0-9.]+ m?s +[0-9]+'
	cook 'Anything: time off the CPU, by stack' 'sum=[0-9.]+ m?s.*pipe_read.*read_slowly'
	cook 'A CPU' 's\) +[0-9]+ \|#'
	cook 'A lock in the program' 'count=1 .*await_thread'
	cook 'A call that has not returned' 'pending.*read +1 '
}

# bats test_tags=new_kernel
@test "cookbook: what is leaking, and who did it" {
	start_chores
	cook Memory 'pending.*sum=4.22 KiB count=1.*leak_a_little'
	cook 'File descriptors' 'pending.*count.[ ]+"/dev/zero" +1$'
	cook 'Who allocates most, for a flame graph' ';main;use_memory;leak_a_little;malloc 4321'
	cook 'Who runs which commands' 'argv=\{"echo","chore","done"\}'
	cook 'Who deletes or renames files' 'chores-.* file="/[^"]*/notes.txt" user=root'
	cook 'Who sends signals' "chores-.* to=$PID sig=SIGUSR1 ret=0"
	cook 'Who reads and writes most' '"chores" +[0-9]+ +"/[^"]*/notes.txt" +1554 +1 +1'
	cook 'Who connects where' 'chores-.* remote=127.0.0.1:4747'
	cook 'Which code calls a function' 'count=1.*tcp_sendmsg\+.*vfs_write\+'
}

# bats test_tags=old_kernel
@test "cookbook: what is it doing" {
	start_chores
	cook 'The files that it opens' 'ret=-ENOENT filename="/no/such/file" flags=O_RDONLY'
	cook 'The system calls that fail' 'openat +-ENOENT +1'
	cook 'The environment variables that it reads' 'name="CHORES_SETTING" found=0'
	cook 'Metrics for a textfile collector' 'hist_seconds_count\{event="vfs_write__return",comm="chores"\} [1-9]'
}

@test "the kernel's specs in the page for those who come from other tools resolve" {
	local specs
	mapfile -t specs < <(grep -o "bprobe attach [^']*'[^']*'" "$ROOT/docs/migrating.md" | cut -d "'" -f 2 | grep -vF ./app)
	specs=("${specs[@]//%di/$ARG1}")
	bprobe explain "${specs[@]}"
	assert_success
	assert [ "${#specs[@]}" -gt 10 ]
}
