#!/usr/bin/env bats
# The guard; everywhere/overhead.bats has the removal itself.
# shellcheck disable=SC2016,SC2154 # bprobe's variables; the helpers set the others
# bats file_tags=slow
load ../helpers/common

HOT="p:hot $PUPPET:step => count()"
# Hours with the probe, and seconds without.
ENDLESS=("$PUPPET" step 2000000000)

@test "when no event is left, what was gathered is printed, and the command goes on" {
	trace --max-overhead 5 "r:$PUPPET:step"' => count(), max($latency)' -- "${ENDLESS[@]}"
	assert_json 'summary[0].stopped' '"overhead"' 'rows[0].values.count > 0' true
}

@test "it acts while nobody reads the output" {
	start_puppet traced "$PUPPET"
	mkfifo pipe
	start reader sh -c 'exec <pipe; exec sleep 600'
	start_bprobe tracer -o pipe --max-overhead 5 -p "${pid[traced]}" "p:$PUPPET:step"
	ask traced step 2000000000
	assert_answer traced code intact
}

@test "of a glob, only the function that is hot is removed" {
	trace --max-overhead 5 "p:$PUPPET:* => count()" -- "${ENDLESS[@]}"
	assert_json 'summary | map(select(.stopped).event)' '["step"]' 'counts.main' 1
}

@test "a graph is removed as a whole" {
	bprobe graph --json --max-overhead 5 "$PUPPET:step if 0" -- "${ENDLESS[@]}"
	assert_success
	assert_json 'summary | map(.stopped)' '["overhead", "overhead"]'
}

@test "without the option there is one warning, and nothing is removed" {
	local deadline=$((SECONDS + PATIENCE)) rounds=0
	start_puppet traced "$PUPPET"
	start_bprobe tracer --json -p "${pid[traced]}" "$HOT"
	until file_has tracer.err --max-overhead || ((SECONDS > deadline)); do
		ask traced step 100000
		rounds=$((rounds + 1))
	done
	ask traced step 300000
	stop tracer
	assert_equal "$(grep -c 'hot: .*overhead.*--max-overhead' <<<"$stderr")" 1
	assert_json 'summary[0] | .hits, has("stopped")' "$((100000 * (rounds + 3))), false"
}

@test "a probe that seldom fires is left alone" {
	start_puppet traced "$PUPPET"
	start_bprobe tracer --json --max-overhead 5 -p "${pid[traced]}" "$HOT"
	for _ in {1..30}; do
		ask traced step 10
		pause 0.05
	done
	stop tracer
	refute_stderr_has overhead
	assert_json 'summary[0] | .hits, has("stopped")' '300, false'
}

@test "a limit that is no percentage, or is for a pinned set, is refused" {
	local limit
	for limit in 0 101 -5 5x %5 nan 0x5 ''; do
		bprobe attach --max-overhead "$limit" "$HOT" -- true
		assert_failure 2
		assert_stderr_has 'takes a percentage'
	done
	bprobe attach --pin guarded --max-overhead 5 "$HOT" -- true
	assert_failure 2
	assert_stderr_has 'a pinned set cannot have --max-overhead'
}

@test "a cost that is spread over many events, each within the limit, still gets its warning" {
	local specs=() index
	for index in {1..40}; do
		echo "void part$index(void) {}"
		specs+=("part$index();")
	done >program.c
	echo "int main(void) { for (;;) { ${specs[*]} } }" >>program.c
	gcc -o program program.c
	start traced ./program
	start_bprobe tracer --json --max-overhead 25 -p "${pid[traced]}" 'p:./program:part* => count()'
	eventually file_has tracer.err 'judges each event alone'
	stop tracer
	assert_json 'summary | map(.stopped) | unique' '[null]'
}
