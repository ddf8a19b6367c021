#!/usr/bin/env bats
# Whatever goes wrong, the cause is named, the target is unharmed, and the accounts are true.
# shellcheck disable=SC2016,SC2154 # bprobe's variables; the helpers set the others
# bats file_tags=slow
load ../helpers/common

STEP="p:$PUPPET:step number=\$arg1:u32"
# Every kind of change to a process: breakpoints, a return address, a semaphore.
PROBES=("r:$PUPPET:step \$latency" 'p:libc:syscall => count() by $ustack' "usdt:$PUPPET:puppet:first")
# In seconds, from before bprobe has started to after it has attached.
MOMENTS=(0 0.001 0.002 0.004 0.006 0.009 0.013 0.02 0.03 0.045 0.07 0.1 0.15 0.25)

assert_unharmed() {
	eventually answers traced code intact
	eventually answers traced semaphores '0 0'
	assert_answer traced 'both 10' 'done'
}

# The number in "lost N of M hits to the output's failure", which must have M as given.
unprinted() {
	[[ $stderr =~ lost\ ([0-9]+)\ of\ $1\ hits\ to\ the\ output ]] && echo "${BASH_REMATCH[1]}"
}

@test "SIGINT, SIGTERM and SIGKILL at any moment leave the target as it was" {
	local signal moment
	start_puppet traced "$PUPPET"
	for signal in INT TERM KILL; do
		for moment in "${MOMENTS[@]}"; do
			start tracer env --default-signal "$BPROBE" attach --json -p "${pid[traced]}" "${PROBES[@]}"
			ask traced both 3
			pause "$moment"
			# Until its exec, the shell's child ignores SIGINT.
			eventually file_has "/proc/${pid[tracer]}/comm" bprobe
			stop tracer "$signal"
			assert_regex "$status" "^(0|$((128 + $(kill -l "$signal"))))\$"
			assert_unharmed
		done
	done
}

@test "once attached, SIGINT and SIGTERM end the run with every call accounted for" {
	local signal
	start_puppet traced "$PUPPET"
	for signal in INT TERM; do
		start tracer env --default-signal "$BPROBE" attach --json -p "${pid[traced]}" "${PROBES[@]}"
		await_attached tracer
		ask traced both 3
		ask traced guarded 1
		stop tracer "$signal"
		assert_success
		assert_json accounted '[3, 3, 1]'
		assert_unharmed
	done
}

@test "a signal while the specs are read is named, and the command never runs" {
	local signal writer
	mkfifo specs
	for signal in INT TERM; do
		start tracer "$BPROBE" attach -F specs -- touch ran
		exec {writer}>specs
		stop tracer "$signal"
		exec {writer}>&-
		assert_failure $((128 + $(kill -l "$signal")))
		assert_stderr_has 'stopped by a signal, before anything was attached'
	done
	assert [ ! -e ran ]
}

@test "a command never runs untraced, whenever bprobe is killed" {
	local moment
	for moment in "${MOMENTS[@]}"; do
		start tracer "$BPROBE" attach "${PROBES[@]}" -- touch "ran$moment"
		pause "$moment"
		kill -KILL "${pid[tracer]}" 2>/dev/null || true
		finish tracer
		[ ! -e "ran$moment" ] || assert_stderr_has attached
	done
}

@test "a target that exits during the attach ends the run, with a summary or a message" {
	local moment
	for moment in "${MOMENTS[@]}"; do
		start_puppet "for$moment" "$PUPPET"
		start tracer "$BPROBE" attach --json -p "${pid[for$moment]}" "${PROBES[@]}"
		pause "$moment"
		dismiss "for$moment"
		finish tracer
		assert_regex "$status $output$stderr" '^0 .*"summary"|^[12] .*(no process|has ended)'
	done
}

@test "a target that exits before the attach gives a message, and one that exits after it a summary" {
	local writer
	start_puppet early "$PUPPET"
	mkfifo specs
	start tracer "$BPROBE" attach -p "${pid[early]}" -F specs
	exec {writer}>specs
	dismiss early
	echo "$STEP" >&"$writer"
	exec {writer}>&-
	finish tracer
	assert_failure
	assert_stderr_matches 'no process|has ended'
	start_puppet late "$PUPPET"
	start_bprobe tracer --json -p "${pid[late]}" "${PROBES[@]}"
	ask late both 4
	dismiss late
	finish tracer
	assert_success
	assert_json accounted '[4, 4, 0]'
}

