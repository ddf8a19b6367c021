#!/usr/bin/env bats
# The ways to build for arm64.
# shellcheck disable=SC2016 # bprobe's variables
load ../helpers/common
load ../helpers/builds

# assert_traces_after SCRIPT: it runs in the VM, and leaves a bprobe in $TMPDIR.
assert_traces_after() {
	run "$ROOT/tools/vm" arm64-6.12 sh -ec "$1"'
		"$TMPDIR"/bprobe attach "r:vfs_read count \$retval if count == 77" -- dd if=/dev/zero of=/dev/null bs=77 count=1' 3>&-
	assert_success
	assert_line --regexp 'count=77 ret=77$'
}

@test "make builds on arm64" {
	"$ROOT/tools/fetch-arm64" compilers
	VM_TIMEOUT=14400 assert_traces_after "env -u MAKEFLAGS make -s -C $ROOT"' BUILD="$TMPDIR" CC=gcc HOSTCC=gcc CFLAGS=-O0 WERROR=-Werror'
}

@test "the package and the static file that are built on x86-64 trace on arm64" {
	build_as arm64 ARCH=arm64 NATIVE_BUILD="$BUILD" deb static
	run -0 dpkg-deb --field "$MATRIX"/arm64/bprobe_*.deb Architecture
	assert_output arm64
	dpkg-deb --extract "$MATRIX"/arm64/bprobe_*.deb "$MATRIX/arm64/package"
	assert_traces_after "cp $MATRIX/arm64/package/usr/bin/bprobe"' "$TMPDIR"'
	assert_traces_after "cp $MATRIX/arm64/bprobe-static"' "$TMPDIR"/bprobe'
}
