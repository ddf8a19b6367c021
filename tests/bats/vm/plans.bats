#!/usr/bin/env bats
# The unit tests of the BPF programs, on a kernel whose verifier is stricter than this machine's.
load ../helpers/common

@test "plans run alike under both drivers" {
	run "$BUILD/tests/unit/bpf/plans"
	assert_success
	assert_line --partial PASSED
}
