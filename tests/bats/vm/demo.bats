#!/usr/bin/env bats
# builds/distributions.bats runs all of `make demo`, on fresh installations.
# bats file_tags=old_kernel
load ../helpers/common

@test "the demo traces the kernel, the C library and Python" {
	run "$ROOT/tools/demo" 3>&-
	assert_success
	assert_line --regexp ': vfs_read: \(vfs_read\+0x0/0x[0-9a-f]+\) file=0xfff'
	assert_line --regexp ': getenv: .* name="[A-Z_]+"'
	assert_line --regexp 'module="bisect"'
}
