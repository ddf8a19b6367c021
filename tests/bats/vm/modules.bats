#!/usr/bin/env bats
# Modules that come and go under a probe.
# shellcheck disable=SC2016,SC2154 # bprobe's variables; the helpers set the others

load ../helpers/common

MODULES=$FIXTURES/modules/$BPROBE_VM

teardown() {
	common_teardown
	[ ! -e /sys/module/lamp ] || rmmod lamp
	[ ! -e /sys/module/lantern ] || rmmod lantern
}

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

@test "a probe in a loaded module survives its reload, and spares another's definition" {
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

@test "a pinned set waits for a module with nobody running" {
	mountpoint -q /sys/fs/bpf || mount -t bpf bpf /sys/fs/bpf
	"$BPROBE" attach --pin lamp 'p:lamp:lamp_start w=@watts:s32'
	insmod "$MODULES/lamp.ko" watts=9
	bprobe read --json -d 1ms lamp
	"$BPROBE" detach lamp
	assert_json fields '[{w: 9}]'
}

@test "Debian's btrfs.ko is probed from its file, before it is loaded" {
	[ ! -e /sys/module/btrfs ] || rmmod btrfs
	start_bprobe b --json "r:$(modinfo -n btrfs):btrfs_init_sysfs ret=\$retval:s32"
	modprobe btrfs
	stop b
	rmmod btrfs
	assert_json fields '[{ret: 0}]'
}
