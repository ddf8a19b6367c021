#!/usr/bin/env bats
# Less than root, and a kernel that shows less than usual.
# shellcheck disable=SC2016,SC2154 # bprobe's variables; the helpers set the others
# bats file_tags=old_kernel
load ../helpers/common

FUNCTION=${SYS}_sched_get_priority_max
SETTINGS=/proc/sys/kernel

setup() {
	common_setup
	paranoia=$(<$SETTINGS/perf_event_paranoid) restriction=$(<$SETTINGS/kptr_restrict)
	# The checkout may be in a directory that only root can enter.
	cp "$BPROBE" "$PUPPET" /run/scratch/
	cd /run/scratch || return
}

teardown() {
	echo "$paranoia" >$SETTINGS/perf_event_paranoid
	echo "$restriction" >$SETTINGS/kptr_restrict
	common_teardown
}

# as_nobody CAPABILITIES ARG...
as_nobody() {
	run --separate-stderr setpriv --reuid 65534 --regid 65534 --clear-groups \
		--inh-caps "$1" --ambient-caps "$1" ./bprobe "${@:2}"
	echo "$stderr"
}

@test "CAP_BPF and CAP_PERFMON are enough for kprobes, and doctor names what else is missing" {
	echo 2 >$SETTINGS/perf_event_paranoid
	as_nobody +bpf,+perfmon attach --json "p:$FUNCTION" "r:$FUNCTION"' $latency' -- ./puppet syscall 3
	assert_success
	assert_json 'summary | map(.delivered)' '[3, 3]'
	as_nobody +bpf,+perfmon doctor --json
	assert_json 'map({(.name): .remedy}) | add | .kprobes, (.tracefs, .processes, .uprobes | scan("CAP_[A-Z_]+"))' \
		'null, "CAP_DAC_OVERRIDE", "CAP_SYS_PTRACE", "CAP_DAC_READ_SEARCH", "CAP_SYS_ADMIN"'
}

@test "where perf events are kept for CAP_SYS_ADMIN, multi links stand in, or the refusal says so" {
	echo 3 >$SETTINGS/perf_event_paranoid
	as_nobody +bpf,+perfmon,+syslog attach --json "p:$FUNCTION" p:./puppet:step -- ./puppet both 3
	if ! has_kprobe_multi; then
		assert_failure 1
		assert_stderr_has 'wants more than CAP_BPF and CAP_PERFMON'
	else
		assert_success
		assert_json 'summary | map(.delivered)' '[3, 3]'
	fi
}

@test "with hidden addresses, probes fire, and nothing gets a wrong name" {
	needs_listed_variables
	echo 2 >$SETTINGS/kptr_restrict
	trace "p:$FUNCTION"' now=@jiffies $kstack' -- ./puppet syscall 2
	assert_stderr_has 'hides its addresses'
	assert_json 'fields | length, all(.now == null), all(.[].kstack[]; startswith("0x"))' '2, true, true' accounted '[2]'
}

@test "without tracefs and bpffs mounted, tracepoints and return probes work, and a set is pinned" {
	run --separate-stderr unshare -m sh -ec 'umount -q /sys/kernel/tracing /sys/kernel/debug /sys/fs/bpf || true
		./bprobe attach --json "$@" -- ./puppet syscall 2
		grep -c tracefs /proc/mounts >&2 || true
		./bprobe attach --pin s "$1" && ./bprobe detach s' - t:syscalls:sys_enter_sched_get_priority_max "r:$FUNCTION"
	assert_success
	assert_json 'summary | map(.delivered)' '[2, 2]'
	assert_stderr_matches $'\n0\n.*mounted bpffs'
}
