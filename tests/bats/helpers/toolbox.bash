# For the tests of `bprobe run`. With PEERS set, bpftrace's tool of the same name watches each
# workload too. It probes the whole machine, so that is for the VMs alone.
# shellcheck disable=SC2034,SC2154 # the tests use these variables; the other helpers set those

TOOLBOX=$FIXTURES/toolbox
ERRANDS=$TOOLBOX/errands
SOCKETS=$TOOLBOX/sockets

has_peers() { [ -n "${PEERS:-}" ] && [ -n "${BPROBE_VM:-}" ]; }

peer_is_armed() { file_has peer.out __BPFTRACE_NOTIFY_PROBES_ATTACHED || has_ended peer; }

start_peer() {
	local script=$BPROBE_CACHE/bpftrace/usr/sbin/$1.bt
	has_peers && [ -e "$script" ] || return 0
	start peer env __BPFTRACE_NOTIFY_PROBES_ATTACHED=1 BPFTRACE_MISSING_PROBES=ignore \
		"$BPROBE_CACHE/bpftrace/run" "$script"
	eventually peer_is_armed
	! has_ended peer || fail "bpftrace's $1 did not start: $(<peer.err)"
}

stop_peer() {
	local status output stderr lines
	[ -z "${pid[peer]:-}" ] || stop peer INT
}

# tool NAME ARG...: `bprobe run` in JSON, which must succeed and lose nothing.
tool() {
	start_peer "$1"
	bprobe run "$1" --json -o events "${@:2}"
	stop_peer
	assert_success
	output=$(<events)
	refute_stderr_has ' lost'
}

# watch NAME COMMAND...: the same for the whole machine, while the command runs.
watch() {
	start_peer "$1"
	start tracer "$BPROBE" run "$1" --json
	await_attached tracer
	"${@:2}"
	stop_peer
	stop tracer
	assert_success
}

# peer_says COUNT REGEX: bpftrace's output has that many lines that match.
peer_says() {
	has_peers || return 0
	[ "$(grep -cE -- "$2" peer.out)" = "$1" ] ||
		fail "bpftrace does not have $1 of '$2':"$'\n'"$(tail -n 60 peer.out; tail -n 20 peer.err)"
}
