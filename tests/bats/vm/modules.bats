#!/usr/bin/env bats
# Modules that come and go under a probe.
# shellcheck disable=SC2016,SC2154 # bprobe's variables; the helpers set the others

load ../helpers/common

MODULES=$FIXTURES/modules/$BPROBE_VM

teardown() {
	[ -z "${pid[swapper]:-}" ] || stop_swapping
	common_teardown
	[ ! -e /sys/module/lamp ] || rmmod lamp
	[ ! -e /sys/module/lantern ] || rmmod lantern
}

# bats test_tags=newest_kernel
@test "an init function, a line in it and a global are caught at each load, in the right module" {
	line=$(grep -n 'the probed line' "$MODULES/lamp.c")
	start_bprobe b --json 'p:lamp:lamp_start w=@watts:s32' "p:line $MODULES/lamp.ko:lamp.c:${line%%:*} doubled lamp_total" \
		'p:lantern:lamp_shine w=@watts:s32 $kstack' 'p:lamp:no_such x=@nothing' 'p:lamp:lamp_hidden'
	insmod "$MODULES/lamp.ko" watts=5
	eventually file_has b.err 'cannot be probed'
	rmmod lamp
	insmod "$MODULES/lantern.ko" watts=6
	insmod "$MODULES/lamp.ko" watts=7
	stop b
	assert_success
	assert_json 'events | map([.event, (.fields | del(.kstack))[]])' \
		'[["lamp_start", 5], ["line", 10, 1010], ["lamp_shine", 6], ["lamp_shine", 6], ["lamp_start", 7], ["line", 14, 1014]]' \
		'fields[2].kstack[0] | test("^lamp_shine.*lantern")' true \
		'fields | map(.kstack // [] | .[] | select(test("\\[lamp\\]"))) | length' 0
	assert_stderr_has "has no function 'no_such'"
	assert_stderr_has "has no symbol 'nothing'"
	assert_stderr_has 'lamp_hidden+0x0 cannot be probed'
	refute_stderr_has 'lamp_start'
}

# bats test_tags=old_kernel
@test "a probe in a loaded module survives its reload, and spares another's definition" {
	needs_listed_variables
	events=/sys/kernel/tracing/kprobe_events
	[ -e "$events" ] || mount -t tracefs tracefs "${events%/*}"
	echo 'p:somebody/else vfs_statfs' >>"$events"
	insmod "$MODULES/lantern.ko"
	insmod "$MODULES/lamp.ko" watts=1
	start_bprobe b --json 'p:lamp:lamp_shine n=$arg1:s32 w=@watts:s32'
	echo 30 >/sys/module/lantern/parameters/level
	echo 40 >/sys/module/lamp/parameters/level
	rmmod lamp lantern
	insmod "$MODULES/lamp.ko" watts=2
	stop b
	left=$(<"$events")
	echo '-:somebody/else' >>"$events"
	assert_json 'fields | map([.n, .w])' '[[40, 1], [4, 2], [5, 2]]'
	[[ $left == *somebody/else* && $left != *lamp* ]]
}

# bats test_tags=new_kernel
@test "a pinned set waits for a module with nobody running" {
	mountpoint -q /sys/fs/bpf || mount -t bpf bpf /sys/fs/bpf
	"$BPROBE" attach --pin lamp 'p:lamp:lamp_start w=@watts:s32'
	insmod "$MODULES/lamp.ko" watts=9
	bprobe read --json -d 1ms lamp
	"$BPROBE" detach lamp
	assert_json fields '[{w: 9}]'
}

# bats test_tags=old_kernel
@test "a module that comes back rebuilt is reported, where a probe depends on the build" {
	mountpoint -q /sys/fs/bpf || mount -t bpf bpf /sys/fs/bpf
	local spec="p:$MODULES/lamp.ko:lamp_shine level"
	"$BPROBE" attach --pin lamp "$spec"
	start_bprobe typed "$spec"
	start_bprobe plain --json 'p:lamp:lamp_start total=@lamp_total:s32'
	insmod "$MODULES/lamp.ko"
	rmmod lamp
	bprobe status lamp
	local before=$stderr
	insmod "$MODULES/rebuilt/lamp.ko"
	rmmod lamp
	bprobe status lamp
	"$BPROBE" detach lamp
	assert_equal "$before" ''
	assert_stderr_has 'module lamp came in another build'
	stop typed
	assert_equal "${#lines[@]}" 2
	assert_stderr_has 'module lamp came in another build'
	stop plain
	refute_stderr_has 'another build'
	assert_json 'fields | map(.total)' '[1000, 2000]'
}

# The two have the same layout, and take each other's memory. Each writer's name says whose it is.
swap_modules() {
	local name
	until [ -e enough ]; do
		for name in lamp lantern; do
			insmod "$MODULES/$name.ko"
			printf %s "$name" >/proc/self/comm
			echo 1 >"/sys/module/$name/parameters/level"
			printf bash >/proc/self/comm
			rmmod "$name"
		done
	done
}

stop_swapping() {
	: >enough
	finish swapper
}