@test "a target that calls exec during the attach is traced from there on" {
	local moment
	start_puppet traced "$PUPPET"
	for moment in "${MOMENTS[@]}"; do
		start tracer "$BPROBE" attach --json -p "${pid[traced]}" "${PROBES[@]}"
		pause "$moment"
		assert_answer traced exec ready
		await_attached tracer
		ask traced both 5
		ask traced guarded 1
		stop tracer
		assert_json counts '{step__return: 5, syscall: 5, first: 1}' accounted '[5, 5, 1]'
		assert_unharmed
	done
}

@test "a closed pipe ends the run, and the hits that were not printed are counted" {
	start_puppet traced "$PUPPET"
	mkfifo pipe
	start reader head -n 1 pipe
	start_bprobe tracer -o pipe -p "${pid[traced]}" "$STEP"
	ask traced step 1
	finish reader
	kill -STOP "${pid[tracer]}"
	ask traced step 99
	kill -CONT "${pid[tracer]}"
	finish tracer
	assert_failure 1
	assert_stderr_has 'Broken pipe'
	assert_equal "$(unprinted 100)" 99
	assert_unharmed
}

@test "on a full disk, the lines that were written and the hits that were not add up" {
	start_puppet traced "$PUPPET"
	mkdir small
	start tracer unshare -m sh -c 'mount -t tmpfs -o size=100k none small
		"$@"; status=$?; wc -l <small/events; exit $status' - "$BPROBE" attach -o small/events -p "${pid[traced]}" "$STEP"
	await_attached tracer
	pkill -STOP -P "${pid[tracer]}"
	ask traced step 5000
	pkill -CONT -P "${pid[tracer]}"
	finish tracer
	assert_failure 1
	assert_stderr_has 'No space left'
	assert_equal $((output + $(unprinted 5000))) 5000
	assert_unharmed
}

@test "the hits in aggregates that could not be written are counted" {
	local format
	start_puppet traced "$PUPPET"
	for format in text json folded; do
		start_bprobe tracer --format $format -o /dev/full -p "${pid[traced]}" 'p:libc:syscall => count() by $ustack' "p:$PUPPET:step => count() by \$tid"
		ask traced both 7
		stop tracer
		assert_failure 1
		assert_stderr_has 'No space left'
		assert_stderr_has 'syscall: lost 7 of 7 hits to the output'
		assert_stderr_has 'step: lost 7 of 7 hits to the output'
	done
}

@test "a table that is written in pieces is whole, or else all its hits are lost to the output" {
	local run=(--max-keys 20000 "p:$PUPPET:step"' => count(), hist($arg1), p50($arg1 % 8) by number=$arg1:u64' -- "$PUPPET" step 20000)
	trace -o rows "${run[@]}"
	assert [ "$(wc -c <rows)" -gt $((2 << 20)) ]
	output=$(<rows)
	assert_json 'rows | map(select(.values | map(.) | .[0] == 1 and .[1][0].count == 1)) | map(.keys.number) | sort == [range(20000)]' true \
		'rows | all((.values | map(.))[2] == .keys.number % 8)' true
	bprobe attach -o /dev/full "${run[@]}"
	assert_failure 1
	assert_stderr_has 'step: lost 20000 of 20000 hits to the output'
}

@test "the intervals that were written and the hits that were not add up" {
	start_puppet traced "$PUPPET"
	mkfifo pipe
	start reader cat pipe
	start_bprobe tracer --json -i 10ms -o pipe -p "${pid[traced]}" "p:$PUPPET:step => max(\$tid)"
	ask traced step 1
	eventually file_has reader.out aggregate
	stop reader
	ask traced step 1
	finish tracer
	assert_failure 1
	assert_equal "$(unprinted 2)" 1
}

@test "a Prometheus file that cannot be replaced keeps its totals, and the later hits are counted" {
	start_puppet traced "$PUPPET"
	mkdir metrics
	start_bprobe tracer --format prometheus -i 10ms -o metrics/file -p "${pid[traced]}" "p:$PUPPET:step => count()"
	ask traced step 5
	eventually grep -q 'count.* 5$' metrics/file
	kill -STOP "${pid[tracer]}"
	mv metrics moved
	ask traced step 3
	kill -CONT "${pid[tracer]}"
	finish tracer
	assert_failure 1
	assert_equal "$(unprinted 8)" 3
	grep -q 'count.* 5$' moved/file
}

