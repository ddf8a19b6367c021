#!/usr/bin/env bats
# A hit that waits for a page does not hold up the reader.
# shellcheck disable=SC2016,SC2154 # bprobe's variables; the helpers set the others
load ../helpers/common

@test "intervals go on while a hit waits for a page, and that hit counts once" {
	local driver
	for driver in frozen table; do
		start_puppet "$driver" "$SERVICES/landlord"
		start_bprobe tracer --json --driver "$driver" -i 100ms -p "${pid[$driver]}" \
			"p:$SERVICES/landlord:pass => count() by first:string, second:string"
		# The calls come first, since on Linux 6.1 a sleeping hit holds up the others of its CPU.
		kill -STOP "${pid[tracer]}"
		ask "$driver" call 3
		ask "$driver" stall
		kill -CONT "${pid[tracer]}"
		eventually file_has tracer.out '"second":"there'
		ask "$driver" release
		dismiss "$driver"
		finish tracer
		assert_json 'rows | group_by(.keys) | map([(.[0].keys[] | length), (map(.values.count) | add)])' '[[57, 0, 1], [57, 49, 3]]' \
			'summary[0] | [.hits, .delivered]' '[4, 4]'
	done
}
