# Compares the returns that bprobe reports with those that tests/fixtures/harm/endings.cc prints.
# shellcheck disable=SC2034,SC2016,SC2154 # shared with the tests and the other helpers

ENDINGS=$FIXTURES/harm/endings
RESULTS='n=$arg1:s64 r=$retval:s64 $latency'

# assert_returns FUNCTION...: $output has the events, and the file `printed` the program's lines.
assert_returns() {
	local names="$*"
	json 'events[] | "\(.event | sub("__return$"; "")) \(.fields.n) \(.fields.r)"' | tr -d '"' >reported
	grep -E "^(${names// /|}) " printed >expected
	diff expected reported
	assert_json 'fields | all(.latency > 0)' true 'summary | map(.unknown, .lost[]) | add' 0
}

# same_returns PROGRAM 'FUNCTION...' ARG...: the arguments end in what runs the program.
same_returns() {
	local names name specs=()
	read -ra names <<<"$2"
	for name in "${names[@]}"; do
		specs+=("r:$1:$name $RESULTS")
	done
	trace -o events "${specs[@]}" "${@:3}"
	echo "$output" >printed
	output=$(<events)
	assert_returns "${names[@]}"
}