# bats test_tags=old_kernel
@test "modules that come and go cause no error and no wrong name" {
	modprobe dummy numdummies=1
	start swapper swap_modules
	start_bprobe b --json 'p:caller msleep $kstack if $comm ~ "la*"' \
		'p:steady dummy:dummy_get_stats64 $kstack'
	eventually file_has b.out '"comm":"lantern"'
	file_has /proc/net/dev dummy0
	stop_swapping
	insmod "$MODULES/lamp.ko"
	(printf lamp >/proc/self/comm && echo 1 >/sys/module/lamp/parameters/level)
	stop b
	rmmod dummy
	assert_success
	assert_equal "$stderr" 'bprobe: attached 2 events at 2 sites'
	local callers='events | map(select(.event == "caller") | [.comm, .fields.kstack[1]])'
	assert_json "$callers"' | map(select(.[0] as $name | .[1] | test("^(0x|set_level.*\\[\($name)\\])") | not))' '[]' \
		"$callers"' | last[1] | test("^set_level")' true \
		'events | map(select(.event == "steady").fields.kstack[0] | test("^dummy_get_stats64")) | unique' '[true]'
}

# bats test_tags=old_kernel
@test "a return's caller is not named after a module that has made way for another" {
	insmod "$MODULES/lamp.ko"
	start_bprobe b 'r:msleep if $comm == "lantern"'
	rmmod lamp
	insmod "$MODULES/lantern.ko"
	(printf lantern >/proc/self/comm && echo 1 >/sys/module/lantern/parameters/level)
	stop b
	assert_output --regexp '\(set_level\+[^ ]* \[lantern\] <- msleep\)'
}

# bats test_tags=new_kernel
@test "a stack keeps the names of a module that was there at the start, and then left" {
	insmod "$MODULES/lamp.ko"
	start_bprobe b --json 'p:slept msleep if $comm == "lamp" => count() by $kstack'
	(printf lamp >/proc/self/comm && echo 1 >/sys/module/lamp/parameters/level)
	rmmod lamp
	stop b
	assert_output --regexp '"set_level\+[^ ]* \[lamp\]"'
}

# bats test_tags=new_kernel
@test "a stack keeps the names of a module that outlasted other loads, and then left" {
	local round
	insmod "$MODULES/lamp.ko"
	start_bprobe b --json 'p:slept msleep if $comm == "lamp" => count() by $kstack' \
		'p:seen msleep $kstack if $comm ~ "lantern*"'
	(printf lamp >/proc/self/comm && echo 1 >/sys/module/lamp/parameters/level)
	for round in 1 2 3; do
		[ $round -lt 3 ] || rmmod lamp
		insmod "$MODULES/lantern.ko"
		(printf lantern%d $round >/proc/self/comm && echo 1 >/sys/module/lantern/parameters/level)
		# To print this stack, bprobe has read the modules' symbols again.
		eventually file_has b.out lantern$round
		rmmod lantern
	done
	stop b
	assert_output --regexp '"set_level\+[^ ]* \[lamp\]"'
}

# bats test_tags=old_kernel
@test "list names the functions of a module that is installed, and they wait for it" {
	bprobe list -v 'p:dummy:dummy_get_*'
	assert_success
	assert_line --regexp '^p:dummy:dummy_get_stats64( |$)'
	echo "$output" >listed
	start_bprobe b --json -F listed
	modprobe dummy numdummies=1
	file_has /proc/net/dev dummy0
	stop b
	rmmod dummy
	assert_json 'events | map(select(.comm | test("udev") | not).event) | unique' '["dummy_get_stats64"]'
}

# bats test_tags=new_kernel
@test "a freed init function is neither refused nor taken for the code that has its memory" {
	start_bprobe b --json 'r:lamp:lamp_start' 'p:caller msleep $kstack if $comm == "lantern"'
	insmod "$MODULES/lamp.ko"
	insmod "$MODULES/lantern.ko"
	(printf lantern >/proc/self/comm && echo 1 >/sys/module/lantern/parameters/level)
	stop b
	assert_json 'events | map(.event)' '["lamp_start__return", "caller"]' \
		'fields[1].kstack[1] | test("^set_level.*lantern")' true
	refute_stderr_has 'lamp_start'
}

# bats test_tags=old_kernel
@test "a module's file is probed from xz and from zstd, before it is loaded and after" {
	xz -0 <"$MODULES/lamp.ko" >lamp.ko.xz
	zstd -q <"$MODULES/lantern.ko" >lantern.ko.zst
	insmod "$MODULES/lantern.ko"
	start_bprobe b --json 'p:a ./lamp.ko.xz:lamp_shine level lamp_total' \
		'p:b ./lantern.ko.zst:lamp_shine level lamp_total'
	insmod "$MODULES/lamp.ko" watts=5
	echo 30 >/sys/module/lantern/parameters/level
	stop b
	assert_json 'events | map([.event, .fields[]])' '[["a", 10, 1000], ["a", 11, 1010], ["b", 30, 1001]]'
}

# bats test_tags=new_kernel
@test "Debian's btrfs.ko is probed from its file, before it is loaded" {
	[ ! -e /sys/module/btrfs ] || rmmod btrfs
	start_bprobe b --json "r:$(modinfo -n btrfs):btrfs_init_sysfs ret=\$retval:s32"
	modprobe btrfs
	stop b
	rmmod btrfs
	assert_json fields '[{ret: 0}]'
}
