#!/usr/bin/env bats
# shellcheck disable=SC2016 # specs are full of dollars
# bats file_tags=old_kernel
load ../helpers/common

WORKLOAD=$FIXTURES/workload
INSTANCE=/sys/kernel/tracing/instances/questions

teardown() {
	common_teardown
	[ ! -d "$INSTANCE" ] || rmdir "$INSTANCE"
	[ ! -d /sys/fs/cgroup/questions ] || rmdir /sys/fs/cgroup/questions{/inner,}
}

# compare_with_hist EVENT KEY VALUE FILTER...: both tracers count and sum the same run.
compare_with_hist() {
	local event=$1 key=$2 value=$3 filter specs=() expected=()
	shift 3
	for filter; do
		echo "hist:keys=$key:vals=$value if $filter" >>"$INSTANCE/events/${event/://}/trigger"
		specs+=("t:e${#specs[@]} $event if $filter => count(), sum($value) by key=$key")
	done
	trace "${specs[@]}" -- "$WORKLOAD" seeks 120
	mapfile -t expected < <(awk -v at=-1 '/trigger info/ { at++ }
		/hitcount:/ && /^{/ { print "[\"e" at "\"," $3 "," $6 "," $8 "]," }' "$INSTANCE/events/${event/://}/hist")
	assert_json 'rows | map([.event, .keys.key, .values.count, .values.sum]) | sort' "[${expected[*]} empty] | sort" \
		'rows | map(.event) | unique | length' $#
}

# bats test_tags=full_preemption
@test "filters and sums agree with ftrace's filters and hist triggers" {
	mkdir "$INSTANCE"
	compare_with_hist syscalls:sys_enter_lseek whence offset \
		'fd >= 900 && offset > 50000' \
		'fd == 901 || (fd == 0x386 && !(whence == 1))' \
		'fd >= 900 && offset & 0x11 && !whence == 2 && cpu < 64' \
		"fd > 899 && comm ~ 'w*[1-3]' && common_pid != 0"
	# ftrace looks for a plain *TEXT* past the name's end too, in what an earlier event left there.
	compare_with_hist task:task_rename oom_score_adj common_pid \
		'newcomm == "idle4"' 'newcomm ~ "worker?" && oldcomm != "idle0"' 'newcomm ~ "*r[1]*" && oom_score_adj > -5'
}

@test "a tracepoint gives its fields and raw arguments together, and a kernel stack has its callers" {
	trace 't:sched:sched_process_exec filename pid p->tgid argc=bprm->argc' \
		'p:do_nanosleep $kstack $ustack' 't:syscalls:sys_exit_clock_nanosleep $retval $failed' \
		'r:hrtimer_nanosleep' -- "$WORKLOAD" leaks 0
	assert_json 'events[0] | [.fields.filename, .fields.pid == .pid, .fields.tgid == .pid, .fields.argc]' "[\"$WORKLOAD\", true, true, 3]" \
		'fields[1].kstack | map(split("+")[0]) | [.[:2], last, any(test("trampoline"))]' \
		'[["do_nanosleep", "hrtimer_nanosleep"], "'"$SYSCALL_ENTRY"'", false]' \
		'fields[1].ustack[:2] | any(test("^(__)?clock_nanosleep"))' true \
		'fields[3]' '{ret: 0, failed: 0}'
}

@test "the stacks of processes that are gone have names, and merge into one row" {
	start_bprobe tracer --json "p:$WORKLOAD:keyed"' => count() by $ustack'
	"$WORKLOAD" processes 12
	stop tracer
	assert_json 'rows | map([.values.count, (.keys.ustack[:6] | map(split("+")[0]))])' \
		'[[12, ["keyed", "inner", "outer", "descend", "stack", "main"]]]'
}

@test "--cgroup covers the groups below it, and --tid one thread" {
	mkdir -p /sys/fs/cgroup/questions/inner
	start_bprobe tracer --json --cgroup /questions "p:$WORKLOAD:keyed"' => count() by $cgroup'
	"$WORKLOAD" keys 3
	(echo "$BASHPID" >/sys/fs/cgroup/questions/inner/cgroup.procs && exec "$WORKLOAD" keys 5)
	stop tracer
	assert_json 'rows | map([.keys.cgroup, .values.count])' "[[$(stat -c %i /sys/fs/cgroup/questions/inner), 5]]"

	start_bprobe tracer --json --tid "$BASHPID" 't:syscalls:sys_enter_umask mask if mask == 0123'
	(umask 0123)
	umask 0123
	stop tracer
	assert_json 'events | map(.tid)' "[$BASHPID]"
}

# bats test_tags=full_preemption
@test "of 200 threads asleep in a timed function, each return is seen or counted as missed" {
	trace 'r:all hrtimer_nanosleep => count(), min($latency)' 'r5:few hrtimer_nanosleep => count()' -- "$WORKLOAD" sleepers
	# With full preemption, the kernel also skips a probe on a CPU where BPF was preempted.
	local least=200
	[[ $BPROBE_VM != *-rt ]] && ! file_has /proc/cmdline preempt=full || least=180
	assert_json "rows[0].values | [.count >= $least, .min >= 2900000000]" '[true, true]' \
		'rows[0].values.count + summary[0].lost.missed' 200 \
		'summary[1] | [.delivered + .lost.missed, .lost.missed > 0]' '[200, true]'
	assert_stderr_has 'that the kernel missed'
}

@test "several probes with one plan can share a tracepoint, or a function's return" {
	trace --driver table 't:twice task:task_rename n=\1' 't:twice task:task_rename n=\2' \
		'r:both '"$SYS"'_lseek n=\3' 'r:both '"$SYS"'_lseek n=\4' -- "$WORKLOAD" seeks 1
	assert_json 'fields | map(.n) | unique' '["0x1", "0x2", "0x3", "0x4"]'
}
