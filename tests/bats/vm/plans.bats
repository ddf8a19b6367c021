#!/usr/bin/env bats
# The unit tests of the BPF programs, on a kernel whose verifier is stricter than this machine's.
# bats file_tags=old_kernel
load ../helpers/common

@test "plans run alike under both drivers" {
	for source in "$ROOT"/tests/unit/bpf/*.c; do
		run "$BUILD/tests/unit/bpf/$(basename "$source" .c)"
		assert_success
		assert_line --partial PASSED
	done
}
