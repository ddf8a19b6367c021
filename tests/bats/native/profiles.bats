#!/usr/bin/env bats
# Flame graphs and pprof, each read by the program that people open it with.
# shellcheck disable=SC2016,SC2154 # bprobe's variables; the helpers set the others
load ../helpers/common
load ../helpers/sampling

HOSTILE=('</title><script>attacked=1</script>' ']]>&amp;"'\''<image onerror="attacked=1" href=""/>' $'\e[2J\xff\xef\xbf\xbf')

# draw FORMAT FILE: four hits in a function "first", and one each in "second" and the hostile ones.
draw() {
	bprobe attach --format "$1" -o "$2" "p:$SAMPLING/jit:halfway"' => count() by $ustack' -- \
		"$SAMPLING/jit" 150 first first first first second "${HOSTILE[@]}"
	assert_success
}

pprof() { HOME=$PWD GOCACHE=$BUILD/go-cache go tool pprof "$@"; }

# bats test_tags=slow
@test "a browser zooms and searches the flame graph, and names stay text" {
	draw flamegraph graph.svg
	cp "$ROOT/tests/fixtures/sampling/browse.html" .
	HOME=$PWD chromium --headless --no-sandbox --user-data-dir=profile --allow-file-access-from-files \
		--disable-background-networking --host-resolver-rules='MAP * ~NOTFOUND' --dump-dom browse.html >page 2>log
	output=$(grep -oP '<pre id="seen">\K[^<]*' page)
	output=$(printf '%b' "${output//%/\\x}")
	assert_json '.[0] | .before, .zoomed, .reset' '[1180, 590, 148], [1180, 0, 1180], [1180, 590, 148]' \
		'.[0] | .found, .matched, .attacked, .scripts' '["first"], "Matched: 50.0%", false, 1' \
		'.[0].elements' '["g", "rect", "script", "style", "svg", "text", "title"]'
	assert_equal "$(jq -r '.names[]' <<<"$output" | grep -cxF -e "${HOSTILE[0]}" -e "${HOSTILE[1]}" -e '\x1b[2J\xff\uffff')" 3
	assert_equal "$(grep -o 'http[^"]*' graph.svg)" http://www.w3.org/2000/svg
}

# bats test_tags=slow
@test "go tool pprof has the same totals, labels and names" {
	draw pprof cpu.pb.gz
	run pprof -top -cum cpu.pb.gz
	assert_line --partial 'of 8 total'
	assert_line --regexp ' 4 +50\.00% +first$'
	assert_line --partial "${HOSTILE[0]}"
	bprobe attach --format pprof -o heap.pb.gz 'p:libc:malloc if $arg1 == 777 => bytes=sum($arg1:size), count() by $comm, $ustack' -- "$SERVICES/frames" malloc 10
	run pprof -top -unit=B heap.pb.gz
	assert_line --partial 'of 7770B total'
	run pprof -traces -lines -sample_index=count heap.pb.gz
	assert_output --regexp 'comm: +frames.* 10 +malloc.*folded_in [^ ]*frames.c:17.* b .* a .* main '
}

# bats test_tags=slow
@test "profile: the name of the file chooses the format, and a sample's period is in pprof" {
	bprobe run profile 999 -o cpu.svg -- "$BURNER" split 200
	assert_success
	assert grep -qE '<title>three_parts \([0-9]+ samples, [0-9.]+%\)' cpu.svg
	bprobe run profile -o cpu.pprof -- "$BURNER" split 200
	run pprof -raw cpu.pprof
	assert_output --regexp 'PeriodType: cpu nanoseconds.Period: 10101010.*samples/count'
	bprobe run profile --json -o cpu.svg -- "$BURNER" split 100
	assert jq -e . cpu.svg
}

@test "with intervals, a file always holds one whole graph, and a pipe gets one at the end" {
	bprobe attach -i 20ms --format flamegraph "p:$BURNER:bottom => count()" -- "$BURNER" threads5 30
	assert_equal "$(grep -c '<svg' <<<"$output")" 1
	assert_output --partial '<title>all (5 hits, 100.00%)'
	start_puppet burner "$BURNER"
	start_bprobe tracer -i 20ms --format flamegraph -o live.svg -p "${pid[burner]}" "p:$BURNER:bottom => count()"
	assert_answer burner 'threads5 30' 'done'
	eventually file_has live.svg '<title>all (5 hits'
	assert_equal "$(grep -c '<svg' live.svg)" 1
}

@test "a graph says what it has lost, and refuses what cannot be added up" {
	bprobe attach --max-keys 1 --format flamegraph "p:$BURNER:bottom"' => count() by $tid' -- "$BURNER" threads3
	assert_output --partial '2 hits were lost'
	bprobe attach --format pprof "r:$BURNER:bottom"' => avg($latency) by $ustack' -- true
	assert_failure 2
	assert_stderr_has 'put count() or sum() first'
	bprobe attach --top 1 --format flamegraph "p:$BURNER:bottom"' => count() by $tid' -- "$BURNER" threads3
	assert_output --partial 'below --top, and not shown: 2'
	bprobe attach --format flamegraph 'profile:99 => count()' "p:$BURNER:bottom"' => sum($tid:size)' -- true
	assert_failure 2
	assert_stderr_has 'cannot add bytes to samples'
}

@test "--pretty drops a compiler's suffixes from frames, and a pipe keeps them" {
	objcopy --redefine-sym descend=descend.lto_priv.0 --strip-debug "$BURNER" renamed
	bprobe attach --pretty 'p:./renamed:bottom $ustack' -- ./renamed deep0
	assert_line --regexp '=> descend\+0x'
	bprobe attach 'p:./renamed:bottom $ustack' -- ./renamed deep0
	assert_line --partial '=> descend.lto_priv.0+0x'
}
