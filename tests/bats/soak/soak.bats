#!/usr/bin/env bats
# `make soak`: a long run under churn keeps its memory and descriptors level, and its totals exact.
# shellcheck disable=SC2016,SC2154 # bprobe's variables; the helpers set the others
load ../helpers/common

DURATION=${SOAK_SECONDS:-600}
SAMPLE_COUNT=30
# In KiB, for the allocator's slack.
GROWTH_ALLOWED=512
CALLS=20

# For each line, runs a new process, and in the VM loads a module for that many seconds too.
churn() {
	local seconds
	echo ready
	while read -r seconds; do
		"$PUPPET" both $CALLS
		[ -z "${BPROBE_VM:-}" ] || { insmod "$FIXTURES/modules/$BPROBE_VM/lamp.ko" && pause "$seconds" && rmmod lamp; }
		echo "$?"
	done
}

# Prints bprobe's own memory, and that of its maps, in KiB; then its descriptors.
sample() {
	local descriptors=("/proc/${pid[tracer]}"/fd/*)
	# One that is open for a moment can be gone by now.
	{ cat "/proc/${pid[tracer]}"/{status,fdinfo/*} 2>/dev/null || true; } |
		awk -v descriptors=${#descriptors[@]} '$1 == "RssAnon:" { own = $2 } $1 == "memlock:" { maps += $2 }
			END { print own, int(maps / 1024), descriptors }'
}

# median head|tail COLUMN: of the first or the last third of the samples.
median() {
	"$1" -n $((SAMPLE_COUNT / 3)) samples | cut -d ' ' -f "$2" | sort -n | sed -n $((SAMPLE_COUNT / 6))p
}

# assert_level COLUMN ALLOWANCE NAME
assert_level() {
	local first last
	first=$(median head "$1") last=$(median tail "$1")
	echo "# $3: $first in the first third, and $last in the last" >&3
	assert [ "$last" -le $((first + $2)) ]
}

@test "under churn, memory and descriptors stay level, and the intervals add up" {
	local rounds=0 syscalls=$CALLS taken start specs=("r:$PUPPET:step"' => count(), hist($latency) by $pid'
		'p:libc:syscall => count() by $ustack' "usdt:$PUPPET:puppet:first" "p:$PUPPET:act"' word=$arg1:string')
	[ -z "${BPROBE_VM:-}" ] || specs+=('p:lamp:lamp_shine => count() by $kstack' 'r:do_init_module => count(), p99($latency)')
	# Huge pages come and go in the heap, in steps of 2 MiB that hide a trend or pass for one.
	[ -z "${BPROBE_VM:-}" ] || echo never >/sys/kernel/mm/transparent_hugepage/enabled
	start_puppet churner churn
	start_bprobe tracer --json -i 1s -f -p "${pid[churner]}" "${specs[@]}"
	start=$SECONDS
	for ((taken = 1; taken <= SAMPLE_COUNT; taken++)); do
		for (( ; SECONDS - start < taken * DURATION / SAMPLE_COUNT; rounds++)); do
			assert_answer churner 0.001 0
			# bprobe remembers the last seconds' processes, so a rate that swings moves its memory.
			pause 0.01
		done
		# Only a module that stays gets names in stacks. Halfway, their cost would show as growth.
		if ((taken == SAMPLE_COUNT / 2)); then
			assert_answer churner 5 0
			rounds=$((rounds + 1))
		fi
		# Not while bprobe is reading the modules' symbols again.
		[ -z "${BPROBE_VM:-}" ] || pause 3
		sample >>samples
	done
	kill "${pid[tracer]}"
	wait "${pid[tracer]}"
	echo "# $rounds rounds; own KiB: $(cut -d ' ' -f 1 samples | paste -s -d ' ')" >&3
	assert_level 1 $GROWTH_ALLOWED 'own KiB'
	assert_level 2 $GROWTH_ALLOWED 'KiB of maps'
	assert_level 3 0 descriptors

	cat tracer.err
	[ -z "${BPROBE_VM:-}" ] || assert grep -qF '[lamp]' tracer.out
	# insmod calls syscall() once too.
	[ -z "${BPROBE_VM:-}" ] || syscalls=$((CALLS + 1))
	output=$(jq -nc 'reduce inputs as $line ({}; if $line.type == "summary" then .summary = $line.events
		else .totals[$line.event] += ($line.values.count // 1) end)' tracer.out)
	assert_json '.[0].totals' "{step__return: $((rounds * CALLS)), syscall: $((rounds * syscalls)), act: $rounds
		${BPROBE_VM:+, lamp_shine: $((2 * rounds)), do_init_module__return: $rounds}}" \
		'.[0] | .totals as $totals | .summary | all(.hits == .delivered and .hits == ($totals[.event] // 0))' true
}
