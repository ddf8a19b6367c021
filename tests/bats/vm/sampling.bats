#!/usr/bin/env bats
# Samples and watchpoints in the kernel, and on the whole machine. A tool's test starts with its name.
# shellcheck disable=SC2016,SC2154 # bprobe's variables; the helpers set the others
load ../helpers/common
load ../helpers/sampling
load ../helpers/toolbox

SECOND_CPU=/sys/devices/system/cpu/cpu1/online

teardown() {
	common_teardown
	echo 1 >"$SECOND_CPU"
}

@test "profile: the whole machine, with kernel stacks and a program that starts later" {
	watch profile "$BURNER" threads1 600
	assert_json 'map(select(.keys.comm == "burner")) | share(passes("bottom") and .truncated == null) | at_least(70)' '"enough"' \
		'rows | any(.keys.comm | test("^swapper")), any(.keys.kstack | length > 3)' 'false, true' \
		'summary[0].lost | .ring + .table' 0
}

# bats test_tags=old_kernel
@test "--idle adds the idle task, and --comm samples short threads too" {
	trace --idle -d 0.5 'profile:99 => count() by $comm, $ustack'
	assert_json 'rows | map(select(.keys.comm | test("^swapper")).keys.ustack) | unique' '[[]]'
	start_bprobe tracer --json --comm burner 'profile:20 => count() by $comm'
	"$BURNER" threads100 10
	stop tracer
	assert_json 'rows | map([.keys.comm, .values.count > 10])' '[["burner", true]]'
}

@test "a CPU that comes online is sampled, once" {
	echo 0 >"$SECOND_CPU"
	start_bprobe tracer --json --comm burner 'profile:100 => count() by $cpu' \
		'perf:page-faults => count() by $cpu, $func'
	echo 1 >"$SECOND_CPU"
	echo 0 >"$SECOND_CPU"
	echo 1 >"$SECOND_CPU"
	pause 0.5
	taskset -c 1 "$BURNER" threads1 500
	taskset -c 1 "$BURNER" faults 1000
	stop tracer
	assert_json 'rows | map(select(.event == "profile").keys.cpu | select(. == 1))' '[1]' \
		'rows | map(select(.keys.func == "touch_pages") | [.keys.cpu, .values.count])' '[[1, 1000]]'
}

# bats test_tags=new_kernel,newest_kernel
@test "a watchpoint on a variable of the kernel" {
	needs_listed_variables
	trace -n 5 'watch:jiffies $value $func'
	assert_json 'fields | (map(.value) | . == unique), all(.func | test("jiffies|do_timer"))' 'true, true'
	local once=. place=panic_timeout
	if on_arm64; then
		assert_stderr_has 'report one access twice'
		once='reduce .[] as $each ([]; . - [$each] + [$each])'
		# Padding can make it look larger than its stores.
		place=0x$(grep -w panic_timeout /proc/kallsyms | cut -d ' ' -f 1):4
	fi
	start_bprobe tracer --json "watch:$place"' $value:s32 $comm $kstack'
	echo 77 >/proc/sys/kernel/panic
	echo -1 >/proc/sys/kernel/panic
	stop tracer
	assert_json 'fields | map([.value, (.kstack | names | any(. == "vfs_write"))]) | '"$once" '[[77, true], [-1, true]]'
}

# bats test_tags=new_kernel
@test "without a scope, a program's variable is watched in each process that has it" {
	start_puppet early "$SETTINGS" serve
	start_bprobe tracer --json "watch:$SETTINGS:config.retries"' $value if $value'
	start_puppet late "$SETTINGS" serve
	eventually file_has tracer.err 'a moment later'
	ask early go
	ask late go
	stop tracer
	assert_json 'events | map([.pid, .fields.value])' "[[${pid[early]}, 3], [${pid[late]}, 3]]"
}

# bats test_tags=new_kernel
@test "a counter that the machine lacks is a clear error" {
	! grep -qw arch_perfmon /proc/cpuinfo || skip 'this VM has hardware counters'
	bprobe attach -d 0.1 'perf:LLC-prefetch-misses => count()'
	assert_failure 1
	assert_stderr_has 'this machine has no counter for LLC-prefetch-misses'
}

# bats test_tags=old_kernel
@test "Python's frames at a tracepoint and at a kprobe" {
	local function=__do_sys_getppid
	! on_arm64 || function=${SYS}_getppid
	trace 't:syscalls:sys_enter_getppid => count() by $ustack' "p:$function $PC"' => count() by $ustack' -- "$PYTHON" -S "$SHOP" nest 1
	assert_json 'rows | map([(calls | map(select(. == "carts" or . == "nest"))), .truncated])' '[[["carts", "nest"], null], [["carts", "nest"], null]]'
}

# bats test_tags=new_kernel
@test "wallclock: one part on the CPU, and two asleep" {
	# While the emulator waits for the host's CPU, the guest's timers merge and its clock runs on.
	# shellcheck disable=SC2034 # BATS reads it
	BATS_TEST_RETRIES=2
	tool wallclock -- "$BURNER" both 500
	assert_json 'def time($event; $name): rows | map(select(.event == $event and passes($name)).values.time) | add / 1e6;
		(time("on_cpu"; "bottom") | near(500; 200)), (time("off_cpu"; "nap") | near(1050; 100))' '"near", "near"'
}

# bats test_tags=new_kernel
@test "cpuwalk: the CPU that a task is kept on" {
	watch cpuwalk taskset -c 1 "$BURNER" threads1 1500
	assert_json 'rows[0] | .keys.cpu, .values.count > 75' '1, true'
	peer_says 1 '^\[1, 2\) +[0-9]{2,} '
}

crowd() {
	local name
	for name in one two three; do start "$name" taskset -c 1 "$BURNER" threads1 500; done
	for name in one two three; do finish "$name"; done
}

# bats test_tags=old_kernel
@test "runqlen: three tasks on one CPU leave two waiting" {
	watch runqlen crowd
	assert_json 'rows[0].values.lhist | map(select(.min == 2).count > 50)' '[true]'
	peer_says 1 '^\[2, 3\) +[0-9]{2,} '
}

# bats test_tags=new_kernel
@test "loads: the figures of /proc/loadavg" {
	needs_listed_variables
	local before after
	read -r _ _ before _ </proc/loadavg
	tool loads -n 1
	read -r _ _ after _ </proc/loadavg
	assert_json "fields[0] | keys, (.load15 / 1000 | near($before; ($after - $before | fabs) + 0.011))" '["load1", "load15", "load5"], "near"'
}
