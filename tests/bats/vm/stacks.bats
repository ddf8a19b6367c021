#!/usr/bin/env bats
# Stacks in the kernel, and the names of user stacks where CPUs and file systems are unusual.
# shellcheck disable=SC2016,SC2154 # bprobe's variables; the helpers set the others
# bats file_tags=new_kernel
load ../helpers/common

LANDLORD=$SERVICES/landlord ANN=$SERVICES/tenant-ann.so BOB=$SERVICES/tenant-bob.so
SECOND_CPU=/sys/devices/system/cpu/cpu1/online

teardown() {
	common_teardown
	echo 1 >"$SECOND_CPU"
	[ ! -d volume ] || umount volume
}

# bats test_tags=newest_kernel
@test "a tracepoint's stack starts in the code that has it, by either mechanism" {
	trace 't:plain sched:sched_process_exec $kstack' 't:raw sched:sched_process_exec p->pid $kstack' \
		't:keyed sched:sched_process_exec => count() by p->pid, $kstack' 't:syscalls:sys_enter_exit_group $kstack' -- true
	assert_json '[fields[:2][], rows[0].keys] | map(.kstack) | length, (unique | length), (.[0] | names[0] | test("^(bprm_execve|exec_binprm)"))' '3, 1, true' \
		'fields[2].kstack | any(test("perf_syscall"))' false
}

# bats test_tags=full_preemption
@test "a page fault in the middle of a uprobe's read shows none of bprobe's frames" {
	start_puppet landlord "$LANDLORD"
	start_bprobe tracer --json -p "${pid[landlord]}" "p:$LANDLORD:pass second:string" 'p:handle_userfault $kstack'
	ask landlord stall
	ask landlord release
	dismiss landlord
	finish tracer
	assert_json 'fields[0].kstack | names | any(test("^(bpf|__arch)_copy_from_user$")), map(select(test("^(bpf_prog_|0x)")))' 'true, []'
}

@test "probes on the allocator do not see bprobe's tables grow" {
	trace --pending 'count() by kstack' 't:kmem:kmalloc $kstack => mark m(ptr)' 't:kmem:kfree since m(ptr) => count()' \
		't:kmem:kmem_cache_alloc => hist(bytes_alloc) by $kstack' -- mkdir made
	assert_json 'rows | map(.keys.kstack // [] | names[]) | any(endswith("_mkdirat")), map(select(test("bpf_mem|alloc_bulk")))' 'true, []'
}

@test "a row from a tracepoint never gives one library's hits to another" {
	trace -o events --unwind fp 't:calls syscalls:sys_enter_getppid => count() by $ustack' \
		"t:raw raw_syscalls:sys_enter if id == $NR_GETPPID"' => count() by $ustack' \
		-- "$LANDLORD" <<<"$(printf 'visit %s %d\n' "$ANN" 1 "$BOB" 2)"
	output=$(<events)
	# The C library's syscall() has no frame pointer, so the walk skips its caller.
	assert_json 'rows | map([.values.count, (.keys.ustack | names[1]), .truncated]) | unique' '[[1, "ann", ["ustack"]], [2, "bob", ["ustack"]]]'
}

has_events() { (($(wc -l <tracer.out) >= $1)); }

# visit_on_second_cpu TURN TENANT COUNT: once the reader has caught up, and so has heard of the CPU.
visit_on_second_cpu() {
	ask landlord call 1
	eventually has_events "$1"
	taskset -pc 1 "${pid[landlord]}"
	ask landlord visit "${@:2}"
}

@test "what is mapped on a CPU that came online after the attach has names" {
	local scope options
	for scope in process system; do
		rm -f landlord.re*
		echo 0 >"$SECOND_CPU"
		start_puppet landlord "$LANDLORD"
		options=(-p "${pid[landlord]}")
		[ "$scope" = process ] || options=()
		start_bprobe tracer --json "${options[@]}" "p:$LANDLORD:called_back"' => count() by $ustack' "p:$LANDLORD:pass"
		echo 1 >"$SECOND_CPU"
		visit_on_second_cpu 1 "$ANN" 1
		echo 0 >"$SECOND_CPU"
		echo 1 >"$SECOND_CPU"
		visit_on_second_cpu 2 "$BOB" 2
		dismiss landlord
		stop tracer
		assert_json 'rows | map([.values.count, (.keys.ustack | names | .[1], last)])' '[[2, "bob", "_start"], [1, "ann", "_start"]]'
	done
}

@test "files of two btrfs subvolumes that share an inode number stay apart" {
	truncate -s 120M disk
	mkfs.btrfs -q disk
	mkdir volume
	modprobe -a loop btrfs
	mount -o loop disk volume
	btrfs -q subvolume create volume/a
	btrfs -q subvolume create volume/b
	cp "$ANN" volume/a/tenant.so
	cp "$BOB" volume/b/tenant.so
	assert_equal "$(stat -c %i volume/a/tenant.so)" "$(stat -c %i volume/b/tenant.so)"
	# With frame pointers, the names are looked up only after the process has gone.
	trace -o events --unwind fp 'p:./volume/a/tenant.so:ann => count()' "p:$LANDLORD:called_back"' => count() by $ustack' \
		-- "$LANDLORD" <<<"$(printf 'visit ./volume/%s/tenant.so %d\n' a 1 b 2)"
	output=$(<events)
	assert_json counts '{ann: 1, called_back: 3}' \
		'rows[1:] | map([.values.count, (.keys.ustack | names[1])])' '[[2, "bob"], [1, "ann"]]'
}
