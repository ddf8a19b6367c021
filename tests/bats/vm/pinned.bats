#!/usr/bin/env bats
# Pinned sets in the kernel.
# shellcheck disable=SC2016,SC2154 # bprobe's variables; the helpers set the others

# bats file_tags=new_kernel
load ../helpers/common
load ../helpers/pinned

@test "kprobes, return probes and raw tracepoints are pinned, refiltered and removed" {
	must attach --pin s --comm dd 'p:vfs_write count if count == 0' \
		'r:back vfs_write $retval if count == 0' 't:raw_syscalls:sys_enter n=$arg2 if id < 0'
	must filter s/vfs_write 'count == 77'
	must filter s/back 'count == 77'
	must filter s/sys_enter "\$arg2 == $NR_WRITE"
	dd if=/dev/zero of=/dev/null bs=77 count=1 status=none
	drain s
	assert_json 'events | map([.event, .fields[]])' '[["sys_enter", '"$NR_WRITE"'], ["vfs_write", 77], ["back", 77]]' \
		'summary[1].lost.missed' 0
	must detach s
	run ! grep vfs_write /sys/kernel/tracing/kprobe_events /sys/kernel/debug/kprobes/list
}

@test "append spares a process that has inherited the number of the set's own" {
	pin_relay s 'p:./relay:first'
	local number=${pid[relay]}
	stop relay
	echo $((number - 1)) >/proc/sys/kernel/ns_last_pid
	start heir sleep "$PATIENCE"
	assert_equal "${pid[heir]}" "$number"
	must append s 'p:libc:exit'
	assert_stderr_has 'have ended'
	must status --json s
	assert_json '.[0].events | map([.event, .sites])' '[["first", 1], ["exit", 0]]'
}

@test "detach takes every definition out of tracefs, though the kernel lets go of them late" {
	local events=/sys/kernel/tracing/kprobe_events
	[ -e "$events" ] || mount -t tracefs tracefs "${events%/*}"
	must attach --pin s 'r:one '{vfs_statfs,vfs_mkdir,vfs_rmdir} 'r:vfs_'{link,unlink,rename,symlink}
	run -0 grep -c bprobe "$events"
	assert_output 7
	must detach s/one
	run -0 grep -c bprobe "$events"
	assert_output 4
	must detach s
	run ! grep bprobe "$events"
}
