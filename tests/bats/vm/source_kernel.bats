#!/usr/bin/env bats
# Probing the running kernel by source, with Debian's debug information, under KASLR.
# shellcheck disable=SC2016 # specs have a $ of their own

load ../helpers/common
load ../helpers/source

with_debug() {
	only_on 6.1 "the cache has the debug information of 6.1 only"
	needs_kernel_debug
}

# define SPEC...: gives tracefs what `explain --format kernel` prints, in an instance of our own.
define() {
	tracing=/sys/kernel/tracing
	[ -e $tracing/kprobe_events ] || mount -t tracefs none $tracing
	"$BPROBE" explain --format kernel "${@:2}" >definitions
	cat definitions >>"$tracing/$1"
	defined_in=$1
	mkdir "$tracing/instances/source"
	echo 1 >"$tracing/instances/source/events/source/enable"
}

teardown() {
	if [ -n "${defined_in:-}" ]; then
		rmdir "$tracing/instances/source"
		echo '-:source/' >>"$tracing/$defined_in"
	fi
	[ -z "${loaded_dummy:-}" ] || rmmod dummy
	common_teardown
}

@test "a line of a function, a line of a file, a local and a global have the right values" {
	with_debug
	# Line 18 calls the file's own read operation, which /dev/zero has.
	trace --debug-dir "$DEBUG_DIR" \
		'p:vfs_read:18 ret name=file->f_path.dentry->d_name.name:string $caller if count == 777' \
		'p:after fs/read_write.c:476 ret pid_max if ret == 777' \
		-- dd if=/dev/zero of=/dev/null bs=777 count=3 status=none
	assert_json 'events | map(select(.event == "vfs_read_L18").fields)' '[{ret: 0, name: "zero", caller: "ksys_read"}] | . + . + .' \
		'events | map(select(.event == "after").fields.ret)' '[777, 777, 777]' \
		'events | map(.fields.pid_max // empty) | unique' "[$(</proc/sys/kernel/pid_max)]"
}

@test "a function that is always inlined fires with the right value" {
	with_debug
	head -c 4321 /dev/zero >inherited.txt
	# A fork takes one reference for each descriptor.
	trace --vmlinux "$VMLINUX" 'p:get_file name=f->f_path.dentry->d_name.name:string f if f->f_inode->i_size == 4321' \
		-- sh -c 'exec 7<inherited.txt 8<&7; (:); :'
	assert_json 'events | map(select(.site | startswith("dup_fd")).fields.name)' '["inherited.txt", "inherited.txt"]' \
		'fields | map(.f) | unique | length' 1 "summary[0].sites > $(on_arm64 && echo 25 || echo 30)" true
}

@test "a line in a module fires, with the module's own static" {
	with_debug
	modprobe dummy numdummies=2
	loaded_dummy=1
	trace --debug-dir "$DEBUG_DIR" 'p:dummy:dummy_change_carrier:2 new_carrier name=dev->name numdummies' \
		"p:by_file $DUMMY:dummy_change_carrier new_carrier" -- ip link set dummy1 carrier off
	assert_json 'events | sort_by(.event) | map(.fields)' '[{new_carrier: 0}, {new_carrier: 0, name: "dummy1", numdummies: 2}]'
}

@test "the debug information of another kernel is refused" {
	only_on 6.12 "6.1 is the kernel that it belongs to"
	needs_kernel_debug
	refuses 'does not match the running kernel' attach --vmlinux "$VMLINUX" 'p:vfs_read:18 ret'
}

# bats test_tags=new_kernel
@test "without debug information, the error names the package, and BTF still gives parameters" {
	refuses "install linux-image-$(uname -r)-dbg" explain 'p:vfs_read:18 ret'
	bprobe vars vfs_read
	assert_line --regexp "^  size_t count +$ARG3\$"
}

@test "a function's name covers its clones" {
	name=$(awk '$2 == "t" && $3 ~ /\.isra\.0$/ && NF == 3 { print $3; exit }' /proc/kallsyms)
	bprobe explain "p:${name%%.*} \$arg1"
	says "$name+0x0" unavailable
}

@test "tracefs takes the kernel's format for a line, and reads the same values" {
	with_debug
	local limit=pid_max
	lists_variables || limit="\\$(</proc/sys/kernel/pid_max):s32"
	define kprobe_events --vmlinux "$VMLINUX" \
		"p:source/line vfs_read:18 count=count name=file->f_path.dentry->d_name.name:string limit=$limit" \
		'r:source/result vfs_read ret=$retval'
	dd if=/dev/zero of=/dev/null bs=777 count=1 status=none
	echo 0 >"$tracing/instances/source/tracing_on"
	output=$(grep -E '^ *dd-' "$tracing/instances/source/trace")
	says "count=777 name=\"zero\" limit=$(</proc/sys/kernel/pid_max)" ret=777
}

@test "tracefs takes the kernel's format for a program, and reads the same values" {
	app=$FIXTURES/awkward
	define uprobe_events "p:source/scale $app:scale n=n name=c->name:string total=counter" \
		"p:source/bits $app:bits wide=f->wide pair=f->bytes" "p:source/nine $app:nine g=g i=i" \
		"r:source/result $app:alternate ret=\$retval"
	"$app"
	output=$(<"$tracing/instances/source/trace")
	says 'n=7 name="fast" total=1234567' 'wide=5000 pair={1,2}' 'g=-7 i=-9' ret=-11
}
