# shellcheck disable=SC2016 # specs have dollars of their own
# bats file_tags=slow
load ../helpers/common

STEP="p:$PUPPET:step number=\$arg1:u32 text=\$arg2:string"

# Starts a tracer whose output nobody reads until `resume_reader`.
start_stalled() {
	start_puppet traced "$PUPPET"
	mkfifo pipe gate
	start reader sh -c 'exec <pipe; read -r _ <gate; exec cat'
	start_bprobe tracer -o pipe --buffer 64K -p "${pid[traced]}" "$@" "$STEP"
}

resume_reader() {
	echo >gate
	echo exit >&"${requests[traced]}"
	finish tracer
	assert_success
	eventually has_ended reader
}

@test "a million events with a string reach a file, in order, with none lost" {
	bprobe attach -o events "$STEP" -- "$PUPPET" step 1000000
	assert_success
	refute_stderr_has lost
	run awk -F ' number=' '$2 != (NR - 1) " text=\"a string of some length\"" { wrong++ }
		END { print NR, wrong + 0 }' events
	assert_output '1000000 0'
}

@test "with a stalled reader, delivered + lost = made" {
	start_stalled --json
	ask traced step 1000000
	resume_reader
	output=$(<reader.out)
	assert_json 'summary[0] | .hits, .delivered + .lost.ring, .lost.ring > 0' '1000000, 1000000, true' \
		'(events | length) == summary[0].delivered' true
}

@test "in text, a loss is reported on standard error" {
	start_stalled
	ask traced step 100000
	resume_reader
	assert_stderr_matches 'lost ([0-9]+) of 100000'
	assert_equal $((BASH_REMATCH[1] + $(wc -l <reader.out))) 100000
}

@test "-n stops after exactly that many, and accounts for the rest" {
	start_puppet traced "$PUPPET"
	start_bprobe tracer --json -n 7 -p "${pid[traced]}" "$STEP"
	kill -STOP "${pid[tracer]}"
	ask traced step 5000
	kill -CONT "${pid[tracer]}"
	finish tracer
	assert_success
	assert_json 'fields | map(.number)' '[range(7)]' 'summary[0] | .delivered, .unread' '7, 4993' accounted '[5000]'
}

@test "a failed read is never shown as 0" {
	local spec="p:$PUPPET:step bad=+0(\$arg1):u64 deep=+0(+0(\$arg1)):u8[2] good=\$arg1:u8"
	trace "$spec" -- "$PUPPET" step 1
	assert_json 'events[] | .fields, .errors' '{bad: null, deep: null, good: 0}, {bad: "fault", deep: "fault"}' \
		'summary[0] | .unknown, .delivered' '1, 1'
	bprobe attach "$spec" -- "$PUPPET" step 1
	assert_output --partial 'bad=(fault) deep=(fault) good=0'
}

@test "a short string does not pay for the longest: a small ring holds hundreds" {
	start_puppet traced "$PUPPET"
	start_bprobe tracer --json --buffer 64K -p "${pid[traced]}" "$STEP"
	kill -STOP "${pid[tracer]}"
	ask traced step 400
	kill -CONT "${pid[tracer]}"
	stop tracer
	assert_json 'summary[0] | .delivered, .lost.ring' '400, 0'
}

@test "one idle event is printed without waiting for a batch" {
	start_puppet traced "$PUPPET"
	start_bprobe tracer -p "${pid[traced]}" "$STEP"
	ask traced step 1
	eventually file_has tracer.out 'number=0'
	refute has_ended tracer
}

@test "the reader is woken for batches, not for each event" {
	start_puppet traced "$PUPPET"
	start_bprobe tracer -o /dev/null -p "${pid[traced]}" "$STEP"
	ask traced step 200000
	run awk '$1 == "voluntary_ctxt_switches:" { print $2 }' "/proc/${pid[tracer]}/status"
	assert [ "$output" -lt 4000 ]
}

@test "racing marks are each taken whole, and under their own key" {
	trace 'p:place '"$FIXTURES/harm/racing:place"' k=$arg1 turn=$arg2 => mark m($arg1)' \
		"p:$FIXTURES/harm/racing:take"' since m($arg1) => count() by wrong=(m.k != $arg1 || m.turn % 4 != $arg1)' \
		-- "$FIXTURES/harm/racing" 3000000
	assert_json 'rows | map(.keys.wrong)' '[0]' counts '{place: 3000000, take: 3000000}' 'summary | map(.lost[]) | add' 0
}