@test "each call of a tree that could not be written is counted" {
	bprobe graph -o /dev/full "$PUPPET:act" --calls step -- "$PUPPET" step 50
	assert_failure 1
	assert_stderr_has 'entry: lost 51 of 51 hits to the output'
	assert_stderr_has 'return: lost 51 of 51 hits to the output'
}

@test "a closed standard output is a failure, and no silent loss" {
	run --separate-stderr sh -c '"$@" >&-' - "$BPROBE" attach "$STEP" -- "$PUPPET" step 3
	assert_failure 1
	assert_stderr_has 'cannot write the output'
	assert_equal "$(unprinted 3)" 3
}

@test "a second signal gives up on a reader that has stalled" {
	start_puppet traced "$PUPPET"
	mkfifo pipe
	start reader sh -c 'exec sleep 1000 <pipe'
	start_bprobe tracer -o pipe -p "${pid[traced]}" "$STEP"
	ask traced step 5000
	interrupt() { has_ended tracer || { kill -TERM "${pid[tracer]}" && pause 1.2 && false; }; }
	eventually interrupt
	finish tracer
	assert_failure 1
	assert_stderr_has 'nobody is reading'
	assert [ "$(unprinted 5000)" -gt 0 ]
	assert_unharmed
}

@test "with 1,024 descriptors a wide glob attaches, and with too few for its links the cause is named" {
	start_puppet traced "$PUPPET"
	run --separate-stderr prlimit --nofile=1024:1024 "$BPROBE" attach --json -d 1ms -p "${pid[traced]}" 'p:libc:* => count()'
	assert_success
	assert_json 'summary | map(.sites) | add > 1024' true
	for most in 20 64; do
		run --separate-stderr prlimit --nofile=$most:$most "$BPROBE" attach --via uprobe -p "${pid[traced]}" "${PROBES[@]}" 'p:libc:sig*'
		assert_failure 1
		assert_stderr_has 'ulimit -n'
	done
	run prlimit --nofile=1024:4096 "$BPROBE" attach -o /dev/null "$STEP" -- sh -c 'ulimit -n'
	assert_line 1024
	assert_unharmed
}

@test "output files are private, whatever the umask" {
	umask 0
	trace -o events "$STEP" -- true
	bprobe attach -i 1s --format prometheus -o metrics "$STEP => count()" -- true
	bprobe explain -o plan "$STEP"
	assert_equal "$(stat -c %a events metrics plan)" $'600\n600\n600'
}

@test "a run that cannot attach leaves its output file as it was, and one that can replaces it" {
	seq 10000 | tee events >old
	run setpriv --bounding-set -all --inh-caps -all "$BPROBE" attach -o events "$STEP" -- true
	assert_failure 1
	cmp events old
	bprobe attach -o events "$STEP" -- "$PUPPET" step 1
	assert_equal "$(wc -l <events)" 1
	ln -s old link
	bprobe attach -o link --format prometheus "p:$PUPPET:step => count()" -- "$PUPPET" step 1
	"$FIXTURES/promtool" check metrics <old
	assert [ -L link ]
}

@test "a command that fails leaves its output file as it was, and one that prints replaces it" {
	seq 10000 | tee listing >old
	for words in "list p:./missing:*" "lines $PUPPET:missing" "vars $PUPPET:missing" "status missing" "doctor --format folded"; do
		read -ra command <<<"$words"
		bprobe "${command[@]}" -o listing
		assert_failure
		cmp listing old
	done
	bprobe list -o listing "p:$PUPPET:step"
	assert_equal "$(<listing)" "$("$BPROBE" list "p:$PUPPET:step")"
}

@test "--user takes away capabilities that bprobe holds without being root" {
	local held=+sys_admin,+setuid,+setgid,+dac_override,+sys_ptrace
	run --separate-stderr setpriv --reuid 1 --inh-caps $held --ambient-caps $held \
		"$BPROBE" attach --user 65534 "$STEP" -- grep -E '^(Uid|Cap(Prm|Eff|Amb|Inh))' /proc/self/status
	assert_success
	assert_line --regexp '^Uid:.65534'
	refute_line --regexp '^Cap.*:.*[1-9a-f]'
}
