#!/usr/bin/env bats
# The BPF programs, on a kernel whose verifier is stricter than this machine's.
# shellcheck disable=SC2016 # bprobe's variables
# bats file_tags=old_kernel
load ../helpers/common

@test "plans run alike under both drivers" {
	for source in "$ROOT"/tests/unit/bpf/*.c; do
		run "$BUILD/tests/unit/bpf/$(basename "$source" .c)"
		assert_success
		assert_line --partial PASSED
	done
}

# Under CONFIG_HARDENED_USERCOPY, such a copy into a large map takes a lock that all CPUs share.
@test "a uprobe reads memory that is there without a look-up of its scratch area" {
	trace --max-string 60000 'p:find_vmap_area if $comm == "orders" => count()' \
		"p:$FIXTURES/orders:place_order order->cents *order note:string" -- "$FIXTURES/orders" 200
	assert_json 'summary | map(.delivered)' '[0, 200]'
}
