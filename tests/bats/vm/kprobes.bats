# shellcheck disable=SC2016 # specs have dollars of their own
load ../helpers/common
load ../helpers/tracefs

FUNCTION=${SYS}_sched_get_priority_max
# The glob also matches do_group_exit.
UNTRACEABLE=do_int3 UNTRACEABLE_GLOB='do_[ig][nr][to][3u]*'
! on_arm64 || UNTRACEABLE=do_mem_abort UNTRACEABLE_GLOB='do_[mg][er][mo][_u][ap]*'

has_no_kprobes() {
	[ -e /sys/kernel/debug/kprobes ] || mount -t debugfs debugfs /sys/kernel/debug
	# A definition that is left in tracefs is listed too, as disabled.
	! grep -v DISABLED /sys/kernel/debug/kprobes/list "$TRACEFS/enabled_functions"
}

# bats test_tags=newest_kernel
@test "p:vfs_read \$arg1 prints real events from all over the system, and none of bprobe's own" {
	local own
	start_bprobe tracer 'p:vfs_read $arg1'
	own=${pid[tracer]}
	cat /proc/version >/dev/null
	stop tracer INT
	assert_success
	assert_line --regexp '^ +cat-[0-9]+ +\[00[01]\] +[0-9.]+: vfs_read: \(vfs_read\+0x0/0x[0-9a-f]+\) file=0xfff[0-9a-f]{13}$'
	refute_output --partial "bprobe-$own "
	assert has_no_kprobes
}

# bats test_tags=new_kernel
@test "the short form's names, several sites under one event, a glob, and a traced command alone" {
	start_puppet bystander "$PUPPET"
	ask bystander hammer
	trace "p:$FUNCTION" "r:$FUNCTION \$retval:s32" "p:either $FUNCTION" 'p:either setup_new_exec' \
		'p:'"$SYS"'_sched_get_priority_m*' -- "$PUPPET" syscall 10
	assert_json 'events | tally(.event)' \
		"{$FUNCTION: 10, ${FUNCTION}__return: 10, either: 11, ${FUNCTION}_1: 10}" \
		'events | map(select(.event | endswith("return")).fields) | unique' '[{ret: 0}]' \
		'accounted | map(select(. > 0))' '[10, 10, 11, 10]'
}

@test "a glob with an untraceable function attaches the rest, and says what it skipped" {
	trace "p:$UNTRACEABLE_GLOB" -- "$PUPPET" step 0
	assert_json 'events | map(.event) | unique' '["do_group_exit"]'
	assert_stderr_has "$UNTRACEABLE"
}

# bats test_tags=new_kernel
@test "a failure halfway leaves nothing attached, and the command does not start" {
	start_puppet traced "$PUPPET"
	# Only the kernel knows that the last site is taken, with another semaphore.
	local place
	place=$PUPPET:$(file_offset "$PUPPET" main)
	echo "p:taken $place($(file_offset "$PUPPET" puppet_second_semaphore))" >>"$TRACEFS/uprobe_events"
	echo 1 >"$TRACEFS/events/uprobes/taken/enable"
	bprobe attach p:vfs_read r:vfs_write "p:$PUPPET:step" "p:clash $place" -- touch started
	assert_failure
	assert_stderr_has semaphore
	refute_stderr_has 'bprobe: attached'
	assert [ ! -e started ]
	assert has_no_kprobes
	assert_answer traced code intact
}

# bats test_tags=old_kernel
@test "an offset inside an instruction, and a function that must not be probed, are refused" {
	bprobe attach -d 1 p:vfs_read+6
	assert_failure 2
	assert_stderr_has instruction
	bprobe attach -d 1 "p:$UNTRACEABLE"
	assert_failure 2
	assert_stderr_has "$UNTRACEABLE"
}

# bats test_tags=old_kernel
@test "after SIGKILL nothing fires, and the next run sweeps what is left" {
	start_bprobe tracer "r5:$FUNCTION" p:vfs_write
	stop tracer KILL
	eventually has_no_kprobes
	trace "r:$FUNCTION" -- "$PUPPET" syscall 1
	assert_json 'events | length' 1
	assert_equal "$(<"$TRACEFS/kprobe_events")" ''
}

# The more descriptors bprobe has, the further it has come: maps, programs, then the links.
has_descriptors_or_attached() {
	local descriptors=("/proc/${pid[tracer]}"/fd/*)
	((${#descriptors[@]} >= $1)) || is_attached_or_gone tracer
}

# bats test_tags=old_kernel
@test "a signal at any stage of the attach leaves no probe in the kernel or the target" {
	local stage signal signals=(KILL INT TERM) turn=0 deadline
	start_puppet traced "$PUPPET"
	for stage in 8 20 30 34 37 40; do
		start tracer env --default-signal "$BPROBE" attach --json -p "${pid[traced]}" \
			"r5:$FUNCTION" p:vfs_write "r:$PUPPET:step \$latency" "usdt:$PUPPET:puppet:first"
		deadline=$((SECONDS + PATIENCE))
		until has_descriptors_or_attached $stage || ((SECONDS > deadline)); do pause 0.005; done
		signal=${signals[turn++ % 3]}
		stop tracer "$signal"
		assert_regex "$status" "^(0|$((128 + $(kill -l "$signal"))))\$"
		eventually has_no_kprobes
		eventually answers traced code intact
		eventually answers traced semaphores '0 0'
		assert_answer traced 'both 10' 'done'
	done
	assert_equal "$(<"$TRACEFS/kprobe_events")" ''
}

# bats test_tags=new_kernel
@test "returns beyond maxactive are counted as missed" {
	start_bprobe tracer --json --comm sleep 'r1:few hrtimer_nanosleep'
	# Each stays in the function until it is killed.
	for name in one two three; do
		start "$name" sleep 1000
		eventually file_has "/proc/${pid[$name]}/stack" hrtimer_nanosleep
	done
	for name in one two three; do
		stop "$name"
	done
	stop tracer
	assert_json 'summary[0] | .delivered, .lost.missed' '1, 2'
}

@test "doctor finds kprobes, and list finds kernel functions" {
	bprobe doctor
	assert_line --regexp 'ok +kprobes'
	bprobe list 'p:vfs_rea*'
	assert_line p:vfs_read
	assert_line p:vfs_readlink
}

@test "of functions that share a name, those that the kernel takes are probed, and the rest named" {
	trace -o events 'p:s_next => count()' -- head -3 /proc/kallsyms
	output=$(<events)
	assert_json 'summary[0] | .hits > 0, .sites < '"$(grep -c ' s_next$' /proc/kallsyms)" 'true, true'
	assert_stderr_matches 's_next\+0x0 at 0xffff[0-9a-f]+ cannot be probed'
}
