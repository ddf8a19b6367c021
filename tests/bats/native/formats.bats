#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2030,SC2031 # specs are full of dollars; helpers read the $output of their test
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

# assert_spans COMPLETE ASYNC: how many there are of each, as jq tests. The format demands that a
# thread's complete events nest, and that an id pairs a "b" with an "e".
assert_spans() {
	local phase='def phase(p): .[0].traceEvents | map(select(.ph | test(p))); def ns: . * 1000 | round;'
	assert_json "$phase"' phase("X") | map({tid, from: .ts | ns, to: ((.ts | ns) + (.dur | ns))}) | . as $all
			| any(. as $a | $all[] | .tid == $a.tid and $a.from < .from and .from < $a.to and $a.to < .to)' false \
		"$phase"' phase("b|e") | group_by(.id) | all(map(.ph) == ["b", "e"] and (map([.cat, .name, .pid]) | .[0] == .[1])
			and (.[1].ts | ns) - (.[0].ts | ns) == .[0].args.latency)' true \
		"$phase [(phase(\"X\"), phase(\"b\")) | length]" "[$1, $2]"
}

# bats test_tags=slow
@test "in perfetto output, spans of marks, coroutines and goroutines that overlap are async events" {
	bprobe attach --format perfetto "p:$WORKLOAD:obtain => mark held(id)" "p:$WORKLOAD:give_back"' $latency since held(id)' \
		-- "$WORKLOAD" leaks 20
	assert_spans 0 20
	bprobe attach --format perfetto "r:$WORKLOAD:switch_from"' $latency' -- "$WORKLOAD" coroutines 10
	assert_spans 10 9
	bprobe attach --format perfetto -o trace "r:$FIXTURES/harm/go-new-pure:main.guarded"' $latency' \
		-- "$FIXTURES/harm/go-new-pure" </dev/null
	output=$(<trace)
	assert_spans 0 6
}

@test "in perfetto output, a thread's own mark stays on its track, and an unknown latency is no span" {
	bprobe attach --format perfetto "p:$WORKLOAD:leak_here"' => mark busy($tid)' \
		"p:$WORKLOAD:give_back"' $latency since busy($tid)' -- "$WORKLOAD" leaks 20
	assert_spans 1 0
	printf '%s\n' 'int one(void) { return 1; } int (*volatile last)(void) = one;' \
		'int hand_on(void) { return last(); } int (*volatile first)(void) = hand_on;' >library.c
	gcc -O2 -shared -fPIC -o library.so library.c
	gcc -xc -o app - -Wl,-rpath,"$PWD" -xnone library.so <<<'extern int (*first)(void); int main(void) { return !first(); }'
	bprobe attach --format perfetto --via ret 'r:./library.so:hand_on $latency' -- ./app
	assert_json '.[0].traceEvents[1:] | map([.ph, .args.latency])' '[["i", null]]'
}

# assert_query PROMQL VALUE: Prometheus's own engine answers, over the samples in $output.
assert_query() {
	{
		echo 'tests: [{interval: 1m, input_series: ['
		sed -n "s/^\(bprobe.*\) \(.*\)/{series: '\1', values: '\2'},/p" <<<"$output"
		echo "], promql_expr_test: [{expr: '$1', eval_time: 0m, exp_samples: [{labels: '{}', value: $2}]}]}]"
	} >query.yml
	"$FIXTURES/promtool" test rules query.yml
}

@test "the rows of a histogram share their buckets, so Prometheus finds the percentiles of their sum" {
	local quantile='floor(histogram_quantile(0.75, sum by (le) (bprobe_keyed_%s_bucket)))'
	bprobe attach --format prometheus "$KEYED => hist(value), lhist(value, 0, 2000, 100) by key" -- "$WORKLOAD" spread
	assert_success
	# The 150.75th of 201 values lies 50.75% of the way through the bucket that holds 1000.
	assert_query "${quantile/\%s/hist}" 770
	assert_query "${quantile/\%s/lhist}" 1049
	assert_query 'min(count by (le) (bprobe_keyed_hist_bucket))' 3
	assert_query 'count(bprobe_keyed_lhist_bucket{key="1"})' 22
	bprobe attach --format prometheus "$KEYED if key == 2 => hist(value)" -- "$WORKLOAD" spread
	assert_query 'histogram_quantile(0.5, sum by (le) (bprobe_keyed_hist_bucket))' 767
}

@test "in Prometheus, each call is in a row or in bprobe_lost_total, whatever lost it" {
	start_puppet traced "$PUPPET"
	start_bprobe tracer --format prometheus --buffer 64K --max-keys 2 -p "${pid[traced]}" \
		"p:stacks $PUPPET:step"' => count() by $ustack, $arg1' "p:numbers $PUPPET:step"' => count(), sum(+0(\0):u8) by $arg1'
	kill -STOP "${pid[tracer]}"
	ask traced step 1000
	kill -CONT "${pid[tracer]}"
	stop tracer
	assert_query 'sum(bprobe_stacks_count_total) + sum(bprobe_lost_total{event="stacks", cause="ring"} > 0) + sum(bprobe_lost_total{event="stacks", cause="table"})' 1000
	assert_query 'sum(bprobe_lost_total{event="numbers", cause="table"})' 998
	assert_query 'sum(bprobe_unknown_total{event="numbers"} >= bool 2) + sum(bprobe_uncounted)' 1
	"$FIXTURES/promtool" check metrics <<<"$output"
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
