#!/usr/bin/env bats
# The guard. A loop that does nothing but hit a probe spends nearly all its time there, on any machine.
# shellcheck disable=SC2016,SC2154 # bprobe's variables; the helpers set the others
# bats file_tags=old_kernel
load ../helpers/common

HOT="p:hot $PUPPET:step => count()"
RARE="usdt:$PUPPET:puppet:first => count()"

# bats test_tags=slow
@test "an event that costs too much loses its probes, and the others go on" {
	local scope deadline
	for scope in -p -fp; do
		rm -f traced.*
		deadline=$((SECONDS + PATIENCE))
		start_puppet traced "$PUPPET"
		start_bprobe tracer --json --max-overhead 5% "$scope" "${pid[traced]}" "$HOT" "$RARE"
		until file_has tracer.err overhead || ((SECONDS > deadline)); do
			ask traced step 20000
		done
		eventually answers traced code intact
		ask traced guarded 1
		stop tracer
		assert_success
		assert_stderr_matches 'hot: removed its probes for their overhead of about [0-9]+% .* at [0-9]+ firings a second'
		assert_json 'summary | map(.stopped)' '["overhead", null]' \
			'rows | map(.values.count) | .[0] > 0, .[1]' 'true, 1'
		dismiss traced
	done
}
