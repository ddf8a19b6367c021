#!/usr/bin/env bats
# How true samples are, and what a user can get wrong about them.
# shellcheck disable=SC2016,SC2154 # bprobe's variables; the helpers set the others
load ../helpers/common
load ../helpers/sampling

# bats test_tags=slow
@test "a split of 3 to 1 measures so, by stack and by a global" {
	trace "profile:$RATE"' => count() by $ustack; count() by phase' -- "$BURNER" split 1500
	assert_json 'map(select(.keys.ustack)) | share(passes("three_parts")) | near(75; 3)' '"near"' \
		'map(select(.keys.phase)) | share(.keys.phase == 1) | near(25; 3)' '"near"'
}

# bats test_tags=slow,arm64
@test "stacks are whole in prologues, the PLT and the vDSO, with each linker" {
	local program
	# Under emulation, the dynamic loader takes a tenth of a second.
	for program in "$BURNER"{,-lld,-static}; do
		trace "profile:$RATE"' => count() by $ustack' -- "$program" edges "$((RATE < 1000 ? 10000 : 400))"
		assert_json 'share(.truncated == null and passes("edges") and (calls | last) == "_start") | at_least(98)' '"enough"' \
			'rows | map(select(passes("abs") or passes("tiny")) | calls | .[index("edges") - 2:index("edges")]) | unique' '[["tiny", "realigned"]]' \
			'rows | any(.keys.ustack[0] | test("vdso"))' true
	done
}

@test "a stack of 512 frames and half a megabyte is whole, and a deeper one says that it is cut" {
	trace "p:$BURNER:bottom"' $ustack' -- "$BURNER" deep0
	local others
	others=$(json 'fields[0].ustack | map(select(test("inlined") | not)) | length - 1')
	trace "p:$BURNER:bottom"' $ustack' -- "$BURNER" "deep$((511 - others))"
	assert_json 'events[0] | .truncated, (.fields.ustack | names | last)' 'null, "_start"'
	trace "p:$BURNER:bottom"' => count() by $ustack' -- "$BURNER" deep600
	assert_json 'rows[0] | .truncated, (calls | length)' '["ustack"], 512'
}

# bats test_tags=arm64
@test "a sample in a Go function without a frame keeps its caller" {
	trace "profile:$RATE"' => count() by $ustack' -- "$SAMPLING/gopher"
	assert_json 'rows | map(select(calls[0] == "main.leaf") | [calls[1:3], .truncated]) | unique' '[[["main.caller", "main.main"], null]]' \
		'rows | map(calls | select(index("runtime.mstart")) | .[index("runtime.mstart") + 1]) - [null, "runtime.rt0_go"]' '[]'
}

# bats test_tags=arm64
@test "code that BPF does not know yet goes to the reader, and no hit is lost or counted twice" {
	cp "$BURNER" fresh
	# An emulated reader takes long over its first stack, and the copies pile up meanwhile.
	trace -f ${BPROBE_VM:+--buffer=128M} 'p:libc:clock_gettime => count() by $ustack' 'p:all libc:clock_gettime => count()' -- sh -c './fresh edges 300; true'
	assert_json '(rows | map(select(.event == "all"))[0].values.count) - (map(select(.keys.ustack)) | total)' 0 \
		'rows | map(select(.truncated)) | length' 0 'summary | map(.lost.ring + .lost.table + .unread)' '[0, 0]'
}

@test "a hot probe's stacks need no room in the ring" {
	trace --buffer 4k "p:$SERVICES/frames:b"' => count() by $ustack' -- "$SERVICES/frames" malloc 200000
	assert_json 'rows | map(.values.count)' '[200000]'
}

@test "threads that are too short for a sample are reported" {
	trace 'profile:99 => count()' -- "$BURNER" threads200 2
	assert_stderr_matches 'profile took [0-9]+ of the [0-9]+ samples that were due'
}

@test "a global is unavailable where another program runs" {
	trace -f "profile:$RATE"' => count() by phase' -- "$BURNER" fork 100
	assert_json 'share(.keys.phase == 0) | at_least(90)' '"enough"'
	start_puppet burner "$BURNER"
	start other sh -c 'while :; do :; done'
	trace -d 0.2 -p "${pid[burner]},${pid[other]}" "profile:$RATE"' => count() by $comm, phase'
	assert_json 'rows | map([.keys.comm, .keys.phase])' '[["sh", null]]'
}

@test "a watched program that starts later is watched from then on, with a note" {
	start_puppet shell sh -c 'echo ready; read -r _; exec "$0" serve' "$SETTINGS"
	start_bprobe tracer --json -p "${pid[shell]}" "watch:$SETTINGS:limit"' $value'
	assert_answer shell go ready
	eventually file_has tracer.err 'watched only from a moment later'
	ask shell go
	stop tracer
	assert_json 'fields | map(.value)' '[10, -7]'
}

@test "wrong places say what is wrong" {
	local spec
	ln -s "$SETTINGS" app
	local -A errors=(['profile:0']='above 0' ['profile:99x']='profile:10ms' ['profile:1000000']='times a second'
		['profile:99 $arg1']='no arguments' ['profile:99 nothing_like_it']='no global' ['profile:99 $caller']='--depth 2'
		['perf:page-fault']="did you mean 'page-faults'" ['perf:cycles:0']='from 1 up' ['perf:cycles:5']='at least 1000'
		['software:faults:10']="did you mean 'perf:faults:10'" ['p:./app:main $value']='only a watchpoint'
		['watch:./app:config']='has 24 bytes' ['watch:./app:limit:3']='1, 2, 4 or 8' ['watch:./app:config.flag']='bitfield'
		['watch:./app:*pointer']='no fixed address' ['watch:./app:per_thread']='no fixed address'
		['watch:./app:limits']="no global 'limits'" ['watch:./app']='expected a variable' ['watch:./app:limit:r']="'rw'"
		['watch:0x1002:4']='not aligned' ['watch:0x1000:4']='-p PID' ['watch:./app:{limit,spare[0],spare[1],spare[2],spare[3]}']='only 4 watchpoints')
	for spec in "${!errors[@]}"; do
		bprobe explain "$spec"
		assert_failure 2
		assert_stderr_has "${errors[$spec]}"
	done
}

@test "an element past the end of an array, or a function, cannot be watched" {
	local place
	for place in 'spare[4]' 'spare[-1]'; do
		bprobe explain "watch:$SETTINGS:$place"
		assert_failure 2
		assert_stderr_has 'has no such element'
	done
	bprobe explain "watch:$SETTINGS:main"
	assert_failure 2
	assert_stderr_has 'main is a function'
}

@test "--max-overhead removes a watchpoint that takes most of a program's time" {
	trace --max-overhead 40% "watch:$SETTINGS:limit => count()" -- "$SETTINGS" hammer 2000000
	assert_json 'summary | map(.stopped)' '["overhead"]'
}

@test "watchpoints that another run holds are a clear error" {
	start_puppet settings "$SETTINGS" serve
	start_bprobe first -p "${pid[settings]}" 'watch:{spare[0],spare[1],spare[2]}' watch:limit
	bprobe attach -d 0.1 -p "${pid[settings]}" watch:config.retries
	assert_failure 1
	assert_stderr_has 'no watchpoint is free'
}
