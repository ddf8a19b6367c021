#!/usr/bin/env bats
# The harm matrix with no scope. Linux 6.1 takes a tenth of a second to remove each probe, so there
# only the small programs get one on every function.
# shellcheck disable=SC2016,SC2154 # bprobe's variables; the helpers set the others
load ../helpers/common
load ../helpers/harm

# bats test_tags=arm64
@test "with no scope, no way of leaving, switching or unwinding a stack is harmed" {
	local program
	for program in "$HARM"/{contexts,throwing}; do
		run_alone "$program"
		beside "$program" '*'
	done
}

# bats test_tags=old_kernel
@test "nor are Rust's panics, or Go with cgo in a stripped file" {
	local every='*'
	[ "$BPROBE_VM" != 6.1 ] || every=
	run_alone "$HARM/panics"
	beside "$HARM/panics" "${every:-cross*}"
	run_alone "$HARM/go-new-lld-stripped"
	beside "$HARM/go-new-lld-stripped" "${every:-main.[cd]*}"
}
