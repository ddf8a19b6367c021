#!/usr/bin/env bats
# Browsing a module's file, which needs neither root nor the kernel that it is for.

load ../helpers/common

@test "list, lines, vars and explain read a module plain, in xz and in zstd" {
	local module=$FIXTURES/modules/6.12/lamp.ko file
	[ -e "$module" ] || skip 'the test modules are built with the suites of the kernels'
	cp "$module" .
	xz -k lamp.ko
	zstd -q lamp.ko
	mkdir sections
	objcopy --compress-debug-sections=zstd lamp.ko sections/lamp.ko
	xz -k sections/lamp.ko
	for file in ./lamp.ko{,.xz,.zst} ./sections/lamp.ko{,.xz}; do
		bprobe list -v "p:$file:lamp_sh*"
		assert_output "p:$file:lamp_shine  # int lamp_shine(int level)"
		bprobe lines "$file:lamp_start"
		assert_line --regexp '^ +4 .*the probed line'
		bprobe vars "$file:lamp_start:4"
		assert_line --partial 'int doubled  %'
		bprobe explain --format kernel "p:$file:lamp_shine level lamp_total"
		assert_output 'p:probe/lamp_shine lamp:lamp_shine+0 level=%di:s32 lamp_total=@lamp_total:s32'
	done
}
