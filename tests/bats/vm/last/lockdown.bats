#!/usr/bin/env bats
# A lockdown can only be raised, so these tests depend on their order.
# shellcheck disable=SC2016,SC2154 # bprobe's variables; the helpers set the others
load ../../helpers/common

GAPS='map(select(.ok | not) | select(.remedy | contains("lockdown")).name)'

lock_down() {
	mountpoint -q /sys/kernel/security || mount -t securityfs none /sys/kernel/security
	echo "$1" >/sys/kernel/security/lockdown
}

# bats test_tags=old_kernel
@test "a lockdown for integrity is named, and probes work under it" {
	lock_down integrity
	bprobe doctor
	assert_line --regexp 'ok +lockdown +integrity'
	trace "r:${SYS}_sched_get_priority_max" "r:$PUPPET:step \$latency" -- "$PUPPET" both 2
	assert_json 'summary | map(.delivered)' '[2, 2]'
}

# bats test_tags=new_kernel
@test "a lockdown for confidentiality is blamed by doctor and by each refusal, also without securityfs" {
	local spec
	lock_down confidentiality
	umount /sys/kernel/security
	bprobe doctor --json
	assert_json "$GAPS" '["lockdown", "kprobes", "tracefs", "kprobe_multi"]'
	# Without its field the first could get fentry, which the kernel still allows.
	for spec in "p:vfs_read $PC" t:sched:sched_switch "r:$PUPPET:step \$latency \$comm"; do
		bprobe attach "$spec" -- "$PUPPET" step 1
		assert_failure 1
		assert_stderr_has 'locked down for confidentiality'
	done
	trace "p:$PUPPET:step => count()" -- "$PUPPET" step 2
	assert_json counts '{step: 2}'
}
