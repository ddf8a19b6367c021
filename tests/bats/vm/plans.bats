#!/usr/bin/env bats
# The unit tests of the BPF programs, on a kernel whose verifier is stricter than this machine's.
# bats file_tags=old_kernel
load ../helpers/common

@test "plans run alike under both drivers" {
	for program in plans marks values; do
		run "$BUILD/tests/unit/bpf/$program"
		assert_success
		assert_line --partial PASSED
	done
}
