#!/usr/bin/env bats
# shellcheck disable=SC2016 # specs are full of dollars
load ../helpers/common

WORKLOAD=$FIXTURES/workload
KEYED=p:$WORKLOAD:keyed

@test "in a pipe, tables are aligned and histograms have bars and units, all in plain text" {
	bprobe attach "$KEYED"' => count(), sum(value) by name:string' "$KEYED"' => hist(value)' -- "$WORKLOAD" keys 14
	assert_output - <<-'EOF'
		keyed:
		  name     count  sum
		  "fine"      12   84
		  (fault)      2    7

		keyed_1:
		    hist:
		    [0]                           1 |#######                                 |
		    [1]                           1 |#######                                 |
		    [2, 4)                        2 |##############                          |
		    [4, 8)                        4 |###########################             |
		    [8, 16)                       6 |########################################|
	EOF
	bprobe attach "r:$WORKLOAD:nested"' => hist($latency), min($latency)' -- "$WORKLOAD" results 0
	assert_output --regexp 'min=[0-9.]+ m?s.*\[[0-9.]+ ms, [0-9.]+ m?s\)'
}

on_terminal() {
	local command
	printf -v command '%q ' "$BPROBE" attach -i 20ms "$KEYED => count() by key" -- "$WORKLOAD" threads 1000
	run env TERM=xterm "$@" script -qec "$command" /dev/null </dev/null
	assert_success
}

@test "a terminal gets colour and a refresh in place; NO_COLOR turns the colour off" {
	on_terminal NO_COLOR=
	assert_output --partial $'\e[H\e[J\e[1mkeyed'
	on_terminal NO_COLOR=1
	assert_output --partial $'\e[H\e[Jkeyed'
	refute_output --partial $'\e[0m'
}

@test "folded stacks parse strictly, and no name can forge a frame" {
	bprobe attach --format folded "$KEYED"' => sum(value) by $ustack, name:string' -- "$WORKLOAD" hostile
	assert_success
	run env LC_ALL=C awk -F';' '!/^[^;\001-\037]+(;[^;\001-\037]+)* [0-9]+$/ { exit 1 } { print $1, "|", $(NF - 2), $(NF - 1), $NF }' <<<"$output"
	assert_success
	assert_line 'plain | main hostile keyed 2'
	assert_line 'a\x3bb 7\n"c"\\x1b[2J\xff | main hostile keyed 2'
}

@test "perfetto output is one JSON document, in which latencies are spans that nest" {
	bprobe attach --format perfetto "r:$WORKLOAD:nested"' depth $latency' "p:$WORKLOAD:overwrite" -- "$WORKLOAD" results 0
	assert_success
	assert_json 'length' 1 \
		'.[0].traceEvents | map(.ph)' '["M", "X", "X", "X", "i"]' \
		'.[0].traceEvents[1:4] | [map(.args.depth), (map(.ts) | . == (sort | reverse)), (map(.ts + .dur) | . == sort)]' '[[1, 2, 3], true, true]' \
		'.[0].traceEvents[1] | .dur >= 10000 and (.dur * 1000 | round) == .args.latency' true
}

@test "promtool accepts every kind of metric, with hostile labels" {
	bprobe attach --format prometheus \
		"r:$WORKLOAD:keyed"' => count(), sum(value), avg(value), max(value), hist($latency), lhist(value, 0, 4, 1), p99.9($latency) by name:string, le=key, key_le=key' \
		-- "$WORKLOAD" hostile
	assert_success
	assert_line 'bprobe_keyed__return_count_total{event="keyed__return",name="plain",key_le="1",key_key_le="1"} 1'
	run "$FIXTURES/promtool" check metrics <<<"$output"
	assert_success
}

@test "under -i, the Prometheus file is replaced whole and counts from the start" {
	local counts=() line
	echo '# old' >metrics.prom
	chmod 644 metrics.prom
	ln metrics.prom old
	start_bprobe tracer -i 10ms -o metrics.prom --format prometheus "$KEYED => count()" -- "$WORKLOAD" threads 50000
	until has_ended tracer; do
		output=$(<metrics.prom)
		[[ $output == '# old' || $output == *'cause="missed"} 0' ]] || fail "half a file: $output"
		[[ ! $output =~ count_total\{[^}]*\}\ ([0-9]+) ]] || counts+=("${BASH_REMATCH[1]}")
		pause 0.01
	done
	finish tracer
	assert_success
	printf '%s\n' "${counts[@]}" | sort -nc
	line=$(grep ^bprobe_keyed_count_total metrics.prom)
	assert_equal "${line##* } $(<old) $(stat -c %a metrics.prom)" '200000 # old 644'
	"$FIXTURES/promtool" check metrics <metrics.prom
}

@test "a format that cannot show the specs is refused before anything starts" {
	bprobe attach --format folded "$KEYED" -- "$WORKLOAD" keys 1
	assert_failure 2
	bprobe attach --format perfetto "$KEYED => count()" -- "$WORKLOAD" keys 1
	assert_failure 2
}
