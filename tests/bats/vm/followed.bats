#!/usr/bin/env bats
# -f with probes in the kernel, and what a run leaves in tracefs.
# shellcheck disable=SC2154 # the helpers set it
# bats file_tags=new_kernel
load ../helpers/common
load ../helpers/tracefs

FAMILY=$SERVICES/family

# bats test_tags=newest_kernel
@test "kernel probes and tracepoints follow descendants, present and future" {
	start_puppet traced "$FAMILY"
	start_puppet bystander "$FAMILY"
	start_bprobe tracer --json -f -p "${pid[traced]}" 'p:in '"$SYS"'_sched_get_priority_min' \
		't:at syscalls:sys_enter_sched_get_priority_min' "r:out $FAMILY:work"
	# Another tracer's breakpoint must not bring the bystander's returns in.
	start_bprobe other "p:$FAMILY:work"
	ask bystander all 3
	ask traced all 10
	ask traced elder 7
	stop other
	dismiss traced
	finish tracer
	# The newest kernels skip a system call's tracepoint while another task is preempted in its program.
	# They count those for all tasks together, so the bystander's are among them.
	assert_json 'counts | [.["in"], .out]' '[67, 67]' 'summary[1] | .hits <= 67, .hits + (.lost.missed // 0) >= 67' 'true, true'
	assert_equal "$(<"$TRACEFS/uprobe_events")" ''
}

@test "a process that gets a traced one's number is not traced" {
	start_puppet first "$FAMILY"
	start_puppet second "$FAMILY"
	local number=${pid[first]}
	start_bprobe tracer --json -p "$number" -p "${pid[second]}" "p:${SYS}_sched_get_priority_min"
	dismiss first
	echo $((number - 1)) >/proc/sys/kernel/ns_last_pid
	"$FAMILY" calls 5 &
	assert_equal $! "$number"
	wait $!
	ask second all 1
	stop tracer
	assert_json 'summary[0].hits' 4
}
