# shellcheck disable=SC2016 # specs have dollars of their own
load ../helpers/common

STEP="p:$PUPPET:step number=\$arg1:u32"

@test "text events have the shape of the kernel's trace lines" {
	bprobe attach "$STEP" "r:$PUPPET:step \$retval:s32" -- "$PUPPET" step 2
	assert_success
	assert_equal "${#lines[@]}" 4
	assert_line -n 2 --regexp '^ {10}puppet-[0-9 ]{7} \[[0-9]{3}\] +[0-9]+\.[0-9]{6}: step: \(0x[0-9a-f]+\) number=1$'
	assert_line -n 3 --regexp ': step__return: \(0x[0-9a-f]+ <- 0x[0-9a-f]+\) ret=2$'
	assert_stderr_matches '^bprobe: attached[^
]*$'
}

@test "JSON events have every member, and the summary is last" {
	trace "$STEP" -- "$PUPPET" step 1
	assert_json 'first | del(.time_ns, .cpu, .pid, .tid)' \
		'{type: "event", event: "step", comm: "puppet", site: "step+0x0", fields: {number: 0}}' \
		'first | .pid == .tid, .time_ns > 0, (.cpu | type)' 'true, true, "number"' \
		'summary[] | del(.lost.missed)' '{event: "step", sites: 1, hits: 1, filtered: 0,
			delivered: 1, unread: 0, unknown: 0, lost: {ring: 0, table: 0}}'
}

@test "text escapes control bytes, and marks faults and cut strings" {
	bprobe attach --max-string 10 "p:$FIXTURES/values:take_text text=\$arg2:string" -- "$FIXTURES/values"
	assert_line -n 0 --partial 'text="never touc"...'
	assert_line -n 3 --partial 'text=(fault)'
	assert_line -n 5 --partial 'text=""'
	assert_line -n 6 --partial 'text="a\"b\\c\n\x1b[0m"'
	refute_line --partial '[0m"...'
}

@test "--max-string can be raised" {
	trace --max-string 8000 "p:$FIXTURES/values:take_long_text text=\$arg2:string" -- "$FIXTURES/values"
	assert_json 'events | last | (.fields.text | length), .truncated' '6000, null'
}

@test "bprobe exits with the command's status" {
	bprobe attach "$STEP" -- sh -c 'exit 42'
	assert_failure 42
	bprobe attach "$STEP" -- sh -c 'kill -TERM $$'
	assert_failure 143
}

@test "a command is traced from its first instruction, and across exec" {
	trace "p:$PUPPET:_start" "p:$PUPPET:main" -- sh -c 'exec "$0" step 0' "$PUPPET"
	assert_json 'events | map(.event)' '["_start", "main"]'
}

@test "-d ends the run, and removes the breakpoint" {
	start_puppet traced "$PUPPET"
	trace -d 200ms -p "${pid[traced]}" "$STEP"
	assert_json 'summary[0].hits' 0
	assert_answer traced code intact
}

@test "-o takes the data, and leaves standard output to the command" {
	bprobe attach -o events "$STEP" -- sh -c 'echo hello; exec "$0" step 3' "$PUPPET"
	assert_output hello
	assert_equal "$(grep -c ' step: ' events)" 3
}

@test "-p can be repeated, and the run ends with the last process" {
	start_puppet one "$PUPPET"
	start_puppet two "$PUPPET"
	start_bprobe tracer --json -p "${pid[one]}" -p "${pid[two]}" "$STEP"
	ask one step 1
	stop one
	ask two step 2
	stop two
	finish tracer
	assert_success
	assert_json 'events | tally(.pid) | [.[]] | sort' '[1, 2]'
}

@test "SIGINT and SIGTERM drain, print the summary and exit cleanly" {
	start_puppet traced "$PUPPET"
	for signal in INT TERM; do
		start_bprobe tracer --json -p "${pid[traced]}" "$STEP"
		ask traced step 100
		stop tracer "$signal"
		assert_success
		assert_json 'events | length' 100 'summary[0].delivered' 100
		assert_answer traced code intact
	done
}

@test "after SIGKILL nothing fires any more" {
	start_puppet traced "$PUPPET"
	start_bprobe tracer -p "${pid[traced]}" "$STEP"
	assert_answer traced code patched
	stop tracer KILL
	eventually answers traced code intact
}

@test "-F takes comments, blank lines, CRLF, a BOM, tabs and removals" {
	printf '\xef\xbb\xbf# saved\r\n\r\np:app/kept\t%s\tn=%%di:u8 # why\r\np:gone %s\n-:gone\n' \
		"$PUPPET:step" "$PUPPET:main" >specs
	trace -F specs -- "$PUPPET" step 2
	assert_json 'events[] | [.event, .fields.n]' '["kept", 0], ["kept", 1]'
	trace -F - -- "$PUPPET" step 1 <specs
	assert_json 'summary[] | [.event, .hits]' '["kept", 1]'
}

@test "a program that uses only the library's header gets events, and errors as values" {
	start_puppet traced "$PUPPET"
	run "$FIXTURES/library_client" "${pid[traced]}" "p:$PUPPET:stpe"
	assert_output --regexp '^input error: .*stpe'
	start client "$FIXTURES/library_client" "${pid[traced]}" "$STEP text=\$arg2:string"
	await_attached client
	ask traced step 2
	stop traced
	finish client
	assert_output --regexp '^step 0 "?a string of some length"?.step 1 .*2 hits$'
}

@test "such a program reads rows too, largest first, with their buckets" {
	start_puppet traced "$PUPPET"
	start client "$FIXTURES/library_client" "${pid[traced]}" "p:$PUPPET:step"' => sum($arg1), lhist($arg1,0,6,3) by odd=($arg1&1)'
	await_attached client
	ask traced step 10
	stop traced
	finish client
	assert_output - <<-END
		step 1: 25, 1 from 0 to 2, 2 from 3 to 5, 2 from 6 to inf
		step 0: 20, 2 from 0 to 2, 1 from 3 to 5, 2 from 6 to inf
		10 hits
	END
}

@test "--user runs the command as that user, traced, and with none of bprobe's descriptors" {
	run sh -c 'ls /proc/self/fd'
	local inherited=${lines[*]}
	trace -o events --user nobody 'p:libc:getuid' -- sh -c 'echo "$USER"; ls /proc/self/fd; exec id'
	assert_equal "${lines[*]}" "nobody $inherited $(id nobody)"
	output=$(<events)
	assert_json 'events | any(.comm == "id")' true
	bprobe attach --user no-such-user p:libc:getuid -- true
	assert_failure 2
	assert_stderr_has "no user 'no-such-user'"
	bprobe attach --user nobody "p:$PUPPET:step"
	assert_failure 2
}
