#!/usr/bin/env bats
# Runs the commands of docs/cookbook.md, as they stand there, beside a service that does chores.
load ../helpers/common

# What each recipe must print, as a regular expression.
declare -gA EXPECTED=(
	['Who opens what']='chores-.* filename="/no/such/file" flags=0x0'
	['Who fails to open what']='filename="/no/such/file" ret=-ENOENT'
	['Slow reads, with their arguments']='chores-.* file="" count=1 ret=1 latency=[0-9]{9}'
	['Read sizes']='comm="chores".*\[512, 1K\) +1 \|#'
	['The files that are written most']='"chores" +"notes.txt" +777 +1'
	['Who deletes files']='dentry="notes.txt" uid=0'
	['How long fsync takes']='"chores" +1( +[0-9.]+ (ns|µs|ms|s)){3}'
	['Block I/O latency by device']='dev=[0-9]+:0.*s\) +[0-9]+ \|#'
	['Commands that are run']='argv=\{"echo","chore","done"\}'
	['System calls by process']='"chores" +[0-9]+ +[0-9]{2}'
	['The system calls of one process that fail']='openat +-ENOENT +1'
	['Where the time in system calls goes']='read +[0-9.]+ m?s +[0-9]+'
	['Signals']='sig=10 to=[0-9]+ target="chores"'
	['Time off CPU by stack']='sum=[0-9.]+ m?s.*pipe_read'
	['The paths into a function']='count=1.*tcp_sendmsg\+.*vfs_write\+'
	['TCP state changes']='daddr=127.0.0.1 dport=4747 oldstate=[A-Z_]*SYN_SENT newstate=[A-Z_]*ESTABLISHED'
	['Outgoing connections']='to=127.0.0.1 port=4747'
	['Bytes sent over TCP, by process']='"chores" +5'
	['The environment variables that it reads']='name="CHORES_SETTING" found=0'
	['Bytes allocated by stack, for a flame graph']=';main;use_memory;leak_a_little;malloc 4321'
	['What is never freed']='pending.*sum=4321 count=1.*leak_a_little'
	['Metrics for a textfile collector']='hist_seconds_count\{event="vfs_fsync_range__return",comm="chores"\} 1'
)

setup_file() {
	modprobe null_blk nr_devices=1 gb=1
}

teardown_file() {
	rmmod null_blk
}

# Fills `recipes` with the commands under one section's headings.
read_section() {
	local line section title in_command=''
	while IFS= read -r line; do
		case $line in
		'## '*) section=${line#* } ;;
		'### '*) title=${line#* } ;;
		'```sh') in_command=yes ;;
		'```') in_command='' ;;
		*) [[ ! $in_command || $section != "$1" ]] || recipes[$title]+=$line$'\n' ;;
		esac
	done <"$ROOT/docs/cookbook.md"
}

run_recipe() {
	# shellcheck disable=SC2034 # the recipes use it
	local PID=${pid[chores]}
	eval "exec $BPROBE ${1#bprobe }"
}

# cook SERIES SECTION COUNT
cook() {
	local -A recipes=()
	local title
	[ -n "${WHOLE_COOKBOOK:-}" ] || only_on "$1" 'the kernels share the sections, for time; set WHOLE_COOKBOOK for all'
	read_section "$2"
	assert_equal "${#recipes[@]}" "$3"
	start_puppet chores "$FIXTURES/chores" /dev/nullb0
	for title in "${!recipes[@]}"; do
		echo "$title"
		start recipe run_recipe "${recipes[$title]}"
		await_attached recipe
		assert_answer chores go 'done'
		stop recipe
		assert_success
		[[ ${recipes[$title]} != *' -o '* ]] || output=$(cat ./*.prom)
		assert_output --regexp "${EXPECTED[$title]:?}"
		refute_stderr_has 'ring buffer'
	done
}

@test "cookbook: files" { cook 6.1 Files 8; }
@test "cookbook: processes" { cook 6.12 Processes 7; }
@test "cookbook: network" { cook 6.1 Network 3; }
@test "cookbook: inside a program" { cook 6.12 'Inside a program' 4; }

@test "the kernel's specs in the page for those who come from other tools resolve" {
	local specs
	mapfile -t specs < <(grep -o "bprobe attach [^']*'[^']*'" "$ROOT/docs/migrating.md" | cut -d "'" -f 2 | grep -vF ./app)
	bprobe explain "${specs[@]}"
	assert_success
	assert [ "${#specs[@]}" -gt 10 ]
}
