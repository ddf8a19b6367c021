# Assertions on what bprobe printed: $output and $stderr.
# shellcheck disable=SC2154 # run and finish set them

# `accounted` is what became of each event's hits, to compare with the calls that a fixture made.
# shellcheck disable=SC2016 # jq's variables
JQ_DEFINITIONS='
def events: map(select(.type == "event"));
def fields: events | map(.fields);
def rows: map(select(.type == "aggregate"));
def summary: last | select(.type == "summary") | .events;
def accounted: summary | map(.filtered + .delivered + .unread + .lost.ring + .lost.table);
def names: map(split("+")[0] | split(" [")[0]);
def counts: summary | map({(.event): .hits}) | add;
def tally(f): map(f | tostring) | group_by(.) | map({(.[0]): length}) | add;
'

# json FILTER: applies it to the array of all output lines.
json() { jq -cs "$JQ_DEFINITIONS $1" <<<"$output"; }

# assert_json FILTER EXPECTED [FILTER EXPECTED]...: EXPECTED is jq too, so keys need no quotes.
assert_json() {
	local program='' wrong
	while (($#)); do
		program+="({filter: \"${1//[\"\\]/\'}\", actual: [$1], expected: [$2]}"
		program+=' | select(.actual != .expected)),'
		shift 2
	done
	wrong=$(json "$program empty") || wrong='jq failed'
	[ -z "$wrong" ] || fail "$wrong"$'\n'"${output:0:2000}"$'\n'"${stderr:0:1000}"
}

assert_stderr_has() {
	[[ $stderr == *"$1"* ]] || fail "standard error lacks '$1':"$'\n'"$stderr"
}

refute_stderr_has() {
	[[ $stderr != *"$1"* ]] || fail "standard error has '$1':"$'\n'"$stderr"
}

assert_stderr_matches() {
	[[ $stderr =~ $1 ]] || fail "standard error does not match '$1':"$'\n'"$stderr"
}
