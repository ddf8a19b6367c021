# The harm matrix: a program must print and exit the same, alone and with return probes all over it.
# shellcheck disable=SC2034,SC2154 # shared with the tests and the other helpers

HARM=$FIXTURES/harm

run_alone() {
	local code=0
	"$1" </dev/null >alone || code=$?
	assert_equal "$1 exits with $code" "$1 exits with 7"
}

# assert_unharmed WHAT STATUS: and bprobe has counted as many returns as the program itself.
assert_unharmed() {
	assert_equal "$1: $2"$'\n'"$(<traced)" "$1: 7"$'\n'"$(<alone)"
	output=$(<events)
	assert_json 'summary | map(select(.event | test("crossed")).hits) | add' "$(tail -1 alone)" \
		'summary | map(.lost.ring + .lost.table) | add' 0
}

# as_command PROGRAM GLOB ARG...: the arguments end in what runs the program.
as_command() {
	local code=0
	timeout "$PATIENCE" "$BPROBE" attach --json -o events --no-inlines "r:$1:$2"' => count(), max($latency)' "${@:3}" \
		</dev/null >traced 2>errors || code=$?
	stderr=$(<errors)
	assert_unharmed "${*:3}" "$code"
}

# beside PROGRAM GLOB [-p]: bprobe attaches while the program waits, to it or to everything.
beside() {
	local code=0 gate
	rm -f gate
	mkfifo gate
	exec {gate}<>gate
	: >traced
	"$1" <gate >traced 3>&- &
	pid[program]=$!
	eventually file_has traced ready
	start_bprobe tracer --json -o events --no-inlines ${3:+-p "${pid[program]}"} "r:$1:$2"' => count(), max($latency)'
	echo >&"$gate"
	eventually has_ended program
	wait "${pid[program]}" || code=$?
	unset 'pid[program]'
	exec {gate}>&-
	if [ -n "${3:-}" ]; then finish tracer; else stop tracer; fi
	assert_success
	assert_unharmed "$1 ${3:-with no scope}" "$code"
}

# under_graph PROGRAM
under_graph() {
	local code=0
	timeout "$PATIENCE" "$BPROBE" graph --json -o trees "$1:main" --calls '*' -- "$1" </dev/null >traced 2>errors || code=$?
	assert_equal "graph: $code"$'\n'"$(<traced)" "graph: 7"$'\n'"$(<alone)"
	assert grep -q '"function":"crossed"' trees
}
